//! The files of one commit, and the edits that lead to the next.

use std::collections::BTreeMap;
use std::ops::Range;

use super::file::{CONFIGS, Collector, File, Flaw, Mode, NAMESPACES, Subject};
use crate::object::UnitId;

/// Stands for a file's path. A unit that is renamed stays in its file.
pub type Path = usize;

pub const COLLECTORS: Range<Path> = 0..3;
/// The collector that starts out with an autoscaler.
pub const SCALED: Path = 1;
pub const SECRET: Path = 3;
pub const CONFIG_MAPS: Range<Path> = 4..8;
/// These come only with [`Edit::Flood`].
const MORE_CONFIG_MAPS: Range<Path> = 8..14;

/// An edit of a file that isn't there changes nothing, so any edit can follow any other.
#[derive(Clone, Copy, Debug)]
pub enum Edit {
    /// Gives a collector its next config, and anything else another value.
    Change(Path),
    /// Gives a collector its previous config.
    ChangeBack(Path),
    SetMode(Path, Mode),
    ToggleAutoscaler(Path),
    /// A Secret is renamed together with the references to it.
    Rename(Path),
    MoveToOtherNamespace(Path),
    Spoil(Path, Flaw),
    Mend(Path),
    MendAll,
    Remove(Path),
    Restore(Path),
    RemoveConfigMaps,
    /// Replaces the collectors by many ConfigMaps, as a push of the wrong branch would.
    Flood,
    RemoveAll,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    pub files: BTreeMap<Path, File>,
}

impl Tree {
    pub fn initial() -> Self {
        let paths = COLLECTORS.start..CONFIG_MAPS.end;
        let files = paths.map(|path| (path, initial_file(path))).collect();
        Self { files }
    }

    pub fn edit(&mut self, edit: Edit) {
        match edit {
            Edit::Change(path) => self.edit_file(path, |file| change(file, 1)),
            Edit::ChangeBack(path) => self.edit_file(path, |file| change(file, CONFIGS.len() - 1)),
            Edit::SetMode(path, mode) => self.edit_collector(path, |it| it.mode = mode),
            Edit::ToggleAutoscaler(path) => self.edit_collector(path, |it| it.is_scaled ^= true),
            Edit::Rename(path) => self.rename(path),
            Edit::MoveToOtherNamespace(path) => self.edit_collector(path, move_to_other_namespace),
            Edit::Spoil(path, flaw) => self.edit_file(path, |file| file.flaw = Some(flaw)),
            Edit::Mend(path) => self.edit_file(path, |file| file.flaw = None),
            Edit::MendAll => self.files.values_mut().for_each(|file| file.flaw = None),
            Edit::Remove(path) => self.files.retain(|other, _| *other != path),
            Edit::Restore(path) => self.restore(path),
            Edit::RemoveConfigMaps => self.files.retain(|path, _| *path < CONFIG_MAPS.start),
            Edit::Flood => {
                self.files.retain(|path, _| !COLLECTORS.contains(path));
                MORE_CONFIG_MAPS.for_each(|path| self.restore(path));
            }
            Edit::RemoveAll => self.files.clear(),
        }
    }

    fn restore(&mut self, path: Path) {
        self.files.entry(path).or_insert_with(|| initial_file(path));
    }

    fn edit_file(&mut self, path: Path, edit: impl FnOnce(&mut File)) {
        if let Some(file) = self.files.get_mut(&path) {
            edit(file);
        }
    }

    fn edit_collector(&mut self, path: Path, edit: impl FnOnce(&mut Collector)) {
        if let Some(collector) = self.files.get_mut(&path).and_then(File::collector_mut) {
            edit(collector);
        }
    }

    fn rename(&mut self, path: Path) {
        let Some(file) = self.files.get_mut(&path) else {
            return;
        };
        let name = match file.name.strip_suffix("-old") {
            Some(stem) => format!("{stem}-new"),
            None => file.name.replace("-new", "-old"),
        };
        file.name.clone_from(&name);
        if path == SECRET {
            let collectors = self.files.values_mut().filter_map(File::collector_mut);
            for secret in collectors.filter_map(|collector| collector.secret.as_mut()) {
                secret.clone_from(&name);
            }
        }
    }
}

fn change(file: &mut File, distance: usize) {
    match &mut file.subject {
        Subject::Collector(it) => it.config = (it.config + distance) % CONFIGS.len(),
        Subject::Secret { value } | Subject::ConfigMap { value } => *value ^= true,
    }
}

/// The Secret is in the first namespace, so the reference to it can't come along.
fn move_to_other_namespace(collector: &mut Collector) {
    let is_in_first = collector.namespace == NAMESPACES[0];
    collector.namespace = NAMESPACES[usize::from(is_in_first)];
    collector.secret = None;
}

fn initial_file(path: Path) -> File {
    let subject = if COLLECTORS.contains(&path) {
        Subject::Collector(Collector {
            namespace: NAMESPACES[0],
            mode: [Mode::Deployment, Mode::StatefulSet, Mode::Deployment][path],
            config: 0,
            secret: (path == 0).then(|| initial_name(SECRET)),
            is_scaled: path == SCALED,
        })
    } else if path == SECRET {
        Subject::Secret { value: false }
    } else {
        Subject::ConfigMap { value: false }
    };
    File {
        name: initial_name(path),
        subject,
        flaw: None,
    }
}

fn initial_name(path: Path) -> String {
    format!("u{path}-old")
}

/// A unit's name tells which file it came from.
pub fn path_of(unit: &UnitId) -> Path {
    let number = unit.name().trim_matches(|it: char| !it.is_ascii_digit());
    number.parse().expect("each name holds its path")
}
