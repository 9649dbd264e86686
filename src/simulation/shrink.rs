//! Cuts a failing scenario down to the actions that matter.

use super::action::Action;
use super::scenario::Scenario;

/// Returns a scenario that still `fails`, and from which no single action can be taken.
pub fn shrink(mut scenario: Scenario, mut fails: impl FnMut(&Scenario) -> bool) -> Scenario {
    let mut length = scenario.actions.len().div_ceil(2).max(1);
    loop {
        let has_shrunk = remove_stretches(&mut scenario, length, &mut fails);
        if length == 1 && !has_shrunk {
            break;
        }
        length = length.div_ceil(2);
    }
    prefer_settling(&mut scenario, &mut fails);
    scenario
}

/// Goes from the end, as what comes after the failure is the likeliest not to matter.
fn remove_stretches(
    scenario: &mut Scenario,
    length: usize,
    fails: &mut impl FnMut(&Scenario) -> bool,
) -> bool {
    let before = scenario.actions.len();
    let mut end = before;
    while end > 0 {
        let start = end.saturating_sub(length);
        let mut shorter = scenario.clone();
        shorter.actions.drain(start..end);
        if fails(&shorter) {
            *scenario = shorter;
        }
        end = start;
    }
    scenario.actions.len() < before
}

/// A `Run` that is left then tells the reader that the failure depends on timing.
fn prefer_settling(scenario: &mut Scenario, fails: &mut impl FnMut(&Scenario) -> bool) {
    for index in 0..scenario.actions.len() {
        if matches!(scenario.actions[index], Action::Run { .. }) {
            let mut simpler = scenario.clone();
            simpler.actions[index] = Action::Settle;
            if fails(&simpler) {
                *scenario = simpler;
            }
        }
    }
}
