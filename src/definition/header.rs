//! What every document has: `apiVersion`, `kind` and `metadata`.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::node::Node;
use super::spec::Labels;
use super::typed;
use crate::object::kind::{self, split_api_version};
use crate::object::{Kind, marks, names};
use crate::problem::{Problem, closest};

pub const OPERATOR_GROUP: &str = "opentelemetry.io";
pub const COLLECTOR_KIND: &str = "OpenTelemetryCollector";
pub const V1BETA1: &str = "opentelemetry.io/v1beta1";
pub const V1ALPHA1: &str = "opentelemetry.io/v1alpha1";
const OPERATOR_ONLY: [&str; 4] = [
    "Instrumentation",
    "OpAMPBridge",
    "TargetAllocator",
    "ClusterObservability",
];

/// Metadata that the API server or a client wrote, as found in the output of `kubectl get -o yaml`.
const SERVER_FIELDS: [&str; 9] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];
const RECORDED_ANNOTATIONS: [&str; 5] = [
    "kubectl.kubernetes.io/last-applied-configuration",
    "deployment.kubernetes.io/revision",
    marks::HASH,
    marks::UNIT,
    marks::SUSPEND,
];

pub enum Class {
    Collector,
    /// Meant as a collector, but with a wrong `apiVersion` or `kind`.
    MistypedCollector(Problem),
    NeedsOperator,
    Manifest(Kind),
}

pub fn classify(document: &Node) -> Result<Class, Problem> {
    let field = |name: &str| {
        let missing = || {
            Problem::error(format!("`{name}` is missing"))
                .fix("add it")
                .at(document.locate(&[name]))
        };
        document
            .get(name)
            .text()
            .filter(|text| !text.is_empty())
            .ok_or_else(missing)
    };
    let (api_version, name) = (field("apiVersion")?, field("kind")?);
    let wrong = |field: &str, written: &str, meant: &str| {
        Problem::error(format!("unknown {field} `{written}`"))
            .fix(format!("did you mean `{meant}`?"))
            .at(document.locate(&[field]))
    };
    let (group, version) = split_api_version(api_version);

    if name == COLLECTOR_KIND && [V1BETA1, V1ALPHA1].contains(&api_version) {
        return Ok(Class::Collector);
    } else if name == COLLECTOR_KIND {
        let meant = closest(api_version, [V1BETA1, V1ALPHA1]).unwrap_or(V1BETA1);
        return Ok(Class::MistypedCollector(wrong(
            "apiVersion",
            api_version,
            meant,
        )));
    } else if group == OPERATOR_GROUP && OPERATOR_ONLY.contains(&name) {
        return Ok(Class::NeedsOperator);
    } else if group == OPERATOR_GROUP || closest(name, [COLLECTOR_KIND]).is_some() {
        let meant = closest(name, OPERATOR_ONLY).unwrap_or(COLLECTOR_KIND);
        return Ok(Class::MistypedCollector(wrong("kind", name, meant)));
    }

    let kind = Kind::of(api_version, name);
    if kind.known().is_none() {
        // Only Kubernetes' own groups have no dot, so there a near miss can't be someone's custom kind.
        let near = |known: &&kind::Resource| {
            !group.contains('.') || closest(group, [&*known.kind.group]).is_some()
        };
        if let Some(known) = kind::known()
            .filter(near)
            .find(|known| known.kind.name == name)
        {
            return Err(wrong("apiVersion", api_version, &known.api_version()));
        }
        let siblings = kind::BUILT_IN
            .iter()
            .filter(|known| known.kind.group == group);
        if let Some(meant) = closest(name, siblings.map(|known| &*known.kind.name)) {
            return Err(wrong("kind", name, meant));
        }
    }
    if !names::is_dns_label(version) || !(group.is_empty() || names::is_subdomain(group)) {
        return Err(wrong("apiVersion", api_version, "GROUP/VERSION"));
    }
    if !name.starts_with(|first: char| first.is_ascii_uppercase())
        || !names::is_dns_label(&name.to_lowercase())
    {
        let problem =
            Problem::error(format!("`{name}` is not a kind")).at(document.locate(&["kind"]));
        return Err(problem.fix("write it as the cluster does, starting with a capital"));
    }
    Ok(Class::Manifest(kind))
}

pub fn drop_server_fields(document: &mut Node) {
    document.take("status");
    let is_exported_service = document.get("kind").text() == Some("Service")
        && !document.dig(&["metadata", "uid"]).is_null();
    if let Some(spec) = document
        .get_mut("spec")
        .filter(|spec| is_exported_service && spec.get("clusterIP").text() != Some("None"))
    {
        spec.take("clusterIP");
        spec.take("clusterIPs");
    }
    let Some(metadata) = document.get_mut("metadata") else {
        return;
    };
    for field in SERVER_FIELDS {
        metadata.take(field);
    }
    if let Some(annotations) = metadata.get_mut("annotations") {
        for annotation in RECORDED_ANNOTATIONS {
            annotations.take(annotation);
        }
    }
}

pub fn name(document: &Node, is_valid: fn(&str) -> bool) -> Result<&str, Problem> {
    let at = document.locate(&["metadata", "name"]);
    match document.dig(&["metadata", "name"]).text() {
        Some(name) if is_valid(name) => Ok(name),
        Some(name) => Err(invalid_name("name", name).at(at)),
        None => Err(Problem::error("`metadata.name` is missing or is not text")
            .fix("add a name")
            .at(at)),
    }
}

/// The namespace as written, or else the default one.
pub fn namespace<'a>(
    document: &'a Node,
    default: Option<&'a str>,
) -> Result<Option<&'a str>, Problem> {
    let written = document.dig(&["metadata", "namespace"]);
    match written.text() {
        Some(namespace) if names::is_dns_label(namespace) => Ok(Some(namespace)),
        Some("") => Ok(default),
        None if written.is_null() => Ok(default),
        Some(namespace) => Err(invalid_name("namespace", namespace).at(written.at)),
        None => Err(Problem::error("`metadata.namespace` must be text")
            .fix("put the value in quotes")
            .at(written.at)),
    }
}

pub fn missing_namespace(document: &Node) -> Problem {
    Problem::error("`metadata.namespace` is missing")
        .fix("add it, or pass --default-namespace")
        .at(document.locate(&["metadata"]))
}

pub fn invalid_name(what: &str, name: &str) -> Problem {
    Problem::error(format!("`{name}` is not a valid {what}"))
        .fix("use lower-case letters, digits and `-`, starting and ending with a letter or digit")
}

/// The labels and annotations, checked as the API server would check them.
pub fn labels_and_annotations(document: &Node, problems: &mut Vec<Problem>) -> (Labels, Labels) {
    let metadata = document.get("metadata");
    let typed = typed::read::<ObjectMeta>(metadata, "metadata", problems).unwrap_or_default();
    problems.extend(check_labels(metadata.get("labels")));
    problems.extend(check_keys(metadata.get("annotations")));
    for switch in [marks::PRUNE, marks::DERIVE_RBAC] {
        let node = metadata.dig(&["annotations", switch]);
        if node
            .text()
            .is_some_and(|value| !matches!(value, "true" | "false"))
        {
            let problem = Problem::error(format!(
                "the annotation `{switch}` has a value that it can't take"
            ));
            problems.push(problem.fix(r#"write "true" or "false""#).at(node.at));
        }
    }
    (
        typed.labels.unwrap_or_default(),
        typed.annotations.unwrap_or_default(),
    )
}

const LABEL_FORM: &str =
    "use at most 63 letters, digits, `-`, `_` and `.`, starting and ending with a letter or digit";

pub fn check_keys(map: &Node) -> impl Iterator<Item = Problem> {
    map.entries()
        .filter(|(key, _)| !names::is_qualified(&key.to_lowercase()))
        .map(|(key, node)| {
            Problem::error(format!(
                "`{key}` is not a valid key for a label or an annotation"
            ))
            .fix(LABEL_FORM)
            .at(node.at)
        })
}

pub fn check_labels(map: &Node) -> impl Iterator<Item = Problem> {
    let invalid = map.entries().filter(|(_, node)| {
        node.text()
            .is_some_and(|value| !names::is_label_value(value))
    });
    check_keys(map).chain(invalid.map(|(key, node)| {
        Problem::error(format!("the label `{key}` has an invalid value"))
            .fix(LABEL_FORM)
            .at(node.at)
    }))
}
