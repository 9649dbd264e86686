//! Has each collector's pods read once in each interval, and takes in what they say.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::context::Context;
use super::effect::Effect;
use super::flow_log::LastError;
use super::flow_pods;
use super::input::Timer;
use crate::compile::Unit;
use crate::flow::{Tracker, cause};
use crate::model::counters::Sample;
use crate::model::flow::FlowVerdict;
use crate::object::UnitId;

const ROUNDS_OF_A_SOAK: u32 = 8;
/// Collectors are read in this many batches, as waking up for each by itself costs about as much as reading it.
const SLOTS_OF_AN_INTERVAL: u32 = 15;

#[derive(Default)]
pub struct Rounds {
    pub tracker: Tracker,
    pub last_error: LastError,
    phase: Phase,
}

#[derive(Clone, Copy, Default)]
enum Phase {
    #[default]
    Off,
    DueAt(Instant),
    ReadingSince(Instant),
}

fn is_read(form: &Unit) -> bool {
    form.runs_collectors() && !form.unmanaged
}

/// The time between two rounds. It is shorter than `interval` where a soak would hold too few.
fn pace(id: &UnitId, interval: Duration, cx: &Context) -> Duration {
    let member = cx.store.wanted.member(id);
    let is_judged = member.is_some_and(|member| member.phase.is_active());
    match cx.settings.soak.filter(|_| is_judged) {
        Some(soak) => interval.min(soak / ROUNDS_OF_A_SOAK),
        None => interval,
    }
}

/// Slots are counted from `origin`, so that all collectors have the same.
fn nearest_slot(at: Instant, interval: Duration, origin: Instant) -> Instant {
    let length = (interval / SLOTS_OF_AN_INTERVAL).as_nanos().max(1);
    let slots = ((at - origin).as_nanos() + length / 2) / length;
    origin + Duration::from_nanos_u128(slots * length)
}

impl Rounds {
    /// Does nothing if they have begun. The first comes at a random time, which spreads a fleet over the interval.
    pub fn start(&mut self, form: &Unit, cx: &mut Context) {
        if let (Phase::Off, Some(interval)) = (self.phase, cx.settings.flow_interval)
            && is_read(form)
        {
            let at = cx.now + interval.mul_f64(cx.rng.f64());
            self.plan(&form.id, at, interval, cx);
        }
    }

    pub fn stop(&mut self) {
        self.phase = Phase::Off;
        self.tracker.forget_pods();
        self.last_error = LastError::default();
    }

    pub fn wake(&mut self, id: &UnitId, cx: &mut Context) {
        if !matches!(self.phase, Phase::DueAt(at) if at <= cx.now) {
            return;
        }
        let Some(form) = cx.goal.unit(id).filter(|form| is_read(form)) else {
            return self.stop();
        };
        let pods = flow_pods::candidates(form, cx.observed);
        let exists = |name: &str| pods.iter().any(|pod| *pod.id.name == *name);
        self.last_error.forget_unless(exists);
        let targets = self.tracker.begin_round(&pods);
        self.phase = Phase::ReadingSince(cx.now);
        let unit = id.clone();
        cx.effects.push(Effect::Scrape { unit, targets });
    }

    pub fn take_samples(
        &mut self,
        id: &UnitId,
        samples: Vec<Sample>,
        time: Timestamp,
        cx: &mut Context,
    ) {
        let (Phase::ReadingSince(begun), Some(interval)) = (self.phase, cx.settings.flow_interval)
        else {
            return;
        };
        let outline = cx.goal.unit(id).and_then(|form| form.outline.as_ref());
        let defined = outline.map_or(&[][..], |outline| &outline.components);
        self.tracker.end_round(samples, defined, time, interval);
        self.seek_last_error(id, cx);
        let pace = pace(id, interval, cx);
        self.plan(id, begun + pace, pace, cx);
    }

    /// Brings the next round forward, for a collector that has begun to soak.
    pub fn hurry(&mut self, id: &UnitId, cx: &mut Context) {
        if let (Phase::DueAt(due), Some(interval)) = (self.phase, cx.settings.flow_interval) {
            let pace = pace(id, interval, cx);
            if cx.now + pace < due {
                self.plan(id, cx.now + pace, pace, cx);
            }
        }
    }

    fn seek_last_error(&mut self, id: &UnitId, cx: &mut Context) {
        let findings = self.tracker.findings();
        let Some(finding) = findings.first() else {
            if self.tracker.verdict() != FlowVerdict::Unknown {
                self.last_error.trouble_has_ended();
            }
            return;
        };
        let culprit = cause::culprit(finding);
        if self.last_error.follow(&culprit) {
            cx.effects.push(Effect::ReadLog {
                unit: id.clone(),
                namespace: finding.pod.namespace.as_deref().unwrap_or_default().into(),
                culprit,
            });
        }
    }

    fn plan(&mut self, id: &UnitId, at: Instant, interval: Duration, cx: &mut Context) {
        let at = nearest_slot(at, interval, cx.started);
        self.phase = Phase::DueAt(at);
        cx.effects.push(Effect::WakeAt(at, Timer::Flow(id.clone())));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_that_begin_a_little_late_or_early_share_a_slot() {
        let origin = Instant::now();
        let after = |millis| origin + Duration::from_millis(millis);
        for (at, slot) in [(0, 0), (499, 0), (500, 1000), (15_020, 15_000)] {
            let found = nearest_slot(after(at), Duration::from_secs(15), origin);
            assert_eq!(found, after(slot), "{at}");
        }
    }
}
