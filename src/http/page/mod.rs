//! The page at `/`. It is a pure function of a status, and `live.js` keeps an open one up to date by asking for it again.

mod banners;
mod collector;
mod fleet;
pub mod frame;
mod header;
mod headline;
mod history;
mod injection;
mod list;
mod notes;
pub mod refusal;
mod rollouts;
#[cfg(test)]
mod tests;
mod text;
mod trouble;
mod unit;
pub mod view;

use jiff::Timestamp;
use maud::html;

use self::frame::Page;
use self::headline::Headline;
use self::view::View;
use crate::model::status::Status;
use crate::overview::notices;

pub fn render(status: &Status, view: &View, now: Timestamp) -> Page {
    let notices = notices::of(status, now);
    let (headline, content) = match &view.unit {
        Some(id) => {
            let found = status.units.iter().find(|unit| unit.id == *id);
            let content = match found {
                Some(found) => unit::render(status, found, now),
                None => unit::missing(status, id),
            };
            (Headline::of_unit(status, id, found), content)
        }
        None => {
            let headline = Headline::of_fleet(status);
            let content = fleet::render(status, view, &headline, now);
            (headline, content)
        }
    };
    let is_unsure = status.source.failing_since.is_some() || status.incomplete;
    let body = html! {
        a.skip href="#content" { "Skip to the content" }
        (header::render(status, view, &notices, now))
        main.unsure[is_unsure] {
            (banners::render(status, view, &notices))
            #content.outdated[!notices::is_current(status)] tabindex="-1" { (content) }
        }
    };
    Page {
        alarm: headline.alarm,
        name: match &view.unit {
            Some(id) => format!("{id} · {}", status.instance),
            None => status.instance.clone(),
        },
        body,
        is_busy: status.running_sync.is_some(),
    }
}
