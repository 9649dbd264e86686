//! Keeps a short `--ref` to the kind of thing that it first named.
//!
//! When a branch is deleted, an old tag of the same name must not take its place: syncing that would prune all that
//! came since. Nor may a new branch take the place of a tag.

use std::fs;
use std::path::{Path, PathBuf};

use super::reference::{RefKind, Resolved};
use crate::object::Digest;
use crate::problem::Problem;

pub struct FollowedRef {
    name: String,
    kind: Option<RefKind>,
    /// Keeps `kind` over a restart. It is beside the cached repositories, which are thrown away at times.
    file: Option<PathBuf>,
}

impl FollowedRef {
    pub fn load(name: &str, identity: &str, cache_dir: Option<&Path>) -> Self {
        let key = Digest::of(format!("{identity}\n{name}").as_bytes());
        let file = cache_dir.map(|folder| folder.join(format!("ref-{key}")));
        let recorded = file.as_ref().and_then(|file| fs::read_to_string(file).ok());
        let mut followed = Self {
            name: name.to_owned(),
            kind: None,
            file,
        };
        if let Some(full_name) = recorded {
            followed.restore(&full_name);
        }
        followed
    }

    /// Such as `refs/heads/main`, once it is known what a short name stands for.
    pub fn full_name(&self) -> Option<String> {
        self.kind.map(|kind| kind.qualify(&self.name))
    }

    /// Takes up a recorded name, such as `refs/heads/main`. That of another `--ref` is ignored.
    pub fn restore(&mut self, full_name: &str) {
        let mut kinds = RefKind::ALL.into_iter();
        if let Some(kind) = kinds.find(|kind| kind.qualify(&self.name) == full_name) {
            self.kind = Some(kind);
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Refuses what the name leads to now, if that is another kind of thing than before.
    pub fn check(&mut self, resolved: &Resolved) -> Result<(), Problem> {
        let Some(kind) = resolved.kind else {
            return Ok(());
        };
        match self.kind {
            Some(earlier) if earlier != kind => return Err(self.changed(earlier, kind)),
            Some(_) => return Ok(()),
            None => self.remember(kind),
        }
        // With no record, a deleted branch can't be told from one that never was.
        if kind == RefKind::Tag {
            let name = &self.name;
            tracing::warn!(
                "there is no branch `{name}`, so the tag of that name is followed; \
                 write --ref refs/tags/{name} if that is meant, or else --ref refs/heads/{name}"
            );
        }
        Ok(())
    }

    fn changed(&self, earlier: RefKind, now: RefKind) -> Problem {
        let name = &self.name;
        let flag = |kind: RefKind| match kind {
            RefKind::Commit => "--ref with the full id".to_owned(),
            kind => format!("--ref {}", kind.qualify(name)),
        };
        Problem::error(format!("`{name}` was a {earlier}, and now names a {now}")).fix(format!(
            "write {} for the {earlier}, or {} for the {now}",
            flag(earlier),
            flag(now)
        ))
    }

    fn remember(&mut self, kind: RefKind) {
        self.kind = Some(kind);
        let Some(file) = &self.file else { return };
        let full_name = kind.qualify(&self.name);
        let folder_made = file.parent().map_or(Ok(()), fs::create_dir_all);
        if let Err(error) = folder_made.and_then(|()| fs::write(file, full_name)) {
            tracing::warn!(
                "can't record that `{}` is a {kind}: {error}; point --cache-dir at a writable folder",
                self.name
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_restored_name_binds_its_own_ref_alone() {
        let tag = Resolved {
            id: git2::Oid::from_bytes(&[1; 20]).unwrap(),
            name: "refs/tags/live".to_owned(),
            kind: Some(RefKind::Tag),
        };
        for (earlier, is_followed) in [
            ("refs/heads/live", false),
            ("refs/tags/live", true),
            ("refs/heads/other", true),
            ("", true),
        ] {
            let mut followed = FollowedRef::load("live", "repository", None);
            followed.restore(earlier);
            assert_eq!(followed.check(&tag).is_ok(), is_followed, "{earlier}");
        }
    }
}
