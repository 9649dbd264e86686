//! A workload that runs a collector, as a definition that goes on with that very workload.
//!
//! Each field is taken out of the workload as it is carried over, so what is left at the end is what is not.

use serde_json::{Value, json};

use super::config::{Config, Invocation};
use super::metadata::{is_empty, users_metadata};
use crate::definition::header::{COLLECTOR_KIND, V1BETA1};
use crate::definition::inherited::OUR_LABELS;
use crate::object::{entries, items, marks, remove, text};
use crate::plan::replacement::selects;

/// Each field, and its name in a definition's `spec`.
const OF_WORKLOAD: [(&str, &str); 7] = [
    ("persistentVolumeClaimRetentionPolicy", ""),
    ("podManagementPolicy", ""),
    ("replicas", ""),
    ("revisionHistoryLimit", ""),
    ("serviceName", ""),
    ("strategy", "deploymentUpdateStrategy"),
    ("volumeClaimTemplates", ""),
];
const OF_POD: [(&str, &str); 20] = [
    ("affinity", ""),
    ("containers", "additionalContainers"),
    ("dnsConfig", "podDnsConfig"),
    ("dnsPolicy", ""),
    ("enableServiceLinks", ""),
    ("hostAliases", ""),
    ("hostNetwork", ""),
    ("hostPID", ""),
    ("hostUsers", ""),
    ("imagePullSecrets", ""),
    ("initContainers", ""),
    ("nodeSelector", ""),
    ("priorityClassName", ""),
    ("securityContext", "podSecurityContext"),
    ("serviceAccountName", "serviceAccount"),
    ("shareProcessNamespace", ""),
    ("terminationGracePeriodSeconds", ""),
    ("tolerations", ""),
    ("topologySpreadConstraints", ""),
    ("volumes", ""),
];
const OF_CONTAINER: [&str; 9] = [
    "env",
    "envFrom",
    "image",
    "imagePullPolicy",
    "lifecycle",
    "resizePolicy",
    "resources",
    "securityContext",
    "volumeMounts",
];
const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];

/// What the input holds for one workload.
pub struct Found<'a> {
    pub workload: &'a Value,
    /// The index of the collector among its containers.
    pub container: usize,
    pub config: Config,
    pub services: Vec<&'a Value>,
    pub autoscaler: Option<&'a Value>,
    pub budget: Option<&'a Value>,
}

pub struct Converted {
    pub definition: Value,
    /// The fields that are not carried over.
    pub left: Vec<String>,
}

/// The labels of the workload's pods that ours don't have, or have with another value.
pub fn lost_labels(workload: &Value) -> Vec<&str> {
    let kept = users_metadata(&workload["spec"]["template"]["metadata"]);
    let selector = &workload["spec"]["selector"]["matchLabels"];
    let is_lost = |key: &&str| {
        let is_ours = OUR_LABELS.contains(key) || *key == marks::INSTANCE_LABEL;
        selector[key].is_null() && (is_ours || kept["labels"][key].is_null())
    };
    entries(pod_labels(workload))
        .map(|(key, _)| &**key)
        .filter(is_lost)
        .collect()
}

fn pod_labels(workload: &Value) -> &Value {
    &workload["spec"]["template"]["metadata"]["labels"]
}

/// An empty selector selects no pod for a Service.
pub fn is_selected(workload: &Value, selector: &Value) -> bool {
    !is_empty(selector) && selects(selector, pod_labels(workload))
}

fn carry(from: &mut Value, (field, renamed): (&str, &str), spec: &mut Value) {
    let name = if renamed.is_empty() { field } else { renamed };
    if let Some(value) = remove(from, field).filter(|it| !says_nothing(field, it)) {
        spec[name] = value;
    }
}

/// Whether the field is as it would be if it were left out.
fn says_nothing(field: &str, value: &Value) -> bool {
    let default = match field {
        "hostNetwork" | "hostPID" | "hostIPC" => json!(false),
        "automountServiceAccountToken" => json!(true),
        "restartPolicy" => json!("Always"),
        "schedulerName" => json!("default-scheduler"),
        "progressDeadlineSeconds" => json!(600),
        "terminationMessagePath" | "terminationMessagePolicy" | "serviceAccount" => return true,
        "updateStrategy" => json!({"type": "RollingUpdate"}),
        _ => Value::Null,
    };
    *value == default
        || value.as_array().is_some_and(Vec::is_empty)
        || *value == json!({})
        || value == ""
}

fn name_rest(rest: &Value, place: &str, left: &mut Vec<String>) {
    let telling = entries(rest).filter(|(field, value)| !says_nothing(field, value));
    left.extend(telling.map(|(field, _)| format!("`{field}` of {place}")));
}

pub fn convert(found: Found) -> Converted {
    let mut left = Vec::new();
    let mode = text(&found.workload["kind"]).to_lowercase();
    let mut spec =
        json!({"mode": mode, "observability": {"metrics": {"disablePrometheusAnnotations": true}}});
    let mut outer = found.workload["spec"].clone();
    let mut template = remove(&mut outer, "template").unwrap_or_default();
    let mut pod = template["spec"].take();
    let containers = pod["containers"].as_array_mut();
    let mut container = containers
        .map(|all| all.remove(found.container))
        .unwrap_or_default();
    drop_config_mounts(&found.config, &mut container, &mut pod);
    left.extend(other_probes(&container, &found.config.json));
    carry_container(container, &found.services, &mut spec, &mut left);

    // With these, a definition's default is another than a pod's.
    if pod["dnsPolicy"].is_null() && (pod["hostNetwork"] == true || !is_empty(&pod["dnsConfig"])) {
        pod["dnsPolicy"] = "ClusterFirst".into();
    }
    if mode == "statefulset" && outer["podManagementPolicy"].is_null() {
        outer["podManagementPolicy"] = "OrderedReady".into();
    }
    OF_POD
        .into_iter()
        .for_each(|field| carry(&mut pod, field, &mut spec));
    name_rest(&pod, "the pod", &mut left);
    let metadata = metadata(found.workload, &mut outer, &mut spec);
    OF_WORKLOAD
        .into_iter()
        .for_each(|field| carry(&mut outer, field, &mut spec));
    if mode == "daemonset" {
        carry(
            &mut outer,
            ("updateStrategy", "daemonSetUpdateStrategy"),
            &mut spec,
        );
    }
    name_rest(&outer, "the workload", &mut left);
    let labels = &users_metadata(&found.workload["metadata"])["labels"];
    let is_its_own = |key: &&String| {
        pod_labels(found.workload)[key].is_null() && !key.starts_with("app.kubernetes.io/")
    };
    let own_labels = entries(labels).map(|(key, _)| key).filter(is_its_own);
    left.extend(own_labels.map(|key| format!("the label `{key}` of the workload")));
    let lost = lost_labels(found.workload)
        .into_iter()
        .filter(|key| !key.starts_with("helm.sh/"));
    left.extend(lost.map(|key| format!("the label `{key}` of the pods")));

    if let Some(autoscaler) = found.autoscaler {
        spec["autoscaler"] = scaling(&autoscaler["spec"], &mut left);
        remove(&mut spec, "replicas");
    }
    if let Some(budget) = found.budget {
        spec["podDisruptionBudget"] = budget["spec"].clone();
        remove(&mut spec["podDisruptionBudget"], "selector");
    }
    spec["config"] = found.config.json;
    let definition =
        json!({"apiVersion": V1BETA1, "kind": COLLECTOR_KIND, "metadata": metadata, "spec": spec});
    Converted { definition, left }
}

/// The definition's labels become the pods'. The selector stays in `outer` if it can't be kept.
fn metadata(workload: &Value, outer: &mut Value, spec: &mut Value) -> Value {
    let mut of_pods = users_metadata(&workload["spec"]["template"]["metadata"]);
    carry(&mut of_pods, ("annotations", "podAnnotations"), spec);
    let mut metadata = users_metadata(&workload["metadata"]);
    remove(&mut metadata, "labels");
    if let Some(annotations) = remove(&mut metadata, "annotations") {
        outer["annotations"] = annotations;
    }
    let selector = &workload["spec"]["selector"];
    let labels = || entries(&selector["matchLabels"]);
    let can_be_kept = is_empty(&selector["matchExpressions"])
        && labels().all(|(key, _)| !OUR_LABELS.contains(&&**key));
    if can_be_kept && labels().next().is_some() {
        let pairs: Vec<_> = labels()
            .map(|(key, value)| format!("{key}={}", text(value)))
            .collect();
        metadata["annotations"] = json!({marks::WORKLOAD_NAME: metadata["name"], marks::WORKLOAD_SELECTOR: pairs.join(",")});
        remove(outer, "selector");
        for (key, _) in labels() {
            remove(&mut of_pods["labels"], key);
        }
    }
    carry(&mut of_pods, ("labels", ""), &mut metadata);
    metadata
}

/// The config gets a volume of ours. Theirs stays if the config reads another file from it, or another container does.
fn drop_config_mounts(config: &Config, container: &mut Value, pod: &mut Value) {
    let written = config.json.to_string();
    let is_spent = |mount: &Value| {
        let path = text(&mount["mountPath"]);
        let is_read = written.contains(&format!("{}/", path.trim_end_matches('/')));
        config.mounts.iter().any(|(of_config, _)| of_config == path) && !is_read
    };
    let Some(mounts) = container["volumeMounts"].as_array_mut() else {
        return;
    };
    let dropped: Vec<_> = mounts.extract_if(.., |mount| is_spent(mount)).collect();
    let others = items(&pod["containers"])
        .iter()
        .chain(items(&pod["initContainers"]));
    let still_mounted: Vec<_> = others
        .flat_map(|it| items(&it["volumeMounts"]))
        .chain(&*mounts)
        .map(|it| it["name"].clone())
        .collect();
    if let Some(volumes) = pod["volumes"].as_array_mut() {
        volumes.retain(|it| {
            still_mounted.contains(&it["name"])
                || dropped.iter().all(|mount| mount["name"] != it["name"])
        });
    }
}

fn carry_container(
    mut container: Value,
    services: &[&Value],
    spec: &mut Value,
    left: &mut Vec<String>,
) {
    let invocation = Invocation::of(&container);
    container["command"] = invocation.command.into();
    container["args"] = invocation.flags.into();
    // Their values may be credentials.
    let unplaced = invocation
        .unplaced
        .iter()
        .map(|word| word.split('=').next().unwrap_or_default());
    left.extend(unplaced.map(|word| format!("an argument `{word}`")));
    container["ports"] = items(&container["ports"])
        .iter()
        .map(|it| port(it, services, left))
        .collect();
    for field in OF_CONTAINER.into_iter().chain(["command", "args", "ports"]) {
        carry(&mut container, (field, ""), spec);
    }
    let has_health_check = |probe: &Value| probe.get("exec").is_none();
    for field in PROBES {
        if let Some(probe) = container.get_mut(field).filter(|it| has_health_check(it)) {
            // What it asks follows from the config's `health_check`.
            for way in ["httpGet", "tcpSocket", "grpc"] {
                remove(probe, way);
            }
            carry(&mut container, (field, ""), spec);
        }
    }
    remove(&mut container, "name");
    name_rest(&container, "the container", left);
}

/// Those that ask something else than the config's `health_check`, as ours do.
fn other_probes(container: &Value, config: &Value) -> Vec<String> {
    let mut extensions = entries(&config["extensions"]);
    let health_check = extensions.find(|(id, _)| id.starts_with("health"));
    let asks_it = |asked: &Value| {
        let named = items(&container["ports"])
            .iter()
            .find(|it| it["name"] == *asked);
        let number = named.map_or(asked, |it| &it["containerPort"]).to_string();
        health_check.is_some_and(|(_, settings)| {
            number == "13133" || settings.to_string().contains(&number)
        })
    };
    let is_other = |field: &&str| {
        entries(&container[field]).any(|(_, way)| way.get("port").is_some_and(|it| !asks_it(it)))
    };
    PROBES
        .into_iter()
        .filter(is_other)
        .map(|field| format!("what `{field}` asks"))
        .collect()
}

fn port(of_container: &Value, services: &[&Value], left: &mut Vec<String>) -> Value {
    let mut rest = of_container.clone();
    let mut port = json!({});
    for field in [
        ("name", ""),
        ("containerPort", "port"),
        ("protocol", ""),
        ("hostPort", ""),
    ] {
        carry(&mut rest, field, &mut port);
    }
    name_rest(&rest, &format!("port {}", port["port"]), left);
    let leads_here = |it: &&Value| {
        [&port["port"], &port["name"]].contains(&it.get("targetPort").unwrap_or(&it["port"]))
    };
    let of_service = services
        .iter()
        .flat_map(|it| items(&it["spec"]["ports"]))
        .find(leads_here);
    carry(
        &mut of_service.cloned().unwrap_or_default(),
        ("appProtocol", ""),
        &mut port,
    );
    port
}

fn scaling(written: &Value, left: &mut Vec<String>) -> Value {
    let mut rest = written.clone();
    let mut scaler = json!({});
    for field in [
        "minReplicas",
        "maxReplicas",
        "behavior",
        "targetCPUUtilizationPercentage",
    ] {
        carry(
            &mut rest,
            (field, field.trim_end_matches("Percentage")),
            &mut scaler,
        );
    }
    let mut others = Vec::new();
    for metric in items(&written["metrics"]) {
        let percent = &metric["resource"]["target"]["averageUtilization"];
        match text(&metric["resource"]["name"]) {
            "cpu" if percent.is_number() => scaler["targetCPUUtilization"] = percent.clone(),
            "memory" if percent.is_number() => scaler["targetMemoryUtilization"] = percent.clone(),
            _ => others.push(metric.clone()),
        }
    }
    rest["metrics"] = others.into();
    carry(&mut rest, ("metrics", ""), &mut scaler);
    remove(&mut rest, "scaleTargetRef");
    name_rest(&rest, "the autoscaler", left);
    scaler
}
