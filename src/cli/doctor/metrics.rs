//! Whether collectors' own metrics can be reached, by which their flow is judged.

use std::collections::{BTreeMap, HashMap};
use std::net::SocketAddr;
use std::time::Duration;

use super::report::Check;
use crate::cluster::api::Api;
use crate::cluster::call::Call;
use crate::cluster::error::ApiError;
use crate::cluster::objects::built_in;
use crate::cluster::watch;
use crate::compile::{Desired, Unit};
use crate::flow::{Miss, cause};
use crate::model::counters::Target;
use crate::model::flow::FlowVerdict;
use crate::model::pod::{Pod, PodGroup, Process, may_be_a_pod};
use crate::model::settings::Settings;
use crate::model::status::Status;
use crate::object::{entries, marks, text};
use crate::plan::rollout;
use crate::problem::Problem;
use crate::scrape::Scraper;

pub const NAME: &str = "metrics";
const DEADLINE: Duration = Duration::from_secs(3);

/// Reads one ready pod of each collector from here.
pub async fn read_pods(api: &Api, settings: &Settings, desired: &Desired) -> Check {
    let pods = match ready_pods(api, settings).await {
        Ok(pods) => pods,
        Err(error) => return Check::failed(NAME, error.problem("list the collectors' pods")),
    };
    let mut asked = Vec::new();
    for unit in desired.units.values() {
        let process = group_of(unit).and_then(|group| pods.get(&group));
        let own = unit.outline.as_ref().map(|outline| outline.own_metrics);
        if let (Some(process), Some(own)) = (process, own)
            && let Some(port) = own.port()
        {
            let address = SocketAddr::new(process.ip, port);
            asked.push((
                &unit.id,
                own,
                Target {
                    run: process.run,
                    address,
                },
            ));
        }
    }
    let targets = asked.iter().map(|(_, _, target)| *target).collect();
    let samples = Scraper::start(DEADLINE).read(targets).await;
    let mut failures = Vec::new();
    for ((unit, own, target), sample) in asked.iter().zip(samples) {
        if let Err(reason) = sample.counters {
            let port = target.address.port();
            let explanation = cause::of_miss(&Miss { port, reason }, *own);
            failures.push((unit.to_string(), explanation.cause, explanation.fix));
        }
    }
    summary(asked.len(), failures)
}

/// Takes the daemon's word, as it is the one that must reach them.
pub fn as_told(status: &Status) -> Check {
    let mut asked = 0;
    let mut failures = Vec::new();
    for unit in &status.units {
        let Some(flow) = unit.flow.as_ref().filter(|it| it.pods > 0 && !it.pending) else {
            continue;
        };
        asked += 1;
        if flow.verdict == FlowVerdict::Unknown {
            failures.push((unit.id.clone(), flow.cause.clone(), flow.fix.clone()));
        }
    }
    summary(asked, failures)
}

/// One NetworkPolicy may keep a whole fleet out of reach, so collectors with one cause share a problem.
fn summary(asked: usize, failures: Vec<(String, String, Option<String>)>) -> Check {
    if asked == 0 {
        return Check::skipped(NAME, "no collector has a ready pod that serves them");
    }
    let detail = format!(
        "those of {} of {asked} collector(s) are read",
        asked - failures.len()
    );
    let mut by_cause = BTreeMap::<_, Vec<_>>::new();
    for (unit, cause, fix) in failures {
        by_cause.entry((cause, fix)).or_default().push(unit);
    }
    let problem = |((cause, fix), units): ((String, Option<String>), Vec<String>)| {
        let others = match units.len() - 1 {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        Problem {
            fix,
            ..Problem::error(format!("{}{others}: {cause}", units[0]))
        }
    };
    Check::new(NAME, detail, by_cause.into_iter().map(problem).collect())
}

fn group_of(unit: &Unit) -> Option<PodGroup> {
    let groups = rollout::workloads(unit).filter_map(|workload| {
        let body = workload.body();
        let labels = &body["spec"]["template"]["metadata"]["labels"];
        let is_collector = labels[marks::COMPONENT_LABEL] == marks::COLLECTOR_COMPONENT;
        let owned = |(key, value): (&String, _)| (key.clone(), text(value).to_owned());
        let labels = entries(labels).map(owned).collect();
        PodGroup::of(workload.id.namespace.as_deref(), &labels).filter(|_| is_collector)
    });
    groups.last()
}

async fn ready_pods(
    api: &Api,
    settings: &Settings,
) -> Result<HashMap<PodGroup, Process>, ApiError> {
    let mut places: Vec<_> = settings
        .namespaces
        .iter()
        .map(|it| Some(it.as_str()))
        .collect();
    if places.is_empty() {
        places.push(None);
    }
    let mut found = HashMap::new();
    for namespace in places {
        let keep = |json: &[u8]| {
            if let (_, Some(pod)) = Pod::parse(json)?
                && pod.is_ready
                && !pod.is_terminating
                && let Some(process) = pod.process.filter(|it| may_be_a_pod(it.ip))
            {
                found.insert(pod.group, process);
            }
            Ok(())
        };
        let list = Call::on("list", built_in("v1", "Pod"), namespace, None);
        watch::list(api, &list.query("labelSelector", marks::POD_SELECTOR), keep).await?;
    }
    Ok(found)
}
