//! Which files of a tree are read.

use std::path::PathBuf;

use super::tree::steps;

pub const MANIFEST_ENDINGS: [&str; 3] = ["yaml", "yml", "json"];
pub const IGNORE_FILE: &str = ".otelsyncignore";

/// Which part of a tree is read, and how.
#[derive(Clone, Debug)]
pub struct Selection {
    /// Relative to the tree's root, without `.` steps. Empty for the root.
    pub path: String,
    /// What stands for `path` at the start of the files' names.
    pub shown_as: String,
    pub kustomize: PathBuf,
}

impl Selection {
    pub fn new(path: &str, kustomize: PathBuf) -> Self {
        let path = steps(path).collect::<Vec<_>>().join("/");
        Self {
            shown_as: path.clone(),
            path,
            kustomize,
        }
    }
}
