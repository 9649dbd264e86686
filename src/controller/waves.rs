//! Gives the deferred units their try, one phase after another.

use std::collections::BTreeMap;

use super::context::Context;
use super::triggers;
use super::units::Units;
use crate::object::UnitId;
use crate::plan::order::{self, Phase};

pub struct Waves(BTreeMap<Phase, Vec<UnitId>>);

impl Waves {
    pub fn begin(units: &mut Units, cx: &Context) -> Self {
        if !std::mem::replace(&mut units.is_ready, true) {
            triggers::defer_all(units, cx);
        }
        // These depend on more than their own objects, so no news of those may come.
        let replacements = cx.store.wanted.replacements.iter();
        units
            .deferred
            .extend(replacements.map(|it| it.unit.clone()));
        let with_pending_deletes = units
            .groups
            .with_pending_deletes
            .difference(&units.groups.retrying);
        units.deferred.extend(with_pending_deletes.cloned());

        let mut waves = BTreeMap::<_, Vec<_>>::new();
        for id in &units.deferred {
            let phase = cx
                .goal
                .unit(id)
                .map_or(Phase::Rest, |form| order::phase(form));
            waves.entry(phase).or_default().push(id.clone());
        }
        Self(waves)
    }

    /// Starts the next wave, if there is one.
    pub fn start_next(&mut self, units: &mut Units, cx: &mut Context) -> bool {
        let Some((_, wave)) = self.0.pop_first() else {
            return false;
        };
        for id in &wave {
            units.start(id, cx);
        }
        true
    }
}
