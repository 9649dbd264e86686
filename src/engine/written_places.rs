//! Leads from a component in what kustomize built to the base or the patch that defines it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::compile::Desired;
use crate::source::Snapshot;
use crate::source::kustomize::Origins;

pub fn trace(desired: &mut Desired, snapshot: &Snapshot) {
    let origins = Origins::of(snapshot);
    let mut names = HashMap::<&str, Arc<str>>::new();
    for unit in desired.units.values() {
        let Some(outline) = &unit.outline else {
            continue;
        };
        let mut places = outline.components.clone();
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        for place in &mut places {
            let built = place.file.clone().unwrap_or(unit.file.clone());
            by_file.entry(built).or_default().push(place);
        }
        for (built, places) in by_file {
            let written = origins.lines(&built, places.iter().map(|place| place.line));
            for (place, (file, line)) in places.into_iter().zip(written) {
                let name = names.entry(file).or_insert_with(|| file.into());
                place.file = Some(name.clone());
                place.line = line;
            }
        }
        desired.written_places.insert(unit.id.clone(), places);
    }
}
