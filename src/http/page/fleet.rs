//! The view of all units.

use jiff::Timestamp;
use maud::{Markup, html};

use super::headline::Headline;
use super::view::View;
use super::{history, injection, list, notes, rollouts, text, trouble};
use crate::http::drawing;
use crate::model::flow::FlowVerdict;
use crate::model::health::Health;
use crate::model::status::{Status, UnitStatus};
use crate::overview::filter::Filter;
use crate::overview::order;

pub fn render(status: &Status, view: &View, headline: &Headline, now: Timestamp) -> Markup {
    let filter = Filter::new(&view.q);
    let units = chosen(status, view, &filter);
    let is_narrowed = !filter.is_empty() || view.like.is_some() || view.page.is_some();
    let list = list::render(status, view, &units);
    html! {
        p #headline class=(format!("{:?}", headline.tone)) role="status" { (headline.sentence) }
        // It stays through an outage, or what was typed would go with it.
        (toolbar(status, view))
        @if status.no_leader.is_none() {
            // Whoever asks for some units wants to see them first.
            @if is_narrowed { (list) }
            (trouble::render(status, &units))
            (rollouts::of_fleet(status, view))
            (map(status, view, &units))
            (notes::unknown_flows(status, &units))
            @if !is_narrowed { (list) }
            (injection::render(status))
            (notes::warnings(status, &units))
            (notes::kept(status, None))
            (history::render(status, now))
        }
    }
}

/// Worst first.
fn chosen<'a>(status: &'a Status, view: &View, filter: &Filter) -> Vec<&'a UnitStatus> {
    let mut units = Vec::from_iter(status.units.iter().filter(|unit| filter.matches(unit)));
    if let Some(id) = &view.like {
        let group = drawing::group_of(status, id);
        units.retain(|unit| group.contains(unit.id.as_str()));
    }
    order::worst_first(units)
}

fn toolbar(status: &Status, view: &View) -> Markup {
    let flows = Vec::from_iter(status.units.iter().filter_map(|unit| unit.flow.as_ref()));
    let having = |verdict| flows.iter().filter(|flow| flow.verdict == verdict).count();
    let states = Health::WORST_FIRST.map(|state| (format!("{state:?}"), status.count(state)));
    let verdicts = FlowVerdict::WORST_FIRST.map(|it| (format!("{it:?}"), having(it)));
    html! {
        #toolbar {
            nav aria-label="Units by state and flow" {
                (counts("State", &states, view))
                (counts("Flow", &verdicts, view))
            }
            form #search role="search" action="./" {
                input #filter type="search" name="q" value=(view.q) aria-label="Filter units" aria-keyshortcuts="/"
                    placeholder="Name, file, component or state" autocomplete="off" autocapitalize="none"
                    spellcheck="false";
                @if let Some(id) = &view.like { input type="hidden" name="like" value=(id); }
                button { "Filter" }
            }
        }
    }
}

/// Each count filters by its word, and a second press takes the filter off.
fn counts(label: &str, counts: &[(String, usize)], view: &View) -> Markup {
    let present = Vec::from_iter(counts.iter().filter(|(_, count)| *count > 0));
    html! {
        @if !present.is_empty() {
            .counts {
                span.quiet { (label) }
                @for (word, count) in present {
                    @let is_chosen = view.q.trim().eq_ignore_ascii_case(word);
                    a id={ "count-" (word) } class={ "badge " (word) } aria-current=[is_chosen.then_some("true")]
                        href=(View::filtered_by(if is_chosen { "" } else { word }).address()) {
                        b { (text::number(*count)) } " " (word)
                    }
                }
            }
        }
    }
}

fn map(status: &Status, view: &View, units: &[&UnitStatus]) -> Markup {
    let figure = drawing::fleet_map(status, units, &View::filtered_by(&view.q).query());
    html! {
        @if !figure.0.is_empty() { section #map { h2 { "Where telemetry goes" } (figure) } }
    }
}
