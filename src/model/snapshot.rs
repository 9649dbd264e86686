//! The files of one commit, or of a folder at one moment.

use std::sync::Arc;

use bytes::Bytes;

use crate::problem::Problem;

#[derive(Clone, Debug)]
pub struct File {
    pub path: Arc<str>,
    /// A problem here means that something is at this path, but that it can't be read.
    pub content: Result<Bytes, Problem>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Revision {
    /// A commit's id, or a digest of a folder's files.
    pub id: String,
    pub message: String,
}

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub revision: Revision,
    pub files: Vec<File>,
    /// Why there are no files, if the path isn't there.
    pub missing: Option<Problem>,
}
