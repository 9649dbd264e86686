//! Rendered manifests, as `helm template` and `helm get manifest` print them, to the files of a repository.

use std::collections::BTreeSet;

use serde_json::Value;

use super::metadata::users_metadata;
use super::operator::Survey;
use super::workload::{self, Found, is_selected};
use super::{config, rights};
use crate::compile::{Compiler, Settings, Unit};
use crate::definition::header::{self, COLLECTOR_KIND};
use crate::definition::unlist;
use crate::definition::yaml::{self, Dialect};
use crate::model::snapshot::{File, Snapshot};
use crate::object::{Kind, Object, ObjectId, items, names, pod_spec, remove, text};
use crate::problem::Problem;

/// Stands in for the namespace of manifests that name none, while they are looked at.
const UNNAMED: &str = "default";

#[derive(Default)]
pub struct Imported {
    /// The definitions, and the plain manifests that they can't do without.
    pub documents: Vec<Value>,
    /// For each collector that has any, the rights that it was granted and doesn't need.
    pub unneeded_rights: Vec<(String, Vec<String>)>,
    /// What the definitions' own objects take the place of.
    pub replaced: Vec<String>,
    pub problems: Vec<Problem>,
}

impl Imported {
    /// What `--adopt` must allow for the documents to take their objects over.
    pub fn adopted(&self) -> BTreeSet<String> {
        let path = |it: &Value| format!("{}/{}", namespace_of(it), text(&it["metadata"]["name"]));
        self.documents.iter().map(path).collect()
    }
}

struct Importer<'a> {
    manifests: &'a [Value],
    /// Those that are carried over, replaced, or complained of.
    settled: Vec<&'a Value>,
    result: Imported,
}

fn kind_of(manifest: &Value) -> Kind {
    Kind::of(text(&manifest["apiVersion"]), text(&manifest["kind"]))
}

fn namespace_of(manifest: &Value) -> String {
    manifest["metadata"]["namespace"]
        .as_str()
        .unwrap_or(UNNAMED)
        .to_owned()
}

fn title(manifest: &Value) -> String {
    format!(
        "{} {}",
        text(&manifest["kind"]),
        text(&manifest["metadata"]["name"])
    )
}

fn is_hook(manifest: &Value) -> bool {
    !manifest["metadata"]["annotations"]["helm.sh/hook"].is_null()
}

pub fn from_manifests(bytes: &[u8], default_namespace: Option<&str>) -> Result<Imported, Problem> {
    let manifests = read(bytes, default_namespace)?;
    let mut importer = Importer {
        manifests: &manifests,
        settled: Vec::new(),
        result: Imported::default(),
    };
    for manifest in &manifests {
        let kind = kind_of(manifest);
        if [
            Kind::COLLECTOR,
            Kind::INSTRUMENTATION,
            Kind::TARGET_ALLOCATOR,
        ]
        .contains(&kind)
        {
            importer.resource(manifest);
        } else if kind.is_workload() && !is_hook(manifest) {
            importer.workload(manifest);
        }
    }
    if importer.settled.is_empty() {
        let fix = "give it what `helm template` or `helm get manifest` prints";
        return Err(Problem::error("the input holds no collector").fix(fix));
    }
    importer.follow_definitions();
    importer.name_the_rest();
    Ok(importer.result)
}

fn read(bytes: &[u8], default_namespace: Option<&str>) -> Result<Vec<Value>, Problem> {
    let mut manifests = Vec::new();
    let documents = yaml::parse(bytes, Dialect::Kubernetes)?;
    let documents: Vec<_> = documents.into_iter().flat_map(unlist).collect();
    // Helm puts what names no namespace into the release's, which the others tell if they agree.
    let named = documents
        .iter()
        .filter_map(|it| it.dig(&["metadata", "namespace"]).text());
    let mut named = BTreeSet::from_iter(
        named
            .filter(|it| names::is_dns_label(it))
            .map(str::to_owned),
    );
    let of_release = named.pop_first().filter(|_| named.is_empty());
    let default_namespace = default_namespace.or(of_release.as_deref());
    for mut document in documents
        .into_iter()
        .filter(|it| it.get("kind").text().is_some())
    {
        header::drop_server_fields(&mut document);
        // The names become those of files.
        let namespace = header::namespace(&document, default_namespace)?.map(str::to_owned);
        let is_collector = document.get("kind").text() == Some(COLLECTOR_KIND);
        let mut manifest = if is_collector {
            document.to_json()
        } else {
            document.to_json_without_nulls()
        };
        if !manifest["metadata"].is_object() {
            return Err(Problem::error("`metadata` is missing or is not a map")
                .fix("add it")
                .at(document.at));
        }
        match namespace {
            Some(namespace) => manifest["metadata"]["namespace"] = namespace.into(),
            None => _ = remove(&mut manifest["metadata"], "namespace"),
        }
        // Two releases' output may have an object in common.
        if !manifests.contains(&manifest) {
            manifests.push(manifest);
        }
    }
    Ok(manifests)
}

impl<'a> Importer<'a> {
    fn beside(
        &self,
        kind: &'a str,
        namespace: String,
    ) -> impl Iterator<Item = &'a Value> + use<'a> {
        let all = self.manifests.iter();
        all.filter(move |it| it["kind"] == kind && namespace_of(it) == namespace && !is_hook(it))
    }

    fn one_named(&self, kind: &'a str, namespace: String, name: &str) -> Option<&'a Value> {
        self.beside(kind, namespace)
            .find(|it| it["metadata"]["name"] == name)
    }

    fn is_settled(&self, manifest: &Value) -> bool {
        self.settled.iter().any(|it| std::ptr::eq(*it, manifest))
    }

    fn carry(&mut self, manifest: &'a Value) {
        let is_copy =
            |it: &Value| title(it) == title(manifest) && namespace_of(it) == namespace_of(manifest);
        if !self.result.documents.iter().any(is_copy) {
            let mut copy = manifest.clone();
            copy["metadata"] = users_metadata(&manifest["metadata"]);
            self.result.documents.push(copy);
        }
        self.settled.push(manifest);
    }

    fn replace(&mut self, manifest: &'a Value) {
        if !self.is_settled(manifest) {
            self.result.replaced.push(title(manifest));
            self.settled.push(manifest);
        }
    }

    fn resource(&mut self, resource: &'a Value) {
        self.settled.push(resource);
        let mut resource = resource.clone();
        let spec = &resource["spec"];
        if resource["kind"] == COLLECTOR_KIND
            && spec.is_object()
            && text(&spec["image"]).is_empty()
            && let Some(image) = self.operators_default_image()
        {
            resource["spec"]["image"] = image.into();
        }
        let definition = Survey::default().definition(&resource, &mut self.result.problems);
        self.result.documents.extend(definition);
    }

    /// What an operator among the manifests would run for a collector that names no image.
    fn operators_default_image(&self) -> Option<&'a str> {
        let containers = self
            .manifests
            .iter()
            .flat_map(|it| items(&pod_spec::template(it)["spec"]["containers"]));
        let mut arguments = containers.flat_map(|it| items(&it["args"]));
        arguments.find_map(|argument| text(argument).strip_prefix("--collector-image="))
    }

    fn workload(&mut self, workload: &'a Value) {
        let namespace = || namespace_of(workload);
        let (container, config) = match self.find_collector(workload) {
            None => return,
            Some(Ok(found)) => found,
            Some(Err(problem)) => {
                self.settled.push(workload);
                return self.result.problems.push(problem.of_unit(&title(workload)));
            }
        };
        self.settled.push(workload);
        for (_, name) in &config.mounts {
            self.one_named("ConfigMap", namespace(), name)
                .into_iter()
                .for_each(|it| self.replace(it));
        }
        // Only one of the workload's name can be gone on with. Another would stay beside ours, and fight it.
        let name = text(&workload["metadata"]["name"]);
        let found = Found {
            workload,
            container,
            config,
            services: self
                .beside("Service", namespace())
                .filter(|it| is_selected(workload, &it["spec"]["selector"]))
                .collect(),
            autoscaler: self
                .one_named("HorizontalPodAutoscaler", namespace(), name)
                .filter(|it| it["spec"]["scaleTargetRef"]["name"] == name),
            budget: self
                .one_named("PodDisruptionBudget", namespace(), name)
                .filter(|it| is_selected(workload, &it["spec"]["selector"]["matchLabels"])),
        };
        self.settled
            .extend(found.autoscaler.into_iter().chain(found.budget));
        let services = found.services.clone();
        let converted = workload::convert(found);
        for field in converted.left {
            let problem = match &*field {
                "`selector` of the workload" => Problem::warning("its selector can't be kept, so the definition runs a workload of its own beside it")
                    .fix("aim its Services at the new pods once they are ready, and then delete it"),
                _ => Problem::warning(format!("{field} is not carried over")),
            };
            self.result.problems.push(problem.of_unit(&title(workload)));
        }
        self.result.documents.push(converted.definition);
        services
            .into_iter()
            .for_each(|service| self.carry_service(service, workload));
    }

    /// One that selects by a label which the new pods lack gets the workload's selector, which old and new pods match.
    fn carry_service(&mut self, service: &'a Value, workload: &Value) {
        let count = self.result.documents.len();
        self.carry(service);
        let lost = workload::lost_labels(workload);
        let loses_pods = lost
            .iter()
            .any(|key| !service["spec"]["selector"][key].is_null());
        if let Some(copy) = self.result.documents.get_mut(count).filter(|_| loses_pods) {
            copy["spec"]["selector"] = workload["spec"]["selector"]["matchLabels"].clone();
            let cause = format!(
                "it selects by a label that is not carried over, so it gets the selector of {}",
                title(workload)
            );
            self.result
                .problems
                .push(Problem::warning(cause).of_unit(&title(service)));
        }
    }

    /// The index of its container, and its config. `None` if the workload runs none.
    fn find_collector(&self, workload: &Value) -> Option<Result<(usize, config::Config), Problem>> {
        let pod = &pod_spec::template(workload)["spec"];
        let config_map = |name: &str| self.one_named("ConfigMap", namespace_of(workload), name);
        let mut failure = None;
        for (index, container) in items(&pod["containers"]).iter().enumerate() {
            match config::of(container, pod, config_map) {
                Ok(config) if config.json["service"]["pipelines"].is_object() => {
                    return Some(Ok((index, config)));
                }
                Err(problem) if config::has_collectors_image(container) => {
                    failure = Some(Err(problem))
                }
                _ => {}
            }
        }
        failure
    }

    /// Compiles what there is so far, which tells what else each collector needs.
    fn follow_definitions(&mut self) {
        let file = |document: &Value| File {
            path: title(document).into(),
            content: Ok(document.to_string().into()),
        };
        let snapshot = Snapshot {
            files: self.result.documents.iter().map(file).collect(),
            ..Snapshot::default()
        };
        let settings = Settings {
            default_namespace: Some(UNNAMED.to_owned()),
            ..Settings::default()
        };
        let desired = Compiler::new(settings).compile(&snapshot, &Default::default());
        for error in desired.problems().into_iter().filter(|it| it.is_error()) {
            let problem = Problem::warning(format!(
                "it is written, but `check` will refuse it: {}",
                error.cause
            ));
            self.result.problems.push(Problem {
                unit: error.unit.clone(),
                fix: error.fix.clone(),
                ..problem
            });
        }
        for unit in desired.units.values().filter(|unit| unit.id.is_rendered()) {
            self.follow(unit);
        }
    }

    fn follow(&mut self, unit: &Unit) {
        let namespace = || unit.id.namespace().unwrap_or_default().to_owned();
        let own = |id: &ObjectId| unit.object(id).is_some();
        let pods = unit
            .objects
            .iter()
            .map(|object| pod_spec::template(&object.body())["spec"].clone());
        let needed = pods.flat_map(|pod| pod_spec::dependencies(&pod, unit.id.namespace()));
        for id in needed.filter(|id| !own(id)) {
            let kind = ["ConfigMap", "ServiceAccount"]
                .into_iter()
                .find(|kind| id.kind.name == *kind);
            if let Some(manifest) =
                kind.and_then(|kind| self.one_named(kind, namespace(), &id.name))
            {
                self.result
                    .replaced
                    .retain(|replaced| *replaced != title(manifest));
                self.carry(manifest);
            }
        }
        let granted = rights::of(unit, self.manifests, namespace_of);
        granted
            .objects
            .into_iter()
            .for_each(|object| self.replace(object));
        if !granted.unneeded.is_empty() {
            let containers = |object: &Object| {
                let pod = pod_spec::template(&object.body())["spec"].clone();
                items(&pod["containers"]).len() + items(&pod["initContainers"]).len()
            };
            if unit.objects.iter().any(|object| containers(object) > 1) {
                let problem = Problem::warning(
                    "its other containers may need rights that the collector doesn't",
                );
                self.result.problems.push(
                    problem
                        .fix("commit a role and a binding for those")
                        .of_unit(&unit.id),
                );
            }
            self.result
                .unneeded_rights
                .push((unit.id.to_string(), granted.unneeded));
        }
    }

    fn name_the_rest(&mut self) {
        let rest = self.manifests.iter().filter(|it| !self.is_settled(it));
        let warning = |manifest: &Value| match text(&manifest["kind"]) {
            _ if is_hook(manifest) => Problem::warning(format!(
                "{} is a hook, and is not carried over",
                title(manifest)
            )),
            "Secret" => Problem::warning(format!("{} is not carried over", title(manifest)))
                .fix("commit it only when SOPS has encrypted it"),
            _ => Problem::warning(format!("{} is not carried over", title(manifest))),
        };
        let warnings: Vec<_> = rest.map(warning).collect();
        self.result.problems.extend(warnings);
    }
}
