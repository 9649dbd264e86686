//! Does the scheduler's and the kubelets' part for the pods that the real controller manager makes.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::Method;
use serde_json::{Value, json};

use super::kube::{Kube, path_of};
use super::pod::Pod;
use super::task::Task;
use super::{items, text};

const PAUSE: Duration = Duration::from_millis(100);
const NODE_OF_A_DAEMON: &str = "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms/0/matchFields/0/values/0";

/// Adds nodes that take pods, of which the first is `node-0`.
pub fn add_nodes(admin: &Kube, count: usize) {
    for number in 0..count {
        let metadata =
            json!({"name": format!("node-{number}"), "labels": {"number": number.to_string()}});
        let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata});
        let node = admin.create(&node, "kubelet");
        // A node is born with the taint of not being ready.
        admin.patch(
            &path_of(&node),
            "kubelet",
            json!({"spec": {"taints": null}}),
        );
    }
}

/// Each pod gets a `T`, which is dropped when the pod ends.
pub struct StandIns<T> {
    /// By the pod's UID.
    running: Arc<Mutex<BTreeMap<String, T>>>,
    started: Arc<Mutex<Vec<Value>>>,
    _task: Task,
}

impl<T: Send + 'static> StandIns<T> {
    pub fn start(
        admin: &Kube,
        namespace: &str,
        selector: &str,
        mut start: impl FnMut(Pod) -> T + Send + 'static,
    ) -> Self {
        let running = Arc::<Mutex<BTreeMap<String, T>>>::default();
        let started = Arc::<Mutex<Vec<Value>>>::default();
        let (admin, namespace, selector) =
            (admin.clone(), namespace.to_owned(), selector.to_owned());
        let shared = (running.clone(), started.clone());
        let task = Task::repeat(PAUSE, move || {
            let (running, started) = &shared;
            let pods = admin.list("Pod", &namespace, &selector);
            let (ending, living): (Vec<_>, Vec<_>) = pods.into_iter().partition(is_ending);
            let lives = |known: &String| living.iter().any(|pod| uid(pod) == known);
            running.lock().retain(|known, _| lives(known));
            ending.iter().for_each(|pod| remove(&admin, pod));
            for object in living {
                if started
                    .lock()
                    .iter()
                    .any(|known| uid(known) == uid(&object))
                {
                    continue;
                }
                started.lock().push(object.clone());
                let pod = Pod::existing(&admin, object.clone());
                // The pod may be deleted while it starts.
                if let Ok(process) = catch_unwind(AssertUnwindSafe(|| start(pod))) {
                    running.lock().insert(uid(&object).to_owned(), process);
                }
            }
        });
        Self {
            running,
            started,
            _task: task,
        }
    }

    pub fn for_each(&self, visit: impl FnMut(&T)) {
        self.running.lock().values().for_each(visit);
    }

    /// Every pod that there has been, oldest first.
    pub fn started(&self) -> Vec<Value> {
        self.started.lock().clone()
    }
}

/// Puts the pod on a node of [`add_nodes`]. From then on it ends only when its kubelet says so.
pub fn schedule(pod: &Pod) {
    let node = pod.object.pointer(NODE_OF_A_DAEMON).map_or("node-0", text);
    let binding = json!({
        "metadata": {"name": pod.object["metadata"]["name"]},
        "target": {"kind": "Node", "name": node},
    });
    pod.admin
        .post(&format!("{}/binding", path_of(&pod.object)), &binding);
}

/// Schedules it and makes it ready at an address for documentation, as no endpoint can be on loopback. The flow must
/// not be read, so that nothing connects there.
pub fn run_as_endpoint(mut pod: Pod) {
    static LAST_ADDRESS: AtomicU8 = AtomicU8::new(1);
    schedule(&pod);
    pod.ip = [192, 0, 2, LAST_ADDRESS.fetch_add(1, Ordering::Relaxed)].into();
    pod.mark_running();
}

pub fn ready_endpoints(admin: &Kube, namespace: &str, service: &str) -> usize {
    let slices = admin.get(&format!(
        "/apis/discovery.k8s.io/v1/namespaces/{namespace}/endpointslices?labelSelector=kubernetes.io/service-name={service}"
    ));
    let endpoints = items(&slices["items"])
        .iter()
        .flat_map(|it| items(&it["endpoints"]));
    endpoints
        .filter(|it| it["conditions"]["ready"] == true)
        .count()
}

fn uid(pod: &Value) -> &str {
    text(&pod["metadata"]["uid"])
}

fn is_ending(pod: &Value) -> bool {
    pod["metadata"]["deletionTimestamp"].is_string()
}

/// It may be gone already, and a StatefulSet's next pod may have its name.
fn remove(admin: &Kube, pod: &Value) {
    let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": uid(pod)}});
    admin.send(
        Method::DELETE,
        &path_of(pod),
        "application/json",
        Some(&options),
    );
}
