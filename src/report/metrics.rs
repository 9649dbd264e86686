//! `/metrics`. Only a unit in trouble has series of its own, so their number doesn't grow with the fleet.

use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::model::flow::FlowVerdict;
use crate::model::health::Health;
use crate::model::rollout::Phase;
use crate::model::status::{Census, FlowCensus, SyncReport};
use crate::problem::{one_line, shorten};

type Label = [(&'static str, String); 1];
type Labels = [(&'static str, String); 2];

/// The most units that one metric names. The counts cover the rest.
const MAX_NAMED_UNITS: usize = 100;
const MAX_NAME_BYTES: usize = 400;

pub struct Metrics {
    registry: Registry,
    syncs: Family<Label, Counter>,
    durations: Histogram,
    last_sync: Gauge,
    units: Family<Label, Gauge>,
    unhealthy_units: Family<Labels, Gauge>,
    held: Gauge,
    held_units: Family<Label, Gauge>,
    paused: Gauge,
    leader: Gauge,
    flow: FlowMetrics,
    phases: Family<Label, Gauge>,
    rollouts: Family<Label, Counter>,
    notifications: Family<Label, Counter>,
    injected_pods: Family<Label, Gauge>,
    pub repairs: Counter,
    pub pruned: Counter,
    pub last_fetch: Gauge,
    pub failed_fetches: Counter,
}

struct FlowMetrics {
    collectors: Family<Label, Gauge>,
    troubled_units: Family<Labels, Gauge>,
    rates: Family<Label, Gauge<f64, AtomicU64>>,
    scrapes: Family<Label, Counter>,
}

fn result_label(is_ok: bool) -> Label {
    let result = if is_ok { "success" } else { "failure" };
    [("result", result.to_owned())]
}

fn phase_label(phase: Phase) -> Label {
    [("phase", format!("{phase:?}"))]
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
            unhealthy_units: register!(
                "unit_unhealthy",
                "1 for each unit that is Failed or Degraded",
                Family::<Labels, Gauge>::default()
            ),
            held_units: register!(
                "unit_prune_held",
                "1 for each unit whose prune waits for confirmation",
                Family::<Label, Gauge>::default()
            ),
            paused: register!("paused", "1 while writes are paused", Gauge::default()),
            leader: register!(
                "leader",
                "1 while this replica holds the Lease",
                Gauge::default()
            ),
            flow: FlowMetrics {
                collectors: register!(
                    "flow_collectors",
                    "Collectors by the verdict on their flow",
                    Family::<Label, Gauge>::default()
                ),
                troubled_units: register!(
                    "unit_flow_trouble",
                    "1 for each collector that is Losing or Backlogged",
                    Family::<Labels, Gauge>::default()
                ),
                rates: register!(
                    "flow_items_per_second",
                    "Spans, data points, log records and samples, summed over all collectors",
                    Family::<Label, Gauge<f64, AtomicU64>>::default()
                ),
                scrapes: register!(
                    "flow_scrapes",
                    "Reads of a pod's own metrics by result",
                    Family::<Label, Counter>::default()
                ),
            },
            phases: register!(
                "rollout_collectors",
                "Collectors by their phase in a rollout that is under way or was rolled back",
                Family::<Label, Gauge>::default()
            ),
            injected_pods: register!(
                "injection_pods",
                "Pods that ask for a sidecar or an agent, by whether they have it",
                Family::<Label, Gauge>::default()
            ),
            rollouts: register!(
                "rollouts",
                "Rollouts that have ended, by their last phase",
                Family::<Label, Counter>::default()
            ),
            notifications: register!(
                "notifications",
                "Posts to the webhook for notifications, by result",
                Family::<Label, Counter>::default()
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
            metrics
                .flow
                .scrapes
                .get_or_create(&result_label(is_ok))
                .inc_by(0);
        }
        for phase in [Phase::Done, Phase::RolledBack] {
            metrics
                .rollouts
                .get_or_create(&phase_label(phase))
                .inc_by(0);
        }
        metrics
    }
}

impl Metrics {
    /// The series exists from this call on.
    pub fn notifications(&self, result: &str) -> Counter {
        let label = [("result", result.to_owned())];
        self.notifications.get_or_create(&label).clone()
    }

    pub fn count_sync(&self, report: &SyncReport) {
        self.syncs.get_or_create(&result_label(report.ok)).inc();
        self.durations.observe(report.seconds);
        if report.ok {
            self.last_sync.set(jiff::Timestamp::now().as_second());
        }
    }

    pub fn count_rollout(&self, phase: Phase) {
        self.rollouts.get_or_create(&phase_label(phase)).inc();
    }

    pub fn count_scrape(&self, is_ok: bool) {
        self.flow.scrapes.get_or_create(&result_label(is_ok)).inc();
    }

    /// In Prometheus' text format. `census` is absent on a standby.
    pub fn encode(&self, census: Option<Census>) -> String {
        self.leader.set(census.is_some().into());
        let census = census.unwrap_or_default();
        self.held.set(census.held.len() as i64);
        self.name_units(&census);
        self.flow.set(&census.flow);
        self.paused.set(census.paused.into());
        for health in Health::WORST_FIRST {
            let count = census.units.get(&health).copied().unwrap_or_default();
            self.units
                .get_or_create(&[("state", format!("{health:?}"))])
                .set(count as i64);
        }
        for phase in Phase::ALL {
            let count = census.phases.get(&phase).copied().unwrap_or_default();
            self.phases
                .get_or_create(&phase_label(phase))
                .set(count as i64);
        }
        self.injected_pods.clear();
        if let Some(pods) = census.injection.filter(|it| !it.incomplete) {
            for (state, count) in [
                ("Current", pods.current),
                ("Missing", pods.missing),
                ("Outdated", pods.outdated),
            ] {
                let label = [("state", state.to_owned())];
                self.injected_pods.get_or_create(&label).set(count as i64);
            }
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode_registry(&mut text, &self.registry)
            .expect("writing to a string can't fail");
        with_total_suffixes(&text)
    }

    fn name_units(&self, census: &Census) {
        self.unhealthy_units.clear();
        for (unit, health) in census.unhealthy.iter().take(MAX_NAMED_UNITS) {
            let labels = [unit_label(unit), ("state", format!("{health:?}"))];
            self.unhealthy_units.get_or_create(&labels).set(1);
        }
        self.held_units.clear();
        for unit in census.held.iter().take(MAX_NAMED_UNITS) {
            self.held_units.get_or_create(&[unit_label(unit)]).set(1);
        }
    }
}

impl FlowMetrics {
    fn set(&self, census: &FlowCensus) {
        let verdict_label = |verdict: FlowVerdict| ("verdict", format!("{verdict:?}"));
        for verdict in FlowVerdict::WORST_FIRST {
            let count = census.collectors.get(&verdict).copied().unwrap_or_default();
            let labels = [verdict_label(verdict)];
            self.collectors.get_or_create(&labels).set(count as i64);
        }
        for (outcome, rate) in [
            ("accepted", census.rates.accepted),
            ("sent", census.rates.sent),
            ("failed", census.rates.failed),
        ] {
            let labels = [("outcome", outcome.to_owned())];
            self.rates.get_or_create(&labels).set(rate);
        }
        // Each verdict has its own share, so that a fleet which is Backlogged can't hide one that is Losing.
        self.troubled_units.clear();
        for (verdict, units) in &census.troubled {
            for unit in units.iter().take(MAX_NAMED_UNITS) {
                let labels = [unit_label(unit), verdict_label(*verdict)];
                self.troubled_units.get_or_create(&labels).set(1);
            }
        }
    }
}

/// A broken unit may have any name.
fn unit_label(unit: &str) -> (&'static str, String) {
    ("unit", shorten(&one_line(unit), MAX_NAME_BYTES))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::flow::Rates;

    fn named(metrics: &Metrics, units: &[(&str, Health)]) -> Vec<String> {
        let mut census = Census::default();
        for (unit, health) in units {
            census.count(unit, *health);
        }
        let text = metrics.encode(Some(census));
        let series = text.lines().filter(|line| line.contains("{unit="));
        series.map(str::to_owned).collect()
    }

    #[test]
    fn a_unit_is_named_only_while_it_is_in_trouble() {
        let metrics = Metrics::default();
        assert_eq!(
            named(
                &metrics,
                &[("a/b", Health::Degraded), ("a/c", Health::Progressing)]
            ),
            [r#"otelsync_unit_unhealthy{unit="a/b",state="Degraded"} 1"#]
        );
        assert_eq!(named(&metrics, &[("a/b", Health::Healthy)]), [""; 0]);
    }

    #[test]
    fn a_crowd_of_backlogged_collectors_hides_no_losing_one_and_a_standby_keeps_no_series() {
        let rates = Rates {
            accepted: 1.5,
            ..Rates::default()
        };
        let mut census = Census::default();
        for number in 0..1000 {
            let unit = format!("a/{number}");
            census.flow.count(&unit, FlowVerdict::Backlogged, rates);
        }
        census.flow.count("z/well", FlowVerdict::Flowing, rates);
        census.flow.count("z/z", FlowVerdict::Losing, rates);
        let metrics = Metrics::default();
        let text = metrics.encode(Some(census));
        assert_eq!(text.matches("{unit=").count(), MAX_NAMED_UNITS + 1);
        for series in [
            r#"otelsync_unit_flow_trouble{unit="z/z",verdict="Losing"} 1"#,
            r#"otelsync_flow_collectors{verdict="Backlogged"} 1000"#,
            r#"otelsync_flow_items_per_second{outcome="accepted"} 1503.0"#,
        ] {
            assert!(text.lines().any(|line| line == series), "{series}\n{text}");
        }

        let text = metrics.encode(None);
        assert!(!text.contains("{unit="));
        let samples = text.lines().filter(|line| !line.starts_with('#'));
        for sample in samples.filter(|line| line.contains("_flow_")) {
            assert!(
                sample.ends_with(" 0") || sample.ends_with(" 0.0"),
                "{sample}"
            );
        }
    }

    #[test]
    fn names_are_escaped_and_bounded() {
        let metrics = Metrics::default();
        assert_eq!(
            named(&metrics, &[("Role/a/\"b\"\n", Health::Failed)]),
            [r#"otelsync_unit_unhealthy{unit="Role/a/\"b\"\\n",state="Failed"} 1"#]
        );
        let names: Vec<_> = (0..1000).map(|number| format!("a/{number}")).collect();
        let units: Vec<_> = names.iter().map(|it| (&**it, Health::Failed)).collect();
        assert_eq!(named(&metrics, &units).len(), MAX_NAMED_UNITS);
    }
}
