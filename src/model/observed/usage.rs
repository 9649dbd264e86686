//! Which Secrets, ConfigMaps, claims and accounts are in use.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;

use crate::model::live::LiveObject;
use crate::model::pod::Uses;
use crate::object::ObjectId;

#[derive(Clone, Copy, PartialEq)]
pub enum Count {
    Up,
    Down,
}

#[derive(Default)]
pub struct Usage {
    /// How many pods and pod templates name each object.
    users: HashMap<u64, u32>,
    /// How many workloads in each namespace have pods of which we don't know what they use.
    unknown_users: HashMap<Option<Box<str>>, u32>,
}

impl Usage {
    pub fn count_pod(&mut self, uses: &Uses, count: Count) {
        for fingerprint in uses.iter() {
            adjust(&mut self.users, fingerprint, count);
        }
    }

    /// A workload that is being deleted makes no more pods, so its template needs nothing.
    pub fn count_workload(&mut self, id: &ObjectId, live: &LiveObject, count: Count) {
        let Some(workload) = &live.workload else {
            return;
        };
        if live.terminating.is_some() {
            return;
        }
        self.count_pod(&workload.uses, count);
        self.count_pod(&workload.old_pods_use, count);
        if workload.has_unknown_pods {
            adjust(&mut self.unknown_users, id.namespace.clone(), count);
        }
    }

    pub fn is_used(&self, id: &ObjectId) -> bool {
        self.users.contains_key(&id.fingerprint())
    }

    pub fn has_unknown_users(&self, id: &ObjectId) -> bool {
        self.unknown_users.contains_key(&id.namespace)
    }
}

fn adjust<K: Eq + Hash>(counts: &mut HashMap<K, u32>, key: K, count: Count) {
    match (counts.entry(key), count) {
        (entry, Count::Up) => *entry.or_default() += 1,
        (Entry::Occupied(last), Count::Down) if *last.get() == 1 => drop(last.remove()),
        (entry, Count::Down) => drop(entry.and_modify(|users| *users -= 1)),
    }
}
