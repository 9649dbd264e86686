//! A unit's state and flow in words.

use jiff::Timestamp;

use super::time::ago;
use crate::model::flow::{Flow, Rates, per_second};
use crate::model::health::Health;
use crate::model::injection::InjectionStatus;
use crate::model::team::{TeamForm, TeamStatus};

/// With a question mark if it may have changed unseen.
pub fn state(state: Health, is_current: bool) -> String {
    let doubt = if is_current { "" } else { "?" };
    format!("{state:?}{doubt}")
}

/// What a collector has of a team's layer, unless that goes without saying.
pub fn team_form(form: TeamForm) -> Option<&'static str> {
    match form {
        TeamForm::Current => None,
        TeamForm::Kept => Some("runs its last good form"),
        TeamForm::LeftOut => Some("is left out"),
    }
}

/// "team shop/pipelines: Flowing: …"
pub fn team(team: &TeamStatus) -> String {
    let mut parts = Vec::from_iter(team_form(team.form).map(str::to_owned));
    if team.form != TeamForm::LeftOut {
        parts.push(format!("{:?}", team.verdict));
        parts.extend(team.rates.map(rates));
    }
    format!("team {}: {}", team.path(), parts.join(", "))
}

pub fn rates(rates: Rates) -> String {
    let [accepted, sent, failed] = [rates.accepted, rates.sent, rates.failed].map(per_second);
    format!("{accepted} in, {sent} out, {failed} failed")
}

/// How far the rates can be relied on.
pub fn origin(flow: &Flow, now: Timestamp) -> String {
    let how = match flow.sampled {
        true => "scaled up from",
        false => "from",
    };
    let pods = format!("{how} {} of {} pods", flow.pods_read, flow.pods);
    match flow.read_at {
        Some(at) => format!("{pods}, read {}", ago(at, now)),
        None => pods,
    }
}

/// One sentence, with no full stop.
pub fn injection(pods: &InjectionStatus) -> String {
    let asking = pods.current + pods.missing + pods.outdated;
    if pods.incomplete {
        "Which pods lack injection is not known".to_owned()
    } else if asking == 0 {
        "No pod asks for injection".to_owned()
    } else {
        let InjectionStatus {
            current,
            missing,
            outdated,
            ..
        } = pods;
        format!(
            "Pods that ask for injection: {missing} missing it, {outdated} outdated, {current} current"
        )
    }
}
