//! A picture of the pipelines whose shape a change alters.

use crate::collector::{pipelines, places};
use crate::definition::Node;
use crate::graph::comparison::{Comparison, Config};
use crate::graph::mermaid;

#[derive(Debug)]
pub struct Drawing {
    pub unit: String,
    /// A block of Markdown. `None` if it is too large for Mermaid.
    pub block: Option<String>,
}

/// `None` if the shape stays, and for a collector that comes or goes as a whole.
pub fn of(unit: &str, before: &Node, after: &Node) -> Option<Drawing> {
    let [before, after] =
        [before, after].map(|config| (pipelines(config), places(config, |_| None)));
    let [before, after] = [&before, &after].map(|(pipelines, places)| Config { pipelines, places });
    if before.pipelines.is_empty() || after.pipelines.is_empty() {
        return None;
    }
    let chart = mermaid::comparison(&Comparison::of(before, after)?);
    Some(Drawing {
        unit: unit.to_owned(),
        block: chart.fits().then(|| chart.fenced()),
    })
}
