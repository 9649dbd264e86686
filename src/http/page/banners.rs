//! An outage, a hold or a pause, which heads the fleet's view and each unit's alike.

use maud::{Markup, html};

use super::text;
use super::view::View;
use crate::model::state::Hold;
use crate::model::status::{Status, short};
use crate::overview::notices::{Kind, Level, Notice};

/// How many of the units that a held prune would delete are listed.
const MAX_HELD: usize = 1000;

pub fn render(status: &Status, view: &View, notices: &[Notice]) -> Markup {
    // The header tells the others.
    let grave = notices.iter().filter(|notice| notice.level != Level::Info);
    html! { #banners { @for notice in grave { (banner(status, view, notice)) } } }
}

fn banner(status: &Status, view: &View, notice: &Notice) -> Markup {
    html! {
        .banner.error[notice.level == Level::Error] id={ "banner-" (format!("{:?}", notice.kind)) } {
            p { strong { (notice.title) "." } " " (text::prose(&notice.text)) }
            @if let Some(problem) = &notice.problem { (text::problem(status, problem)) }
            @match (notice.kind, &status.hold) {
                (Kind::Hold, Some(hold)) => (confirmation(hold, view)),
                (Kind::Paused, _) if !view.is_read_only => (resumption(view)),
                _ => {}
            }
        }
    }
}

/// The button is folded under the list, and folds again if an update changes what it would delete.
fn confirmation(hold: &Hold, view: &View) -> Markup {
    let count = hold.units.len();
    html! {
        details id=(text::element_id("hold", (&hold.commit, &hold.units))) {
            summary { "Review the " (text::counted(count, "unit")) @if !view.is_read_only { " and confirm" } }
            ul.held tabindex="0" aria-label="Units that would be deleted" {
                @for unit in hold.units.iter().take(MAX_HELD) { li { (text::name(unit)) } }
                @if count > MAX_HELD { li.quiet { "and " (text::number(count - MAX_HELD)) " more" } }
            }
            @if !view.is_read_only {
                form method="post" action=(view.address()) {
                    input type="hidden" name="confirm-prune" value=(hold.commit);
                    button.danger { "Confirm the prune of " (short(&hold.commit)) }
                }
            }
        }
    }
}

fn resumption(view: &View) -> Markup {
    html! {
        form method="post" action=(view.address()) {
            input type="hidden" name="resume" value="true";
            button { "Resume" }
            span.quiet { "This also undoes edits that were made by hand." }
        }
    }
}
