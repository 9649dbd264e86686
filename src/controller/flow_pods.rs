//! The pods whose counters tell of a collector's flow, and where each serves them.

use std::net::SocketAddr;

use crate::compile::Unit;
use crate::flow::Candidate;
use crate::model::counters::{OwnMetrics, Target};
use crate::model::observed::Observed;
use crate::model::pod::{Pod, Process, may_be_a_pod};
use crate::model::workload::Workload;
use crate::object::ObjectId;
use crate::plan::rollout;

/// A unit whose file has an error may still have pods, which then tell their port themselves.
pub fn own_metrics(form: &Unit) -> OwnMetrics {
    let outline = form.outline.as_ref();
    let usual = OwnMetrics::Port(OwnMetrics::USUAL_PORT);
    outline.map_or(usual, |outline| outline.own_metrics)
}

/// By name, within each workload. Pods that are going are left out.
pub fn candidates<'a>(form: &Unit, observed: &'a Observed) -> Vec<Candidate<'a>> {
    let mut groups = Vec::new();
    for workload in rollout::live_workloads(&form.id, observed) {
        if !groups.contains(&workload.pods) {
            groups.push(workload.pods);
        }
    }
    let mut found = Vec::new();
    for group in groups {
        let pods: Vec<_> = observed.pods().staying(group).collect();
        let applied = applied_workloads(form, observed).find(|it| it.pods == group);
        // Admission may have changed every pod, and then only the workload's status tells.
        let are_all_current = applied.is_some_and(|workload| {
            workload.is_rolled_out() && !pods.iter().any(|(_, pod)| workload.resembles(pod))
        });
        for (id, pod) in pods {
            let is_current = are_all_current || applied.is_some_and(|it| it.resembles(pod));
            found.extend(candidate(id, pod, is_current, own_metrics(form)));
        }
    }
    found
}

fn applied_workloads<'a>(
    form: &Unit,
    observed: &'a Observed,
) -> impl Iterator<Item = &'a Workload> {
    let applied = rollout::workloads(form).filter_map(|it| rollout::as_applied(it, observed));
    applied.filter_map(|live| live.workload.as_deref())
}

fn candidate<'a>(
    id: &'a ObjectId,
    pod: &'a Pod,
    is_current: bool,
    own: OwnMetrics,
) -> Option<Candidate<'a>> {
    let process = pod.process.as_ref().filter(|it| may_be_a_pod(it.ip))?;
    let address = SocketAddr::new(process.ip, port(process, is_current, own)?);
    Some(Candidate {
        id,
        revision: &pod.revision,
        is_current,
        target: Target {
            run: process.run,
            address,
        },
    })
}

/// The config at hand is that of the current pods only.
fn port(process: &Process, is_current: bool, own: OwnMetrics) -> Option<u16> {
    if is_current {
        own.port()
    } else {
        process.port.or(own.port())
    }
}
