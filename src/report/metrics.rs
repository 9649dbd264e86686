//! `/metrics`. No label holds a user's text, so the number of series is fixed.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::model::health::Health;
use crate::model::status::{Census, SyncReport};

type Label = [(&'static str, String); 1];

pub struct Metrics {
    registry: Registry,
    syncs: Family<Label, Counter>,
    durations: Histogram,
    last_sync: Gauge,
    units: Family<Label, Gauge>,
    held: Gauge,
    paused: Gauge,
    leader: Gauge,
    pub repairs: Counter,
    pub pruned: Counter,
    pub last_fetch: Gauge,
    pub failed_fetches: Counter,
}

fn result_label(is_ok: bool) -> Label {
    let result = if is_ok { "success" } else { "failure" };
    [("result", result.to_owned())]
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::with_prefix("otelsync");
        macro_rules! register {
            ($name:literal, $help:literal, $metric:expr) => {{
                let metric = $metric;
                registry.register($name, $help, metric.clone());
                metric
            }};
        }
        let metrics = Self {
            syncs: register!(
                "syncs",
                "Syncs by result",
                Family::<Label, Counter>::default()
            ),
            durations: register!(
                "sync_duration_seconds",
                "How long syncs take",
                Histogram::new(exponential_buckets(0.005, 4.0, 9))
            ),
            last_sync: register!(
                "last_successful_sync_timestamp_seconds",
                "When a sync last succeeded whole",
                Gauge::default()
            ),
            units: register!("units", "Units by state", Family::<Label, Gauge>::default()),
            held: register!(
                "held_prunes",
                "Units whose prune waits for confirmation",
                Gauge::default()
            ),
            paused: register!("paused", "1 while writes are paused", Gauge::default()),
            leader: register!(
                "leader",
                "1 while this replica holds the Lease",
                Gauge::default()
            ),
            repairs: register!(
                "drift_repairs",
                "Objects repaired after drift",
                Counter::default()
            ),
            pruned: register!("pruned_objects", "Objects deleted", Counter::default()),
            last_fetch: register!(
                "last_successful_fetch_timestamp_seconds",
                "When the source was last read",
                Gauge::default()
            ),
            failed_fetches: register!(
                "fetch_failures",
                "Reads of the source that failed",
                Counter::default()
            ),
            registry,
        };
        for is_ok in [true, false] {
            metrics.syncs.get_or_create(&result_label(is_ok)).inc_by(0);
        }
        metrics
    }
}

impl Metrics {
    pub fn count_sync(&self, report: &SyncReport) {
        self.syncs.get_or_create(&result_label(report.ok)).inc();
        self.durations.observe(report.seconds);
        if report.ok {
            self.last_sync.set(jiff::Timestamp::now().as_second());
        }
    }

    /// In Prometheus' text format. `census` is absent on a standby.
    pub fn encode(&self, census: Option<Census>) -> String {
        self.leader.set(census.is_some().into());
        let census = census.unwrap_or_default();
        self.held.set(census.held as i64);
        self.paused.set(census.paused.into());
        for health in Health::WORST_FIRST {
            let count = census.units.get(&health).copied().unwrap_or_default();
            self.units
                .get_or_create(&[("state", format!("{health:?}"))])
                .set(count as i64);
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode_registry(&mut text, &self.registry)
            .expect("writing to a string can't fail");
        with_total_suffixes(&text)
    }
}

/// The library writes OpenMetrics, whose comments name a counter without the `_total` that its samples have.
fn with_total_suffixes(open_metrics: &str) -> String {
    let counters = open_metrics
        .lines()
        .filter_map(|line| line.strip_prefix("# TYPE ")?.strip_suffix(" counter"));
    let mut text = open_metrics.to_owned();
    for name in counters {
        text = text.replace(&format!(" {name} "), &format!(" {name}_total "));
    }
    text
}
