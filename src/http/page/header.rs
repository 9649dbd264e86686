//! The top of every view: the instance, its commit, and how old all that is shown is.

use jiff::Timestamp;
use maud::{Markup, html};

use super::text::{self, ago};
use super::view::View;
use crate::model::flow::FlowVerdict;
use crate::model::status::{Status, short};
use crate::overview::notices::{Kind, Notice};

pub fn render(status: &Status, view: &View, notices: &[Notice], now: Timestamp) -> Markup {
    let notice = |kind| notices.iter().find(|notice| notice.kind == kind);
    html! {
        header {
            .masthead {
                div {
                    h1 { a #home href="./" { (status.instance) } }
                    p.quiet {
                        (text::name(&status.repo))
                        @if !status.path.is_empty() { " · " (text::name(&status.path)) }
                    }
                }
                @if view.is_read_only {
                    p #read-only .quiet { "Read-only" }
                } @else {
                    form #sync method="post" action=(view.address()) { button.main { "Sync" } }
                }
            }
            dl.facts {
                @if let Some(commit) = &status.commit {
                    #commit { dt { "Commit" } dd { code { (short(commit)) } " " (status.message) } }
                }
                #ages { dt { "Read" } dd { (ages(status, view, now)) } }
                // One row for both, so that a poll doesn't push the page down and up again.
                @if let Some(running) = notice(Kind::Syncing) {
                    #last-sync { dt { "Sync" } dd.running { b { (running.title) "." } " " (running.text) } }
                } @else if let Some(last) = &status.last_sync {
                    #last-sync { dt { "Sync" } dd { (ago(last.started, now)) ": " (last.summary()) } }
                }
                @if let Some(report) = &status.last_change {
                    #last-change {
                        dt { "Changed" }
                        dd {
                            (ago(report.started, now))
                            @if let Some(commit) = &report.commit { " by " code { (short(commit)) } }
                            ", with " (report.changes) ": "
                            (text::unit_names(status, "more-changed", &report.units, report.changed))
                        }
                    }
                }
            }
        }
    }
}

fn ages(status: &Status, view: &View, now: Timestamp) -> Markup {
    html! {
        @if status.no_leader.is_none() {
            @match status.source.read_at {
                Some(at) => { "source " (ago(at, now)) " · " },
                None => "source not yet · ",
            }
        }
        @if let Some(at) = oldest_reading(status, view) { "flow " (ago(at, now)) " · " }
        "page " time #as-of datetime=(now.strftime("%FT%TZ")) { (now.strftime("%T UTC")) }
        " " span.pulse { "live" }
    }
}

/// No rate in the view is older than this.
fn oldest_reading(status: &Status, view: &View) -> Option<Timestamp> {
    let units = status.units.iter();
    let shown = units.filter(|unit| view.unit.as_ref().is_none_or(|id| *id == unit.id));
    let flows = shown.filter_map(|unit| unit.flow.as_ref());
    let known = flows.filter(|flow| flow.verdict != FlowVerdict::Unknown);
    known.filter_map(|flow| flow.read_at).min()
}
