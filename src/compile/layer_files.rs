//! Finds a commit's layers before any definition is read.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use memchr::memmem;

use super::budget::{Budget, Cost};
use crate::definition::header::{LAYER_KIND, LAYER_VERSION};
use crate::definition::layer::{Layer, Library};
use crate::definition::size::Size;
use crate::definition::{self, Context};
use crate::model::snapshot::File;
use crate::problem::Problem;

/// A layer is kept as a tree, which takes this many times the memory of its text.
const TREE_FACTOR: usize = 6;

/// Remembers the layers of each file that speaks of any.
#[derive(Default)]
pub struct LayerFiles(HashMap<Arc<str>, Found>);

struct Found {
    bytes: Bytes,
    layers: Vec<Arc<Layer>>,
    may_have_more: bool,
}

impl LayerFiles {
    /// Fails only if the budget is spent.
    pub fn library(
        &mut self,
        files: &[File],
        context: Context,
        budget: &mut Budget,
    ) -> Result<Library, Problem> {
        let mut remembered = std::mem::take(&mut self.0);
        let mut library = Library::default();
        let signs = [LAYER_KIND, LAYER_VERSION].map(memmem::Finder::new);
        for file in files {
            let speaks_of_layers =
                |bytes: &&Bytes| signs.iter().any(|sign| sign.find(bytes).is_some());
            let Some(bytes) = file.content.as_ref().ok().filter(speaks_of_layers) else {
                continue;
            };
            let earlier = remembered
                .remove(&file.path)
                .filter(|it| it.bytes == *bytes);
            let found = earlier.unwrap_or_else(|| read(&file.path, bytes, context));
            for layer in &found.layers {
                budget.spend(
                    Cost::of_text(TREE_FACTOR * Size::of(&layer.spec).bytes()),
                    &file.path,
                )?;
                library.add(layer);
            }
            if found.may_have_more {
                library.add_unreadable(&file.path, bytes);
            }
            self.0.insert(file.path.clone(), found);
        }
        Ok(library)
    }
}

fn read(path: &Arc<str>, bytes: &Bytes, context: Context) -> Found {
    let reading = definition::read(bytes, context);
    let (layers, may_have_more) = reading.map_or((Vec::new(), true), |it| it.layers(path));
    Found {
        bytes: bytes.clone(),
        layers,
        may_have_more,
    }
}
