//! A collector's flow, as the status shows it.

use super::context::View;
use super::flow_pods;
use super::record::Record;
use crate::compile::Unit;
use crate::flow::cause::{self, Explanation};
use crate::flow::{Candidate, Finding, Tracker};
use crate::model::counters::OwnMetrics;
use crate::model::flow::{Culprit, Flow, FlowVerdict};

const ALLOW_LOGS: &str =
    ", as otelsync does if it may `get` `pods/log` (`flow.readLogs` in the chart)";

/// With its components, and without its history. `None` for a unit that is no collector.
pub fn of(form: &Unit, record: &Record, view: View) -> Option<Flow> {
    if !form.runs_collectors() {
        return None;
    }
    let tracker = &record.flow.tracker;
    let pods = flow_pods::candidates(record.running(form), view.observed);
    let is_current = |name: &str| pods.iter().any(|it| it.is_current && it.revision == name);
    let mut flow = tracker.flow(is_current);
    let explanation = if flow.verdict == FlowVerdict::Unknown {
        let obstacle = obstacle(form, tracker, &pods, view);
        flow.pending = obstacle.is_none();
        Some(obstacle.unwrap_or_else(cause::pending))
    } else {
        let (culprit, explanation) = trouble(&tracker.findings(), form, view).unzip();
        let last_error = culprit
            .as_ref()
            .and_then(|it| record.flow.last_error.of(it));
        flow.last_error = last_error.map(str::to_owned);
        flow.culprit = culprit;
        explanation
    };
    if let Some(explanation) = explanation {
        flow.cause = explanation.cause;
        flow.fix = explanation.fix;
    }
    if let Some(fix) = &mut flow.fix
        && flow.culprit.is_some()
        && record.flow.last_error.is_refused()
    {
        *fix += ALLOW_LOGS;
    }
    Some(flow)
}

/// The cause with the culprit's last error, in one line. `None` unless it is Losing or Backlogged.
pub fn complaint(form: &Unit, record: &Record, view: View) -> Option<String> {
    complaint_among(&record.flow.tracker.findings(), form, record, view)
}

/// As [`complaint`], for some of the findings.
pub fn complaint_among(
    findings: &[Finding],
    form: &Unit,
    record: &Record,
    view: View,
) -> Option<String> {
    let (culprit, Explanation { cause, .. }) = trouble(findings, form, view)?;
    Some(match record.flow.last_error.of(&culprit) {
        Some(error) => format!("{cause}; last error: {error}"),
        None => cause,
    })
}

/// `None` unless it is Losing or Backlogged.
fn trouble(findings: &[Finding], form: &Unit, view: View) -> Option<(Culprit, Explanation)> {
    let definition = cause::Definition {
        file: &form.file,
        components: view.goal.desired.components_of(form),
    };
    cause::of_trouble(findings, definition)
}

/// What keeps the flow from being read, other than time.
fn obstacle(form: &Unit, tracker: &Tracker, pods: &[Candidate], view: View) -> Option<Explanation> {
    let own = flow_pods::own_metrics(form);
    if view.settings.flow_interval.is_none() {
        Some(cause::switched_off())
    } else if form.unmanaged {
        Some(cause::unmanaged())
    } else if pods.is_empty() && own == OwnMetrics::Off {
        Some(cause::not_served())
    } else if pods.is_empty() {
        Some(cause::no_pods())
    } else {
        tracker.miss().map(|miss| cause::of_miss(miss, own))
    }
}
