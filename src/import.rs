//! The operator's resources in a cluster, as files to commit.

use serde_json::{Value, json};

use crate::cluster::api::{Api, Call, parse};
use crate::cluster::discovery::Discovery;
use crate::cluster::objects::built_in;
use crate::cluster::watch;
use crate::definition::header::{COLLECTOR_KIND, V1BETA1};
use crate::object::names::{ALLOCATOR_CONTAINER, COLLECTOR_CONTAINER};
use crate::object::{Kind, Resource, entries, items, remove, text};
use crate::problem::Problem;

/// What the cluster holds that bears on its collectors.
pub struct Survey {
    pub collectors: Vec<Value>,
    workloads: Vec<Value>,
    scalers: Vec<Value>,
}

/// `namespaces` is empty for all of them.
pub async fn survey(api: &Api, namespaces: &[String]) -> Result<Survey, Problem> {
    let discovery = Discovery::new(api.clone());
    let list = async |resource: &Resource, selector: &str| {
        let scopes: Vec<_> = if namespaces.is_empty() {
            vec![None]
        } else {
            namespaces.iter().map(|name| Some(name.as_str())).collect()
        };
        let mut found = Vec::new();
        for namespace in scopes {
            let keep = |item: &[u8]| {
                let mut object: Value = parse(item)?;
                (object["apiVersion"], object["kind"]) =
                    (resource.api_version().into(), (*resource.kind.name).into());
                found.push(object);
                Ok(())
            };
            let listed = watch::list(
                api,
                &Call::on("list", resource, namespace, None).query("labelSelector", selector),
                keep,
            )
            .await;
            listed.map_err(|error| {
                Problem::error(format!("can't list {}: {error}", resource.plural))
                    .fix("use an account that may, or narrow --namespaces")
            })?;
        }
        Ok::<_, Problem>(found)
    };
    let served = async |api_version: &str, kind: &str| {
        let version = crate::object::kind::split_api_version(api_version).1;
        discovery
            .resolve_any(&Kind::of(api_version, kind), version)
            .await
            .map_err(|error| error.problem(format!("look up {kind}")))
    };
    let absent = || {
        Problem::error(format!("the cluster doesn't serve {COLLECTOR_KIND}")).fix("check --context")
    };
    let collectors = list(
        &served(V1BETA1, COLLECTOR_KIND).await?.ok_or_else(absent)?,
        "",
    )
    .await?;
    let mut workloads = Vec::new();
    for kind in ["Deployment", "DaemonSet", "StatefulSet"] {
        workloads.extend(
            list(
                built_in("apps/v1", kind),
                crate::object::marks::POD_SELECTOR,
            )
            .await?,
        );
    }
    let mut scalers = list(built_in("autoscaling/v2", "HorizontalPodAutoscaler"), "").await?;
    if let Some(keda) = served("keda.sh/v1alpha1", "ScaledObject").await? {
        scalers.extend(list(&keda, "").await?);
    }
    Ok(Survey {
        collectors,
        workloads,
        scalers,
    })
}

fn is_empty(value: &Value) -> bool {
    value.is_null()
        || value == ""
        || value.as_array().is_some_and(Vec::is_empty)
        || (value.is_object() && entries(value).all(|(_, inner)| is_empty(inner)))
}

impl Survey {
    /// The workload that runs a part of `collector`, and its image.
    fn running(
        &self,
        collector: &Value,
        suffix: &str,
        container: &str,
    ) -> Option<(&Value, &Value)> {
        let (metadata, name) = (
            &collector["metadata"],
            format!(
                "{}{suffix}",
                text(&collector["metadata"]["name"]).replace('.', "-")
            ),
        );
        let is_it = |workload: &&Value| {
            workload["metadata"]["namespace"] == metadata["namespace"]
                && workload["metadata"]["name"] == name
        };
        let workload = self.workloads.iter().find(is_it)?;
        Some((
            workload,
            &items(&workload["spec"]["template"]["spec"]["containers"])
                .iter()
                .find(|found| found["name"] == container)?["image"],
        ))
    }

    /// The definition to commit, unless the collector needs the operator.
    pub fn definition(&self, collector: &Value, warnings: &mut Vec<Problem>) -> Option<Value> {
        let (metadata, mut spec) = (&collector["metadata"], collector["spec"].clone());
        let unit = format!(
            "{}/{}",
            text(&metadata["namespace"]),
            text(&metadata["name"])
        );
        let mut warn = |cause: String, fix: &str| {
            warnings.push(Problem::warning(cause).fix(fix).of_unit(&unit))
        };
        if spec["mode"] == "sidecar" || !spec.is_object() {
            warn(
                "a sidecar needs the OpenTelemetry Operator, so it is left out".to_owned(),
                "keep the operator for it",
            );
            return None;
        }
        let running = self.running(collector, "-collector", COLLECTOR_CONTAINER);
        match running
            .map(|(_, image)| image)
            .or(collector["status"].get("image"))
            .or(collector["spec"].get("image"))
        {
            Some(image) => spec["image"] = image.clone(),
            None => warn("no running image was found".to_owned(), "set `spec.image`"),
        }
        if spec["targetAllocator"]["enabled"] != true {
            remove(&mut spec, "targetAllocator");
        } else if let Some((_, image)) =
            self.running(collector, "-targetallocator", ALLOCATOR_CONTAINER)
        {
            spec["targetAllocator"]["image"] = image.clone();
        }
        let mut is_scaled =
            !spec["autoscaler"]["maxReplicas"].is_null() || spec["mode"] == "daemonset";
        for scaler in self
            .scalers
            .iter()
            .filter(|scaler| scaler["metadata"]["namespace"] == metadata["namespace"])
        {
            let target = &scaler["spec"]["scaleTargetRef"];
            let aims_at_resource =
                target["kind"] == COLLECTOR_KIND && target["name"] == metadata["name"];
            is_scaled |= aims_at_resource
                || running.is_some_and(|(workload, _)| {
                    target["name"] == workload["metadata"]["name"]
                        && target["kind"] != COLLECTOR_KIND
                });
            // The operator's own is taken over and turned, and KEDA's follows its ScaledObject.
            if aims_at_resource && items(&scaler["metadata"]["ownerReferences"]).is_empty() {
                let cause = format!(
                    "{} {} is aimed at the custom resource, which is going away",
                    text(&scaler["kind"]),
                    text(&scaler["metadata"]["name"])
                );
                warn(cause, "aim its scaleTargetRef at the collector's workload");
            }
        }
        // `unmanaged` is how the operator is told to let go, and must not carry over.
        for field in ["managementState", "upgradeStrategy"]
            .into_iter()
            .chain(is_scaled.then_some("replicas"))
        {
            remove(&mut spec, field);
        }
        if let Some(fields) = spec.as_object_mut() {
            fields.retain(|field, value| field == "config" || !is_empty(value));
        }
        let mut kept = json!({"name": metadata["name"], "namespace": metadata["namespace"]});
        for (section, (key, value)) in ["labels", "annotations"]
            .iter()
            .flat_map(|section| entries(&metadata[section]).map(move |entry| (section, entry)))
        {
            if !crate::render::is_tracking(key)
                && !key.ends_with("/last-applied-configuration")
                && key != "app.kubernetes.io/managed-by"
            {
                kept[section][key] = value.clone();
            }
        }
        Some(
            json!({"apiVersion": collector["apiVersion"], "kind": COLLECTOR_KIND, "metadata": kept, "spec": spec}),
        )
    }
}
