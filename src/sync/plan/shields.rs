//! Which units that are gone from a commit may only seem so, because a file can't be read.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::compile::Desired;
use crate::object::UnitId;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProtectedUnits {
    /// For each unreadable file whose past is known, the units that it may hold.
    pub by_file: BTreeMap<String, BTreeSet<UnitId>>,
    /// There is a broken file whose past is not known, which could hold any unit.
    pub blind: bool,
}

/// What is known from before a commit.
#[derive(Clone, Copy)]
pub struct Past<'a> {
    /// The commit before, unless this is the first since the start.
    pub desired: Option<&'a Desired>,
    pub shields: &'a BTreeMap<String, BTreeSet<UnitId>>,
}

impl ProtectedUnits {
    /// `absent` are the units that are in the cluster and not in the commit.
    pub fn of(desired: &Desired, past: Past, absent: &BTreeSet<UnitId>) -> Self {
        let mut shields = Self::default();
        let mut former = HashMap::<&str, Vec<&UnitId>>::new();
        for unit in past
            .desired
            .iter()
            .filter(|_| !desired.unparsed.is_empty())
            .flat_map(|before| before.units.values())
        {
            former.entry(&unit.file).or_default().push(&unit.id);
        }
        for file in &desired.unparsed {
            let held = former
                .get(&*file.path)
                .map(|units| units.iter().copied().cloned().collect::<BTreeSet<_>>());
            let remembered = past.shields.get(&*file.path);
            let was_blind = remembered.is_none()
                && past.desired.is_some_and(|before| {
                    before
                        .unparsed
                        .iter()
                        .any(|earlier| earlier.path == file.path)
                });
            let mut units = match (held, remembered) {
                _ if was_blind && file.is_broken() => None,
                (None, None) if file.is_broken() => None,
                // It is no object at all. If it is new, it held nothing; if we can't tell, it may have held any.
                (None, None) if past.desired.is_none() || was_blind => Some(absent.clone()),
                (held, remembered) => Some(
                    held.into_iter()
                        .flatten()
                        .chain(remembered.into_iter().flatten().cloned())
                        .collect(),
                ),
            };
            match &mut units {
                Some(units) => {
                    // A unit may have moved into the file with the very commit that broke it.
                    let text = String::from_utf8_lossy(&file.bytes);
                    units.extend(
                        absent
                            .iter()
                            .filter(|unit| {
                                file.is_broken() && (text.is_empty() || text.contains(unit.name()))
                            })
                            .cloned(),
                    );
                    units.retain(|unit| absent.contains(unit));
                    // What can still be read of it now is its past for whatever happens to it next.
                    units.extend(
                        desired
                            .units
                            .values()
                            .filter(|unit| unit.file == file.path)
                            .map(|unit| unit.id.clone()),
                    );
                    shields
                        .by_file
                        .insert(file.path.to_string(), std::mem::take(units));
                }
                None => shields.blind = true,
            }
        }
        shields
    }

    /// Whether a file that can't be read may hold `unit`.
    pub fn cover(&self, unit: &UnitId) -> bool {
        self.blind || self.by_file.values().any(|units| units.contains(unit))
    }
}
