//! What a change does to units that no object's diff shows.

use std::collections::HashSet;

use super::finding::Finding;
use super::finding::Section::{NoLongerCollected, Settings};
use crate::compile::Desired;
use crate::problem::Problem;

/// Each finding comes with the unit or the file that it is about.
pub fn findings(base: &Desired, desired: &Desired) -> Vec<(String, Finding)> {
    let mut found = Vec::new();
    // A file that can't be read may still hold what seems gone.
    let is_whole = broken_files(desired).next().is_none();
    let removal = |finding: Finding| {
        finding.with_detail("the base doesn't apply it, so what is deleted with it is not shown")
    };
    for old in base.units.values() {
        let finding = match desired.units.get(&old.id) {
            Some(new) if new.unmanaged && !old.unmanaged => {
                Settings.says("is no longer managed, and stays as it is")
            }
            None if is_whole && !old.is_applicable() && old.id.is_collector() => {
                removal(NoLongerCollected.says("removed with all pipelines"))
            }
            None if is_whole && !old.is_applicable() => removal(Settings.says("is removed")),
            _ => continue,
        };
        found.push((old.id.to_string(), finding));
    }
    for (file, has_units) in files_no_longer_broken(base, desired) {
        if !has_units {
            let finding = NoLongerCollected.says("removed with all that it defined");
            found.push((file.to_owned(), removal(finding)));
        }
    }
    found
}

/// Where the base applies nothing, an earlier form may still run, and the comparison can't see it.
pub fn unknown_forms(base: &Desired, desired: &Desired) -> Vec<Problem> {
    let warning = || {
        let cause =
            "the base doesn't apply this, so it is shown as new, and what it loses is not shown";
        Problem::warning(cause).fix("if it runs, compare with the cluster or an earlier commit")
    };
    let mut found = Vec::new();
    for new in desired.units.values().filter(|unit| unit.is_applicable()) {
        let old = base.units.get(&new.id);
        if old.is_some_and(|old| !old.is_applicable()) {
            found.push(new.own(warning()));
        }
    }
    for (file, has_units) in files_no_longer_broken(base, desired) {
        if has_units {
            found.push(warning().in_file(file));
        }
    }
    found
}

/// Each with whether it now defines any unit.
fn files_no_longer_broken<'a>(base: &'a Desired, desired: &Desired) -> Vec<(&'a str, bool)> {
    let defining: HashSet<&str> = desired.units.values().map(|unit| &*unit.file).collect();
    let still_broken: HashSet<_> = broken_files(desired).collect();
    broken_files(base)
        .filter(|file| !still_broken.contains(file))
        .map(|file| (file, defining.contains(file)))
        .collect()
}

fn broken_files(commit: &Desired) -> impl Iterator<Item = &str> {
    commit.broken_files().map(|file| &*file.path)
}

/// A change that brings a warning and silences it too would show neither.
pub fn newly_silenced(base: &Desired, desired: &Desired) -> Vec<Problem> {
    let mut found = Vec::new();
    for new in desired.units.values() {
        let old = base.units.get(&new.id);
        for name in new.silenced.names() {
            if !old.is_some_and(|old| old.silenced.has(name)) {
                let cause = format!("newly silences the warning `{name}`");
                found.push(new.own(Problem::warning(cause)));
            }
        }
    }
    found
}
