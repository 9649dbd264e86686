//! Carries what a watch reads into [`Live`].

use std::collections::HashSet;
use std::sync::Arc;

use super::error::ApiError;
use super::live::Live;
use super::watch::Sink;
use crate::model::live::LiveObject;
use crate::model::pod::Pod;
use crate::model::scope::{Scope, WatchState};
use crate::object::{Instance, ObjectId};

/// For the objects that the instance manages.
pub struct ObjectSink {
    live: Arc<Live>,
    scope: Scope,
    instance: Instance,
    /// What the list that is under way has held so far.
    present: HashSet<ObjectId>,
}

impl ObjectSink {
    pub fn new(live: Arc<Live>, scope: Scope, instance: Instance) -> Self {
        Self {
            live,
            scope,
            instance,
            present: HashSet::new(),
        }
    }
}

impl Sink for ObjectSink {
    fn begin_list(&mut self) {
        self.present.clear();
    }

    fn listed(&mut self, json: &[u8]) -> Result<(), ApiError> {
        let (id, object) = LiveObject::parse(&self.scope.kind, json, &self.instance)?;
        self.present.insert(id.clone());
        self.live.change(|observed| observed.listed(id, object));
        Ok(())
    }

    fn end_list(&mut self, version: &str) {
        let present = std::mem::take(&mut self.present);
        self.live
            .change(|observed| observed.end_list(&self.scope, Some(version), &present));
    }

    fn watched(&mut self, json: &[u8], is_gone: bool) -> Result<(), ApiError> {
        let (id, object) = LiveObject::parse(&self.scope.kind, json, &self.instance)?;
        self.live
            .change(|observed| observed.watched(&self.scope, id, object, is_gone));
        Ok(())
    }

    fn set_state(&mut self, state: WatchState) {
        self.live
            .change(|observed| observed.set_watch_state(&self.scope, state));
    }
}

/// For collectors' pods.
pub struct PodSink {
    live: Arc<Live>,
    scope: Scope,
    /// What the list that is under way has held so far.
    present: HashSet<ObjectId>,
}

impl PodSink {
    pub fn new(live: Arc<Live>, scope: Scope) -> Self {
        Self {
            live,
            scope,
            present: HashSet::new(),
        }
    }

    fn forget_all_but(&self, kept: &HashSet<ObjectId>) {
        self.live.change(|observed| {
            let is_gone = |id: &&ObjectId| self.scope.holds(id) && !kept.contains(id);
            let gone: Vec<_> = observed.pods().ids().filter(is_gone).cloned().collect();
            for id in gone {
                observed.set_pod(id, None);
            }
        });
    }
}

impl Sink for PodSink {
    fn begin_list(&mut self) {
        self.present.clear();
    }

    fn listed(&mut self, json: &[u8]) -> Result<(), ApiError> {
        let (id, pod) = Pod::parse(json)?;
        self.present.insert(id.clone());
        self.live.change(|observed| observed.set_pod(id, pod));
        Ok(())
    }

    fn end_list(&mut self, _version: &str) {
        let present = std::mem::take(&mut self.present);
        self.forget_all_but(&present);
    }

    fn watched(&mut self, json: &[u8], is_gone: bool) -> Result<(), ApiError> {
        let (id, pod) = Pod::parse(json)?;
        let pod = pod.filter(|_| !is_gone);
        self.live.change(|observed| observed.set_pod(id, pod));
        Ok(())
    }

    /// The state is not recorded: that of this scope is about the Pods that the repository holds.
    fn set_state(&mut self, state: WatchState) {
        // We would never hear of their end, and would keep what they use for ever.
        if state == WatchState::Stopped {
            self.forget_all_but(&HashSet::new());
        }
    }
}
