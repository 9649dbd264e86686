//! The pods that lack the sidecar or the agent that they ask for, or carry an older one.

use maud::{Markup, html};

use super::text::{self, counted, prose};
use crate::model::injection::{Gap, GapState};
use crate::model::status::Status;
use crate::overview::wording;

const MAX_CARDS: usize = 50;

pub fn render(status: &Status) -> Markup {
    let Some(pods) = &status.injection else {
        return html! {};
    };
    let unlisted = pods.more_gaps + pods.gaps.len().saturating_sub(MAX_CARDS);
    html! {
        section #injection {
            h2 { (wording::injection(pods)) }
            @if let Some(problem) = &pods.problem { article.card { (text::problem(status, problem)) } }
            @for gap in pods.gaps.iter().take(MAX_CARDS) { (card(gap)) }
            @if unlisted > 0 {
                p.quiet {
                    "And " (text::number(unlisted)) " more, which are in "
                    a href="status?detail=true" { "the whole status" } "."
                }
            }
        }
    }
}

fn card(gap: &Gap) -> Markup {
    let id = text::element_id(
        "gap",
        (&gap.namespace, &gap.workload, &gap.asks, &gap.reason),
    );
    let is_outdated = gap.state == GapState::Outdated;
    html! {
        article.card.note[is_outdated] id=(id) {
            h3 { (text::name(&gap.workload)) span.quiet { " in " (gap.namespace) } }
            p { strong { (format!("{:?} {}:", gap.state, gap.asks)) } " " (prose(&gap.reason)) }
            (text::fix(Some(&gap.remedy())))
            .alike { b { (counted(gap.count, "pod")) } " " (gap.pod_names()) }
        }
    }
}
