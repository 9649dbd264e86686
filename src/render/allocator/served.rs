//! What an allocator takes from the collector that it serves.

use serde_json::Value;

use crate::collector::Collector;
use crate::collector::allocator::scraping::Scraping;
use crate::collector::permissions::Holder;
use crate::definition::spec::Labels;
use crate::render::meta;

#[derive(Debug, PartialEq)]
pub struct Served {
    pub selector: Labels,
    pub account: String,
    /// Both in Prometheus' own syntax.
    pub global: Value,
    pub jobs: Value,
}

impl Served {
    pub fn of(collector: &Collector) -> Self {
        let scraping = Scraping::of(collector);
        Self {
            selector: meta::collector_selector(collector.definition),
            account: meta::account(collector.definition, Holder::Collector),
            global: scraping.global.to_json(),
            jobs: scraping.jobs.to_json(),
        }
    }
}
