//! What only a collector's view has: its rates, pipelines, components, revisions and neighbours.

use jiff::Timestamp;
use maud::{Markup, html};

use super::text::{self, badge, counted, rate_cell};
use super::view::View;
use crate::http::drawing;
use crate::model::component::Role;
use crate::model::flow::{ComponentFlow, Flow, FlowVerdict, Link, amount};
use crate::model::status::{Status, UnitStatus};
use crate::overview::{order, wording};

const MAX_SENDERS: usize = 20;

pub fn render(status: &Status, unit: &UnitStatus, now: Timestamp) -> Markup {
    let figure = |id, heading, figure: Markup| {
        html! { @if !figure.0.is_empty() { section id=(id) { h2 { (heading) } (figure) } } }
    };
    html! {
        @if let Some(flow) = &unit.flow { (totals(flow, now)) }
        (figure("pipelines", "Pipelines", drawing::pipelines(status, unit)))
        @if !unit.extensions.is_empty() {
            p.quiet #extensions { "Extensions:" @for id in &unit.extensions { " " code { (id) } } }
        }
        (teams(unit))
        (figure("last-hour", "The last hour", drawing::sparkline(unit, now)))
        @if let Some(flow) = &unit.flow { (components(status, unit, flow)) (revisions(flow)) }
        (destinations(unit))
        (senders(status, unit))
    }
}

fn totals(flow: &Flow, now: Timestamp) -> Markup {
    if flow.verdict == FlowVerdict::Unknown {
        return html! {
            article.card.note #unread {
                p { strong { "Its flow is unknown:" } " " (text::prose(&flow.cause)) }
                (text::fix(flow.fix.as_deref()))
            }
        };
    }
    let rate = |rate| text::estimate(rate, flow.sampled);
    html! {
        #totals {
            dl {
                div { dt { "Accepted" } dd { (rate(flow.rates.accepted)) } }
                div { dt { "Sent" } dd { (rate(flow.rates.sent)) } }
                div { dt { "Failed" } dd.bad[flow.rates.failed > 0.0] { (rate(flow.rates.failed)) } }
            }
            p.quiet {
                @if flow.sampled {
                    "Scaled up from " (text::number(flow.pods_read)) " of " (counted(flow.pods, "pod"))
                } @else {
                    "From " (counted(flow.pods_read, "pod"))
                }
                @if let Some(at) = flow.read_at { ", read " (text::ago(at, now)) }
                "."
            }
        }
    }
}

fn teams(unit: &UnitStatus) -> Markup {
    let is_sampled = unit.flow.as_ref().is_some_and(|flow| flow.sampled);
    html! {
        @if !unit.teams.is_empty() {
            section #teams {
                h2 { "Teams" }
                table {
                    thead { tr { th { "Layer" } th.verdict { "Flow" } (text::rate_heads()) } }
                    tbody {
                        @for team in &unit.teams {
                            tr id=(text::element_id("team", &team.layer)) {
                                td.lead {
                                    a href=(View::of_unit(&team.layer).address()) { b { (text::name(team.path())) } }
                                    small {
                                        (counted(team.pipelines.len(), "pipeline"))
                                        @if let Some(words) = wording::team_form(team.form) { " · " (words) }
                                    }
                                }
                                td { (badge(team.verdict)) }
                                (rate_cell("accepted", team.rates.map(|it| it.accepted), is_sampled))
                                (rate_cell("sent", team.rates.map(|it| it.sent), is_sampled))
                                (rate_cell("failed", team.rates.map(|it| it.failed), is_sampled))
                            }
                        }
                    }
                }
            }
        }
    }
}

fn components(status: &Status, unit: &UnitStatus, flow: &Flow) -> Markup {
    html! {
        @if !flow.components.is_empty() {
            section #components {
                h2 { "Components" }
                table {
                    thead {
                        tr { th { "Component" } th.verdict { "Flow" } (text::rate_heads()) th.queue { "Queue" } }
                    }
                    tbody { @for it in &flow.components { (component(status, unit, it, flow.sampled)) } }
                }
            }
        }
    }
}

fn component(status: &Status, unit: &UnitStatus, flow: &ComponentFlow, is_sampled: bool) -> Markup {
    let mut places = unit.components.iter();
    let place = places.find(|place| place.role == flow.role && *place.id == flow.id);
    // A receiver counts nothing as sent, nor an exporter as accepted, and a shared queue neither.
    let has_rates = flow.verdict != FlowVerdict::Unknown && flow.signal.is_some();
    let rates = has_rates.then_some(flow.rates);
    let accepted = rates.filter(|_| flow.role != Role::Exporter);
    let sent = rates.filter(|_| flow.role != Role::Receiver);
    html! {
        tr id=(text::element_id("component", (flow.role, &flow.id, flow.signal))) {
            td.lead {
                b { (text::name(&flow.id)) }
                small {
                    (flow.role)
                    @if let Some(signal) = flow.signal { " · " (signal.items()) }
                    @if let Some(place) = place {
                        " · " (text::place(status, place.file.as_deref().unwrap_or(&unit.file), place.line))
                    }
                }
            }
            td { (badge(flow.verdict)) }
            (rate_cell("accepted", accepted.map(|it| it.accepted), is_sampled))
            (rate_cell("sent", sent.map(|it| it.sent), is_sampled))
            (rate_cell("failed", rates.map(|it| it.failed), is_sampled))
            @match flow.queue {
                Some(queue) => td.rate data-label="queued" {
                    (amount(queue.size))
                    @if queue.capacity > 0.0 { " of " (amount(queue.capacity)) }
                },
                None => td {},
            }
        }
    }
}

fn revisions(flow: &Flow) -> Markup {
    html! {
        @if !flow.revisions.is_empty() {
            section #revisions {
                h2 { "Revisions" }
                table {
                    thead { tr { th { "Pod template" } th.verdict { "Flow" } (text::rate_heads()) } }
                    tbody {
                        @for revision in &flow.revisions {
                            tr {
                                td.lead {
                                    b { @if revision.current { "Current" } @else { "Earlier" } }
                                    small { (counted(revision.pods, "pod")) " · " (revision.revision) }
                                }
                                td { (badge(revision.verdict)) }
                                (text::rate_cells(revision.verdict, revision.rates, flow.sampled))
                            }
                        }
                    }
                }
            }
        }
    }
}

fn destinations(unit: &UnitStatus) -> Markup {
    let rows = unit.sends_to.iter().map(|link| match &link.unit {
        Some(id) => link_row(text::unit_link(id), unit, link),
        None => link_row(text::name(&link.address), unit, link),
    });
    html! {
        @if !unit.sends_to.is_empty() {
            section #destinations { h2 { "Sends to" } (link_table("Destination", rows)) }
        }
    }
}

fn senders(status: &Status, unit: &UnitStatus) -> Markup {
    let mut links = Vec::new();
    for sender in order::worst_first(&status.units) {
        let all = sender.sends_to.iter();
        let hither = all.filter(|link| link.unit.as_ref() == Some(&unit.id));
        links.extend(hither.map(|link| (sender, link)));
    }
    let shown = links.iter().take(MAX_SENDERS);
    let rows = shown.map(|(sender, link)| link_row(text::unit_link(&sender.id), sender, link));
    html! {
        @if !links.is_empty() {
            section #senders {
                h2 { "Receives from" }
                (link_table("Collector", rows))
                @if links.len() > MAX_SENDERS {
                    p { a href=(View::filtered_by(&unit.id).address()) { "And " (text::number(links.len() - MAX_SENDERS)) " more" } }
                }
            }
        }
    }
}

fn link_table(head: &str, rows: impl Iterator<Item = Markup>) -> Markup {
    html! {
        table {
            thead { tr { th { (head) } th.verdict { "Flow" } th.rate { "Sent" } th.rate { "Failed" } } }
            tbody { @for row in rows { (row) } }
        }
    }
}

fn link_row(other_end: Markup, sender: &UnitStatus, link: &Link) -> Markup {
    let is_sampled = sender.flow.as_ref().is_some_and(|flow| flow.sampled);
    let rates = (link.verdict != FlowVerdict::Unknown).then_some(link.rates);
    html! {
        tr id=(text::element_id("link", (&sender.id, &link.exporter, &link.address))) {
            td.lead {
                (other_end)
                small {
                    "by " (link.exporter)
                    @if link.shared { ", whose rates are of all its destinations together" }
                }
            }
            td { (badge(link.verdict)) }
            (rate_cell("sent", rates.map(|it| it.sent), is_sampled))
            (rate_cell("failed", rates.map(|it| it.failed), is_sampled))
        }
    }
}
