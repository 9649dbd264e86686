//! One layer's files. They are sorted and have no dates, so the same files give the same layer.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use tar::{EntryType, Header};

struct Entry {
    mode: u32,
    owner: u64,
    /// `None` for a folder.
    content: Option<Vec<u8>>,
}

#[derive(Default)]
pub struct Layer(BTreeMap<PathBuf, Entry>);

impl Layer {
    pub fn add_file(&mut self, path: impl AsRef<Path>, content: impl Into<Vec<u8>>) {
        self.add(path.as_ref(), 0o644, 0, Some(content.into()));
    }

    pub fn add_program(&mut self, path: &str, content: Vec<u8>) {
        self.add(path.as_ref(), 0o755, 0, Some(content));
    }

    pub fn add_folder(&mut self, path: &str, mode: u32, owner: u64) {
        self.add(path.as_ref(), mode, owner, None);
    }

    pub fn add_tree(&mut self, path: impl AsRef<Path>, source: &Path) {
        if source.is_file() {
            return self.add_file(path, fs::read(source).unwrap());
        }
        for child in fs::read_dir(source).unwrap().map(Result::unwrap) {
            self.add_tree(path.as_ref().join(child.file_name()), &child.path());
        }
    }

    fn add(&mut self, path: &Path, mode: u32, owner: u64, content: Option<Vec<u8>>) {
        let parent = path.parent().unwrap();
        if parent != "" && !self.0.contains_key(parent) {
            self.add(parent, 0o755, 0, None);
        }
        self.0.insert(
            path.to_owned(),
            Entry {
                mode,
                owner,
                content,
            },
        );
    }

    pub fn to_tar(&self) -> Vec<u8> {
        let mut archive = tar::Builder::new(Vec::new());
        for (path, entry) in &self.0 {
            let content = entry.content.as_deref().unwrap_or_default();
            let mut header = Header::new_ustar();
            header.set_entry_type(match entry.content {
                Some(_) => EntryType::Regular,
                None => EntryType::Directory,
            });
            header.set_mode(entry.mode);
            header.set_uid(entry.owner);
            header.set_gid(entry.owner);
            header.set_mtime(0);
            header.set_size(content.len() as u64);
            archive.append_data(&mut header, path, content).unwrap();
        }
        archive.into_inner().unwrap()
    }
}
