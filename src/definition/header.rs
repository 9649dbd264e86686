//! What every document has: `apiVersion`, `kind` and `metadata`.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::guard;
use super::node::{Data, Node};
use super::spec::Labels;
use super::typed;
use crate::object::kind::{self, OPERATOR_GROUP, OWN_GROUP, split_api_version};
use crate::object::{Kind, marks, names};
use crate::problem::{Problem, closest};

pub const COLLECTOR_KIND: &str = "OpenTelemetryCollector";
pub const LAYER_KIND: &str = "Layer";
pub const LAYER_VERSION: &str = "otelsync/v1";
pub const V1BETA1: &str = "opentelemetry.io/v1beta1";
pub const V1ALPHA1: &str = "opentelemetry.io/v1alpha1";
const OTHER_KINDS: [&str; 4] = [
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
    Instrumentation,
    TargetAllocator,
    /// With the mistake in its `apiVersion` or its `kind`, if it has one.
    Layer(Option<Problem>),
    /// One of the operator's other kinds, which can't be used as it is written.
    Refused(Kind, Problem),
    Manifest(Kind),
}

pub fn classify(document: &Node) -> Result<Class, Problem> {
    let api_version = required_text(document, "apiVersion")?;
    let name = required_text(document, "kind")?;
    let (group, _) = split_api_version(api_version);

    let is_near_ours =
        group == OPERATOR_GROUP || !group.contains('.') || group.starts_with(OWN_GROUP);
    if group == OWN_GROUP || (name == LAYER_KIND && is_near_ours) {
        let mut fields = [("apiVersion", LAYER_VERSION), ("kind", LAYER_KIND)].into_iter();
        let wrong = fields.find(|(field, meant)| document.get(field).text() != Some(meant));
        return Ok(Class::Layer(
            wrong.map(|(field, meant)| typo(document, field, meant)),
        ));
    }
    if name == COLLECTOR_KIND {
        if [V1BETA1, V1ALPHA1].contains(&api_version) {
            return Ok(Class::Collector);
        }
        let meant = closest(api_version, [V1BETA1, V1ALPHA1]).unwrap_or(V1BETA1);
        return Ok(Class::MistypedCollector(typo(
            document,
            "apiVersion",
            meant,
        )));
    }
    if group == OPERATOR_GROUP && OTHER_KINDS.contains(&name) {
        return Ok(other_kind(document, api_version, name));
    }
    if group == OPERATOR_GROUP || closest(name, [COLLECTOR_KIND]).is_some() {
        let meant = closest(name, OTHER_KINDS).unwrap_or(COLLECTOR_KIND);
        return Ok(Class::MistypedCollector(typo(document, "kind", meant)));
    }
    manifest_kind(document, api_version, name).map(Class::Manifest)
}

fn other_kind(document: &Node, api_version: &str, name: &str) -> Class {
    let kind = Kind::of(api_version, name);
    let refusal = |cause: String| {
        let fix = "apply it with the operator, and name its file in .otelsyncignore";
        Problem::error(cause)
            .fix(fix)
            .at(document.locate(&["kind"]))
    };
    let problem = match name {
        "OpAMPBridge" => refusal(format!(
            "{name} lets a server change configs, which here only Git does"
        )),
        "ClusterObservability" => refusal(format!("{name} needs the OpenTelemetry Operator")),
        _ if api_version != V1ALPHA1 => typo(document, "apiVersion", V1ALPHA1),
        _ if kind == Kind::INSTRUMENTATION => return Class::Instrumentation,
        _ => return Class::TargetAllocator,
    };
    Class::Refused(kind, problem)
}

fn required_text<'a>(document: &'a Node, field: &str) -> Result<&'a str, Problem> {
    match document.get(field).text() {
        Some(text) if !text.is_empty() => Ok(text),
        _ => {
            let problem = Problem::error(format!("`{field}` is missing")).fix("add it");
            Err(problem.at(document.locate(&[field])))
        }
    }
}

fn typo(document: &Node, field: &str, meant: &str) -> Problem {
    let written = document.get(field).text().unwrap_or_default();
    Problem::error(format!("unknown {field} `{written}`"))
        .fix(format!("did you mean `{meant}`?"))
        .at(document.locate(&[field]))
}

/// The kind of a plain manifest, unless it is malformed or is a near miss of a well-known one.
fn manifest_kind(document: &Node, api_version: &str, name: &str) -> Result<Kind, Problem> {
    let (group, version) = split_api_version(api_version);
    let kind = Kind::of(api_version, name);
    if kind.known().is_none() {
        for known in kind::known().filter(|known| known.kind.name == name) {
            // Only Kubernetes' own groups have no dot, so there a near miss can't be someone's custom kind.
            if !group.contains('.') || closest(group, [&*known.kind.group]).is_some() {
                return Err(typo(document, "apiVersion", &known.api_version()));
            }
        }
        let siblings = kind::BUILT_IN
            .iter()
            .filter(|known| known.kind.group == group);
        if let Some(meant) = closest(name, siblings.map(|known| &*known.kind.name)) {
            return Err(typo(document, "kind", meant));
        }
    }
    let is_valid_group = group.is_empty() || names::is_subdomain(group);
    if !is_valid_group || !names::is_dns_label(version) {
        return Err(typo(document, "apiVersion", "GROUP/VERSION"));
    }
    let is_capitalised = name.starts_with(|first: char| first.is_ascii_uppercase());
    if !is_capitalised || !names::is_dns_label(&name.to_lowercase()) {
        let problem =
            Problem::error(format!("`{name}` is not a kind")).at(document.locate(&["kind"]));
        return Err(problem.fix("write it as the cluster does, starting with a capital"));
    }
    Ok(kind)
}

pub fn drop_server_fields(document: &mut Node) {
    document.take("status");
    let is_exported_service = document.get("kind").text() == Some("Service")
        && !document.dig(&["metadata", "uid"]).is_null();
    if is_exported_service
        && let Some(spec) = document.get_mut("spec")
        && spec.get("clusterIP").text() != Some("None")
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

/// For an annotation that says how to read the document, and nothing about its objects.
pub fn take_annotation(document: &mut Node, key: &str) -> Option<Node> {
    let annotations = document.get_mut("metadata")?.get_mut("annotations")?;
    let annotation = annotations.take(key)?;
    if annotations.entries().next().is_none() {
        annotations.data = Data::Null;
    }
    Some(annotation)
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
    check_labels(metadata.get("labels"), problems);
    check_keys(metadata.get("annotations"), problems);
    for switch in [marks::PRUNE, marks::DERIVE_RBAC] {
        let node = metadata.dig(&["annotations", switch]);
        if !matches!(node.text(), None | Some("true" | "false")) {
            let cause = format!("the annotation `{switch}` has a value that it can't take");
            let problem = Problem::error(cause);
            problems.push(problem.fix(r#"write "true" or "false""#).at(node.at));
        }
    }
    guard::check(metadata, problems);
    (
        typed.labels.unwrap_or_default(),
        typed.annotations.unwrap_or_default(),
    )
}

const LABEL_FORM: &str =
    "use at most 63 letters, digits, `-`, `_` and `.`, starting and ending with a letter or digit";

pub fn check_keys(map: &Node, problems: &mut Vec<Problem>) {
    for (key, node) in map.entries() {
        if !names::is_qualified(&key.to_lowercase()) {
            let cause = format!("`{key}` is not a valid key for a label or an annotation");
            problems.push(Problem::error(cause).fix(LABEL_FORM).at(node.at));
        }
    }
}

pub fn check_labels(map: &Node, problems: &mut Vec<Problem>) {
    check_keys(map, problems);
    for (key, node) in map.entries() {
        if !node.text().is_none_or(names::is_label_value) {
            let cause = format!("the label `{key}` has an invalid value");
            problems.push(Problem::error(cause).fix(LABEL_FORM).at(node.at));
        }
    }
}
