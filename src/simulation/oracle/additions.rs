//! What others have set on a workload outlasts its replacement.

use std::collections::BTreeMap;

use super::violation::{Promise, Verdict};
use super::write::Write;
use crate::object::ObjectId;
use crate::simulation::stored::Stored;

#[derive(Default)]
pub struct Additions {
    /// Objects that were deleted in order to be made anew.
    replaced: BTreeMap<ObjectId, Stored>,
}

impl Additions {
    /// For when the record of a replacement is lost, or the server refuses to finish it.
    pub fn forget(&mut self) {
        self.replaced.clear();
    }

    pub fn check(&mut self, write: &Write) -> Verdict {
        let Some(new) = write.after else {
            if write.basis.is_replacement {
                let old = write.object().clone();
                self.replaced.insert(write.id.clone(), old);
            }
            return Ok(());
        };
        let Some(old) = self.replaced.remove(write.id) else {
            return Ok(());
        };
        let has_lost_count = !new.declares_count() && new.count != old.count;
        if has_lost_count || new.has_addition != old.has_addition {
            let detail = format!("{} was replaced, and lost what others had set", write.id);
            return Promise::OnlyOurFields.broken(detail);
        }
        Ok(())
    }
}
