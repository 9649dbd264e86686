//! How far each guarded rollout has got, what its canaries are judged by, and the buttons that steer it.

use maud::{Markup, html};

use super::text::{self, badge, prose};
use super::view::View;
use crate::model::rollout::{Evidence, Phase};
use crate::model::rollout_status::{RolloutStatus, UnitRollout, Verb};
use crate::model::status::{Status, UnitStatus, short};
use crate::overview::rollouts;

/// How many of a rollout's collectors get a line of their own.
const MAX_MEMBERS: usize = 6;

pub fn of_fleet(status: &Status, view: &View) -> Markup {
    html! {
        @if !status.rollouts.is_empty() {
            section #rollouts {
                h2 { "Rollouts" }
                @for rollout in status.rollouts.iter().rev() {
                    (card(status, rollout, view, members(rollout, status)))
                }
            }
        }
    }
}

pub fn of_unit(status: &Status, unit: &UnitStatus) -> Markup {
    let Some(part) = &unit.rollout else {
        return html! {};
    };
    let content = html! {
        p { (badge(part.phase)) " " (standing(part)) }
        @if let Some(evidence) = &part.evidence { (comparison(evidence)) }
    };
    let mut running = status.rollouts.iter();
    html! {
        section #rollouts {
            h2 { "Rollout" }
            @match running.find(|rollout| rollout.commit == part.commit) {
                Some(rollout) => (card(status, rollout, &View::of_unit(&unit.id), content)),
                None => article.card.note { p { code { (short(&part.commit)) } } (content) },
            }
        }
    }
}

fn card(status: &Status, rollout: &RolloutStatus, view: &View, content: Markup) -> Markup {
    let all: usize = rollout.collectors.values().sum();
    html! {
        article class={ "card rollout " (format!("{:?}", rollout.phase)) } id=(text::element_id("rollout", &rollout.commit)) {
            h3 { code { (short(&rollout.commit)) } " " (rollouts::origin(rollout)) }
            p {
                @if rollout.cause.is_none() {
                    progress max=(all) value=(rollout.count(Phase::Done)) aria-label="Collectors that are done" {} " "
                }
                (text::capitalized(&rollout.progress())) "."
            }
            (content)
            @if !status.paused && !view.is_read_only { (buttons(rollout, view)) }
        }
    }
}

fn members(rollout: &RolloutStatus, status: &Status) -> Markup {
    let members = rollouts::members(rollout, status);
    // Those that wait or are done all say the same.
    let is_telling = |part: &UnitRollout| {
        part.phase.is_active() || part.wave.is_some() && rollout.cause.is_some()
    };
    let telling = members
        .iter()
        .take_while(|(_, part)| is_telling(part))
        .count();
    let (shown, others) = members.split_at(telling.clamp(1, MAX_MEMBERS).min(members.len()));
    html! {
        @for (index, (unit, part)) in shown.iter().enumerate() {
            p { (badge(part.phase)) " " (text::unit_link(&unit.id)) ": " (standing(part)) }
            @if let Some(evidence) = part.evidence.as_ref().filter(|_| index == 0) { (comparison(evidence)) }
        }
        @for group in text::grouped(others, |(_, part)| part.phase) {
            @let phase = group[0].1.phase;
            @let names = Vec::from_iter(group.iter().map(|(unit, _)| &unit.id));
            @let id = text::element_id("members", (&rollout.commit, phase));
            .alike { (badge(phase)) " " (text::unit_names(status, &id, &names, names.len())) }
        }
    }
}

fn standing(part: &UnitRollout) -> Markup {
    html! {
        (prose(&rollouts::detail(part)))
        @if let Some(soak) = part.soak {
            " " progress max=(soak.total_seconds) value=(soak.elapsed_seconds) aria-label="Soak" {}
        }
    }
}

fn comparison(evidence: &Evidence) -> Markup {
    html! {
        table {
            thead { tr { th { "Compared" } th.verdict { "Flow" } (text::rate_heads()) } }
            tbody {
                @for (side, figures) in rollouts::sides(evidence) {
                    tr {
                        td.lead { b { (side) } small { (rollouts::pods(&figures)) } }
                        td { (badge(figures.verdict)) }
                        (text::rate_cells(figures.verdict, figures.rates, false))
                    }
                }
            }
        }
    }
}

/// Each names the commit, so that a page which is out of date can't steer a later rollout.
fn buttons(rollout: &RolloutStatus, view: &View) -> Markup {
    let button = |verb: Verb, label: &str| {
        html! {
            form id=(text::element_id(verb.name(), &rollout.commit)) method="post" action=(view.address()) {
                input type="hidden" name="rollout" value=(verb.name());
                input type="hidden" name="commit" value=(rollout.commit);
                button.danger[verb == Verb::Abort] { (label) }
            }
        }
    };
    html! {
        .buttons {
            @if rollout.phase.is_active() { (button(Verb::Promote, "Promote this wave")) }
            @match rollout.phase {
                Phase::RolledBack => (button(Verb::Retry, "Retry")),
                _ => (button(Verb::Abort, "Abort and roll back")),
            }
        }
    }
}
