//! Random commits, foreign edits, deletions, crashes and faults, checked against a model.
//!
//! `OTELSYNC_MODEL_STEPS` and `OTELSYNC_MODEL_SEED` ask for a longer or another run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use reqwest::Method;

use crate::harness::audit::Audit;
use crate::harness::daemon::Daemon;
use crate::harness::kube::path_of;
use crate::prelude::*;

const NAMES: [&str; 6] = ["ua", "ub", "uc", "ud", "ue", "uf"];
const STEPS_IN_ROUND: u64 = 20;

struct Model {
    world: World<'static>,
    daemon: Option<Daemon>,
    rng: Rng,
    /// Each unit's last good definition.
    good: BTreeMap<&'static str, Value>,
    /// Units whose file is broken now.
    broken: BTreeSet<&'static str>,
    /// Units that a check found in their last good form. Any other may have been broken before it was applied.
    verified: BTreeMap<&'static str, Verified>,
    /// Units that left Git and were not yet found to be gone, and so may be deleted.
    left: BTreeSet<&'static str>,
    /// The objects that got a foreign annotation, with their uid.
    marked: BTreeMap<String, Value>,
    counts: BTreeMap<&'static str, usize>,
}

/// What has happened to a unit since it was found in its last good form.
#[derive(Default)]
struct Verified {
    /// The daemon was killed, so the cluster may be all that tells that form.
    restarted: bool,
    /// The paths of the objects that others edited or deleted.
    meddled: BTreeSet<String>,
}

/// The unit whose name is part of an object's name or path.
fn unit_of(object: &str) -> Option<&'static str> {
    let name = object.rsplit('/').next()?;
    NAMES.into_iter().find(|unit| name.contains(unit))
}

impl Model {
    fn random_definition(&mut self, name: &str) -> Value {
        let spec = json!({
            "mode": self.rng.choice(["deployment", "daemonset"]), "configVersions": 0, "replicas": self.rng.u8(1..4),
            "config": {"exporters": {"debug": {"n": self.rng.u8(..3)}}},
        });
        collector(
            name,
            if self.rng.bool() {
                merged(spec, scraping(if self.rng.bool() { &[] } else { &["$NS"] }))
            } else {
                spec
            },
        )
    }

    /// A request of another user's, which may well find its object gone.
    fn meddle(&mut self, method: Method, patch: Option<Value>) -> Option<Value> {
        let owned = self.world.owned();
        let path = self.rng.choice(owned.keys())?;
        if let Some(verified) = unit_of(path).and_then(|unit| self.verified.get_mut(unit)) {
            verified.meddled.insert(path.clone());
        }
        let (code, object) = self.world.admin.send(
            method,
            &format!("{path}?fieldManager=someone"),
            "application/merge-patch+json",
            patch.as_ref(),
        );
        (code == 200).then_some(object)
    }

    fn push_broken(&mut self, name: &'static str) {
        let content = if self.rng.bool() {
            "spec: [".to_owned()
        } else {
            collector(name, json!({"typo": 1})).to_string()
        };
        self.world.push(&format!("{name}.yaml"), content);
        self.broken.insert(name);
    }

    fn step(&mut self) {
        let name = self.rng.choice(NAMES).unwrap();
        let file = format!("{name}.yaml");
        let action = match self.rng.u8(..20) {
            0..=6 => {
                let definition = self.random_definition(name);
                self.world.push(&file, &definition);
                self.good.insert(name, definition);
                self.broken.remove(name);
                self.verified.remove(name);
                "good commits"
            }
            7..=8 if self.good.contains_key(name) => {
                self.world.push_removal(&file);
                self.good.remove(name);
                self.broken.remove(name);
                self.verified.remove(name);
                self.left.insert(name);
                "removals"
            }
            9..=10 if self.good.contains_key(name) => {
                self.push_broken(name);
                "broken commits"
            }
            11..=13 => {
                self.meddle(
                    Method::PATCH,
                    Some(json!({"metadata": {"labels": {"app.kubernetes.io/part-of": "drift"}}})),
                );
                "foreign edits"
            }
            14..=15 => {
                self.meddle(Method::DELETE, None);
                "foreign deletions"
            }
            16 => {
                drop(self.daemon.take());
                self.daemon = Some(self.world.start());
                for verified in self.verified.values_mut() {
                    verified.restarted = true;
                }
                "kills"
            }
            _ => {
                let object = self.meddle(
                    Method::PATCH,
                    Some(json!({"metadata": {"annotations": {"theirs": "kept"}}})),
                );
                self.marked.extend(
                    object.map(|object| (path_of(&object), object["metadata"]["uid"].clone())),
                );
                "foreign annotations"
            }
        };
        *self.counts.entry(action).or_default() += 1;
        // Most steps land on a daemon that is in the middle of something.
        if self.rng.u8(..4) == 0 {
            self.daemon.as_ref().unwrap().try_sync();
        }
    }

    /// What the last good definitions render to, by path. The repository is left as it is.
    fn last_good_objects(&self) -> BTreeMap<String, Value> {
        let definitions: Vec<_> = self.good.values().cloned().chain([anchor()]).collect();
        let list = json!({"apiVersion": "v1", "kind": "List", "items": definitions});
        let content = list.to_string().replace("$NS", &self.world.ns);
        let file = self.world.folder.write("good/all.yaml", content);
        let folder = file.parent().unwrap().to_str().unwrap();
        let rendered = self.world.run(&["render", folder]).expect(0);
        documents(&rendered.stdout)
            .into_iter()
            .map(|object| (path_of(&object), object))
            .collect()
    }

    /// Whether the object at `path` must be just as the last good definitions have it.
    fn is_determined(&self, path: &str) -> bool {
        let Some(unit) = unit_of(path) else {
            return true;
        };
        if !self.good.contains_key(unit) {
            return !self.may_delay_pruning();
        }
        if !self.broken.contains(unit) {
            return true;
        }
        self.verified
            .get(unit)
            .is_some_and(|verified| !(verified.restarted && verified.meddled.contains(path)))
    }

    /// A broken file may hold a unit that seems to have left, or that unit's successor, unless its past is known.
    fn may_delay_pruning(&self) -> bool {
        self.broken.iter().any(|unit| {
            self.verified
                .get(unit)
                .is_none_or(|verified| verified.restarted)
        })
    }

    /// The first way in which the cluster differs from what it must be.
    fn difference(
        &self,
        want: &BTreeMap<String, Value>,
        owned: &BTreeMap<String, Value>,
    ) -> Option<String> {
        for path in want.keys().chain(owned.keys()) {
            let fault = match (want.get(path), owned.get(path)) {
                _ if !self.is_determined(path) => continue,
                (Some(want), Some(live)) if contains(live, want) => continue,
                (Some(_), Some(_)) => "differs",
                (Some(_), None) => "is missing",
                (None, _) => "is left over",
            };
            return Some(format!("{path} {fault}"));
        }
        None
    }

    /// Plays the workloads' controllers until the cluster is as it must be.
    fn await_last_good_forms(&self) {
        let daemon = self.daemon.as_ref().unwrap();
        let want = self.last_good_objects();
        let mut reported = None;
        eventually("every unit is in its last good form", || {
            let report = daemon.try_sync();
            let owned = self.world.owned();
            for path in owned.keys() {
                if path.starts_with("/apis/apps") && want.contains_key(path) {
                    self.world.admin.mark_available(path);
                }
            }
            let difference = self.difference(&want, &owned);
            if let Some(difference) = difference.as_ref().filter(|_| difference != reported) {
                eprintln!("{difference}, with {:?} broken", self.broken);
            }
            reported = difference;
            reported.is_none() && report["ok"] == self.broken.is_empty()
        });
    }

    /// Chance seldom leaves a broken unit both damaged and known to the daemon, so each round ends with one.
    fn break_and_damage_a_unit(&mut self) {
        let whole: Vec<_> = self
            .good
            .keys()
            .copied()
            .filter(|unit| !self.broken.contains(unit))
            .collect();
        let Some(unit) = self.rng.choice(whole) else {
            return;
        };
        self.push_broken(unit);
        self.daemon.as_ref().unwrap().failing_sync();
        let mut paths: Vec<_> = self.world.owned().into_keys().collect();
        paths.retain(|path| unit_of(path) == Some(unit));
        self.world.admin.delete(&self.rng.choice(paths).unwrap());
    }

    fn check(&mut self, audit: &mut Audit) {
        self.await_last_good_forms();
        for unit in self.good.keys() {
            if !self.broken.contains(unit) {
                self.verified.insert(unit, Verified::default());
            }
        }
        let world = &self.world;
        for (path, uid) in &self.marked {
            let metadata = &world.admin.get(path)["metadata"];
            assert!(
                metadata["uid"] != *uid || metadata["annotations"]["theirs"] == "kept",
                "{path} lost a foreign field"
            );
        }
        assert!(world.has("ConfigMap", "foreign"));
        // Every form of a unit has these two, so only its leaving Git may delete them.
        for request in audit
            .take()
            .iter()
            .filter(|request| request.verb == "delete" && request.code < 300)
        {
            *self.counts.entry("deletes by the daemon").or_default() += 1;
            let is_core =
                request.resource == "serviceaccounts" || request.name.ends_with("-monitoring");
            assert!(
                !is_core || self.left.iter().any(|name| request.name.starts_with(name)),
                "{request:?}"
            );
        }
        let lingering: BTreeSet<_> = world
            .owned()
            .keys()
            .filter_map(|path| unit_of(path))
            .collect();
        self.left
            .retain(|unit| lingering.contains(unit) && !self.good.contains_key(unit));
    }
}

fn anchor() -> Value {
    manifest("ConfigMap", "anchor", json!({}))
}

/// Whether `live` holds all of `want`.
fn contains(live: &Value, want: &Value) -> bool {
    match want {
        Value::Object(fields) => fields
            .iter()
            .all(|(key, value)| contains(&live[key], value)),
        Value::Array(list) => {
            list.len() == items(live).len()
                && list
                    .iter()
                    .zip(items(live))
                    .all(|(want, live)| contains(live, want))
        }
        _ => live == want,
    }
}

#[test]
fn the_cluster_always_comes_back_to_the_last_good_commit() {
    let setting =
        |name, default| std::env::var(name).map_or(default, |value: String| value.parse().unwrap());
    let steps = setting("OTELSYNC_MODEL_STEPS", 40);
    let seed = setting("OTELSYNC_MODEL_SEED", 1);
    let mut world = World::new();
    let proxy = world
        .set("lease-duration", "3s")
        .set("interval", "50ms")
        .set("hold-units", 99)
        .proxy();
    world.put(&manifest(
        "ConfigMap",
        "foreign",
        json!({"metadata": {"labels": {"theirs": "yes"}}}),
    ));
    world.push("anchor.yaml", anchor());
    let mut audit = world.audit();
    let faults = Arc::new(AtomicUsize::new(0));
    let mut model = Model {
        daemon: Some(world.start()),
        world,
        rng: Rng::with_seed(seed),
        good: BTreeMap::new(),
        broken: BTreeSet::new(),
        verified: BTreeMap::new(),
        left: BTreeSet::new(),
        marked: BTreeMap::new(),
        counts: BTreeMap::new(),
    };
    for _ in 0..steps.div_ceil(STEPS_IN_ROUND) {
        let rng = Mutex::new(model.rng.fork());
        let faults = faults.clone();
        proxy.set(move |_| {
            let all = [
                Fault::Refuse(429),
                Fault::Refuse(500),
                Fault::Refuse(500),
                Fault::DropRequest,
                Fault::DropAnswer,
                Fault::DropAnswer,
            ];
            let fault = all.into_iter().nth(rng.lock().unwrap().usize(..60));
            fault
                .inspect(|_| _ = faults.fetch_add(1, Ordering::Relaxed))
                .unwrap_or(Fault::None)
        });
        for step in 0..STEPS_IN_ROUND {
            model.step();
            if step == STEPS_IN_ROUND / 2 {
                proxy.cut_watches();
            }
        }
        proxy.heal();
        model.check(&mut audit);
        model.break_and_damage_a_unit();
        model.check(&mut audit);
    }
    println!(
        "seed {seed}, {steps} steps, {} injected faults: {:?}",
        faults.load(Ordering::Relaxed),
        model.counts
    );
}
