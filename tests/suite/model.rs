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
    /// Units that left Git in this round, and so may have been deleted.
    left: BTreeSet<&'static str>,
    /// The objects that got a foreign annotation, with their uid.
    marked: BTreeMap<String, Value>,
    counts: BTreeMap<&'static str, usize>,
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
        let (code, object) = self.world.admin.send(
            method,
            &format!("{path}?fieldManager=someone"),
            "application/merge-patch+json",
            patch.as_ref(),
        );
        (code == 200).then_some(object)
    }

    fn step(&mut self) {
        let name = self.rng.choice(NAMES).unwrap();
        let file = format!("{name}.yaml");
        let action = match self.rng.u8(..20) {
            0..=6 => {
                let definition = self.random_definition(name);
                self.world.push(&file, &definition);
                self.good.insert(name, definition);
                "good commits"
            }
            7..=8 if self.good.contains_key(name) => {
                self.world.push_removal(&file);
                self.good.remove(name);
                self.left.insert(name);
                "removals"
            }
            9..=10 if self.good.contains_key(name) => {
                self.world.push(
                    &file,
                    if self.rng.bool() {
                        "spec: [".to_owned()
                    } else {
                        collector(name, json!({"typo": 1})).to_string()
                    },
                );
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

    fn check(&mut self, audit: &mut Audit) {
        let (world, daemon) = (&self.world, self.daemon.as_ref().unwrap());
        self.good
            .iter()
            .for_each(|(name, definition)| world.write(&format!("{name}.yaml"), definition));
        world.commit();
        let want: BTreeMap<_, _> = documents(&world.run(&["render", "."]).expect(0).stdout)
            .into_iter()
            .map(|object| (path_of(&object), object))
            .collect();
        eventually("the cluster equals the last good commit", || {
            let (is_ok, owned) = (daemon.try_sync()["ok"] == true, world.owned());
            let workloads = owned
                .keys()
                .filter(|path| path.starts_with("/apis/apps") && want.contains_key(*path));
            workloads.for_each(|path| world.admin.mark_available(path));
            is_ok
                && owned.keys().eq(want.keys())
                && want
                    .iter()
                    .all(|(path, object)| contains(&owned[path], object))
        });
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
        self.left.clear();
    }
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
    let (steps, seed) = (
        setting("OTELSYNC_MODEL_STEPS", 40),
        setting("OTELSYNC_MODEL_SEED", 1),
    );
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
    world.push("anchor.yaml", manifest("ConfigMap", "anchor", json!({})));
    let (mut audit, daemon, faults) = (
        world.audit(),
        Some(world.start()),
        Arc::new(AtomicUsize::new(0)),
    );
    let (good, left, marked, counts) = Default::default();
    let mut model = Model {
        world,
        daemon,
        rng: Rng::with_seed(seed),
        good,
        left,
        marked,
        counts,
    };
    for _ in 0..steps.div_ceil(STEPS_IN_ROUND) {
        let (rng, faults) = (Mutex::new(model.rng.fork()), faults.clone());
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
    }
    println!(
        "seed {seed}, {steps} steps, {} injected faults: {:?}",
        faults.load(Ordering::Relaxed),
        model.counts
    );
}
