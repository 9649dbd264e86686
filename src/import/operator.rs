//! The operator's resources in a cluster, as files to commit.

use serde_json::{Value, json};

use super::metadata::{is_empty, users_metadata};
use crate::cluster::api::Api;
use crate::cluster::call::Call;
use crate::cluster::discovery::Discovery;
use crate::cluster::objects::built_in;
use crate::cluster::watch;
use crate::definition::header::{COLLECTOR_KIND, V1ALPHA1, V1BETA1};
use crate::object::kind::split_api_version;
use crate::object::names::{ALLOCATOR_CONTAINER, COLLECTOR_CONTAINER};
use crate::object::{Kind, Resource, UnitId, items, marks, remove, text};
use crate::problem::Problem;

/// What the cluster holds that bears on the operator's resources.
#[derive(Default)]
pub struct Survey {
    /// Collectors, Instrumentations and TargetAllocators.
    pub resources: Vec<Value>,
    pub(super) workloads: Vec<Value>,
    /// HorizontalPodAutoscalers, and KEDA's ScaledObjects.
    pub(super) scalers: Vec<Value>,
}

/// A workload that the operator runs for a collector.
#[derive(Clone, Copy)]
struct Running<'a> {
    name: &'a str,
    image: &'a Value,
}

impl Survey {
    /// The definition to commit. `None` for a resource that the operator has made itself.
    pub fn definition(&self, resource: &Value, warnings: &mut Vec<Problem>) -> Option<Value> {
        let metadata = &resource["metadata"];
        let mut owners = items(&metadata["ownerReferences"]).iter();
        if owners.any(|owner| owner["kind"] == COLLECTOR_KIND) {
            return None;
        }
        let mut spec = Value::Object(resource["spec"].as_object().cloned().unwrap_or_default());
        if resource["kind"] == *Kind::TARGET_ALLOCATOR.name {
            let running = self.running(metadata, "-targetallocator", ALLOCATOR_CONTAINER);
            if let Some(image) = running
                .map(|it| it.image)
                .or(resource["status"].get("image"))
            {
                spec["image"] = image.clone();
            }
        } else if resource["kind"] == COLLECTOR_KIND {
            self.settle_collector(resource, &mut spec, warnings);
        } else {
            drop_empty_claims(&mut spec);
        }
        // `unmanaged` is how the operator is told to let go, and must not carry over.
        remove(&mut spec, "managementState");
        remove(&mut spec, "upgradeStrategy");
        if let Some(fields) = spec.as_object_mut() {
            // An empty selector selects everything.
            fields.retain(|field, value| {
                matches!(&**field, "config" | "prometheusCR") || !is_empty(value)
            });
        }
        Some(json!({
            "apiVersion": resource["apiVersion"],
            "kind": resource["kind"],
            "metadata": users_metadata(metadata),
            "spec": spec,
        }))
    }

    /// Writes into `spec` what only the operator knew, and takes out what others decide.
    fn settle_collector(&self, collector: &Value, spec: &mut Value, warnings: &mut Vec<Problem>) {
        let metadata = &collector["metadata"];
        let unit = UnitId::collector(text(&metadata["namespace"]), text(&metadata["name"]));
        let mut warn = |cause: &str, fix: &str| {
            warnings.push(Problem::warning(cause).fix(fix).of_unit(&unit));
        };
        let workload = self.running(metadata, "-collector", COLLECTOR_CONTAINER);
        let recorded_image = collector["status"].get("image").or(spec.get("image"));
        match workload.map(|running| running.image).or(recorded_image) {
            Some(image) => spec["image"] = image.clone(),
            None => warn("no running image was found", "set `spec.image`"),
        }
        let allocator = self.running(metadata, "-targetallocator", ALLOCATOR_CONTAINER);
        if spec["targetAllocator"]["enabled"] != true {
            remove(spec, "targetAllocator");
        } else if let Some(allocator) = allocator {
            spec["targetAllocator"]["image"] = allocator.image.clone();
        }

        let scalers = self.scalers_of(metadata, workload);
        for scaler in &scalers {
            let aims_at_resource = scaler["spec"]["scaleTargetRef"]["kind"] == COLLECTOR_KIND;
            // The operator's own is taken over and turned, and KEDA's follows its ScaledObject.
            if aims_at_resource && items(&scaler["metadata"]["ownerReferences"]).is_empty() {
                let kind = text(&scaler["kind"]);
                let name = text(&scaler["metadata"]["name"]);
                let cause =
                    format!("{kind} {name} is aimed at the custom resource, which is going away");
                warn(&cause, "aim its scaleTargetRef at the collector's workload");
            }
        }
        let is_scaled = !scalers.is_empty() || !spec["autoscaler"]["maxReplicas"].is_null();
        if is_scaled || spec["mode"] == "daemonset" || spec["mode"] == "sidecar" {
            remove(spec, "replicas");
        }
    }

    /// The workload that runs one part of the collector that has this `metadata`.
    fn running(&self, metadata: &Value, suffix: &str, container: &str) -> Option<Running<'_>> {
        let name = text(&metadata["name"]).replace('.', "-") + suffix;
        let workload = self.workloads.iter().find(|workload| {
            workload["metadata"]["namespace"] == metadata["namespace"]
                && workload["metadata"]["name"] == name
        })?;
        let containers = items(&workload["spec"]["template"]["spec"]["containers"]);
        let container = containers.iter().find(|found| found["name"] == container)?;
        Some(Running {
            name: text(&workload["metadata"]["name"]),
            image: &container["image"],
        })
    }

    /// The autoscalers that are aimed at the collector that has this `metadata`, or at its workload.
    fn scalers_of(&self, metadata: &Value, workload: Option<Running>) -> Vec<&Value> {
        let is_aimed_here = |scaler: &&Value| {
            let target = &scaler["spec"]["scaleTargetRef"];
            if scaler["metadata"]["namespace"] != metadata["namespace"] {
                false
            } else if target["kind"] == COLLECTOR_KIND {
                target["name"] == metadata["name"]
            } else {
                workload.is_some_and(|workload| target["name"] == workload.name)
            }
        };
        self.scalers.iter().filter(is_aimed_here).collect()
    }
}

/// The operator stores an empty claim in each language's section of an Instrumentation.
fn drop_empty_claims(spec: &mut Value) {
    let sections = spec
        .as_object_mut()
        .into_iter()
        .flat_map(|fields| fields.values_mut());
    for section in sections.filter(|it| is_empty(&it["volumeClaimTemplate"])) {
        remove(section, "volumeClaimTemplate");
    }
}

/// `namespaces` is empty for all of them.
pub async fn survey(api: &Api, namespaces: &[String]) -> Result<Survey, Problem> {
    let discovery = Discovery::new(api.clone());
    let Some(resource) = served(&discovery, V1BETA1, COLLECTOR_KIND).await? else {
        let cause = format!("the cluster doesn't serve {COLLECTOR_KIND}");
        return Err(Problem::error(cause).fix("check --context"));
    };
    let mut resources = list(api, &resource, namespaces, "").await?;
    for kind in [Kind::INSTRUMENTATION, Kind::TARGET_ALLOCATOR] {
        if let Some(resource) = served(&discovery, V1ALPHA1, &kind.name).await? {
            resources.extend(list(api, &resource, namespaces, "").await?);
        }
    }

    let mut workloads = Vec::new();
    for kind in ["Deployment", "DaemonSet", "StatefulSet"] {
        let resource = built_in("apps/v1", kind);
        workloads.extend(list(api, resource, namespaces, marks::POD_SELECTOR).await?);
    }

    let autoscaler = built_in("autoscaling/v2", "HorizontalPodAutoscaler");
    let mut scalers = list(api, autoscaler, namespaces, "").await?;
    if let Some(keda) = served(&discovery, "keda.sh/v1alpha1", "ScaledObject").await? {
        scalers.extend(list(api, &keda, namespaces, "").await?);
    }
    Ok(Survey {
        resources,
        workloads,
        scalers,
    })
}

async fn served(
    discovery: &Discovery,
    api_version: &str,
    name: &str,
) -> Result<Option<Resource>, Problem> {
    let kind = Kind::of(api_version, name);
    let (_, version) = split_api_version(api_version);
    let resolved = discovery.resolve_any(&kind, version).await;
    resolved.map_err(|error| error.problem(format!("look up {name}")))
}

async fn list(
    api: &Api,
    resource: &Resource,
    namespaces: &[String],
    selector: &str,
) -> Result<Vec<Value>, Problem> {
    let scopes = match namespaces {
        [] => vec![None],
        listed => listed.iter().map(|name| Some(name.as_str())).collect(),
    };
    let mut found = Vec::new();
    for namespace in scopes {
        let keep = |item: &[u8]| {
            let mut object: Value = serde_json::from_slice(item)?;
            object["apiVersion"] = resource.api_version().into();
            object["kind"] = (*resource.kind.name).into();
            found.push(object);
            Ok(())
        };
        let call = Call::on("list", resource, namespace, None).query("labelSelector", selector);
        if let Err(error) = watch::list(api, &call, keep).await {
            let problem = Problem::error(format!("can't list {}: {error}", resource.plural));
            return Err(problem.fix("use an account that may, or narrow --namespaces"));
        }
    }
    Ok(found)
}
