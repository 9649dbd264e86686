//! Names, labels and selectors. They are the operator's, and users' clusters hold them, so none may change.

use serde_json::{Value, json};

use super::compact::compact;
use crate::collector::permissions::Holder;
use crate::definition::spec::{Labels, Spec, given};
use crate::definition::{Definition, inherited};
use crate::object::marks::{self, COLLECTOR_COMPONENT, COMPONENT_LABEL, INSTANCE_LABEL};
use crate::object::names::{self, LABEL_LIMIT};

pub const NAME_LABEL: &str = "app.kubernetes.io/name";

pub fn instance_label(namespace: &str, name: &str) -> String {
    names::label_value(&format!("{namespace}.{name}"))
}

/// The ServiceAccount that the definition's collector or Target Allocator runs under.
pub fn account(definition: &Definition, holder: Holder) -> String {
    let part = Part {
        holder,
        ..Part::collector(definition, "")
    };
    part.account()
}

fn base_selector(definition: &Definition) -> Labels {
    let labels = [
        (COMPONENT_LABEL, COLLECTOR_COMPONENT.to_owned()),
        (
            INSTANCE_LABEL,
            instance_label(&definition.namespace, &definition.name),
        ),
        ("app.kubernetes.io/part-of", "opentelemetry".to_owned()),
    ];
    labels.map(|(key, value)| (key.to_owned(), value)).into()
}

/// Selects the collector's pods, once they are made from the definition.
pub fn collector_selector(definition: &Definition) -> Labels {
    let mut selector = base_selector(definition);
    if let Some(kept) = inherited::selector(&definition.annotations) {
        selector.extend(kept);
        selector.insert(
            marks::COLLECTOR.to_owned(),
            names::label_value(&definition.name),
        );
    }
    selector
}

/// The collector or its Target Allocator.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub definition: &'a Definition,
    pub spec: &'a Spec,
    pub holder: Holder,
    pub image: &'a str,
}

impl<'a> Part<'a> {
    pub fn collector(definition: &'a Definition, image: &'a str) -> Self {
        Self {
            definition,
            spec: &definition.spec,
            holder: Holder::Collector,
            image,
        }
    }

    pub fn suffix(&self) -> &'static str {
        match self.holder {
            Holder::Collector => "-collector",
            Holder::Allocator => "-targetallocator",
        }
    }

    /// The definition's name with `suffix`.
    pub fn named(&self, suffix: &str) -> String {
        names::object_name(&self.definition.name, suffix, LABEL_LIMIT)
    }

    /// As [`Self::named`], for what belongs to the Target Allocator, which may have a definition of its own.
    pub fn named_after_allocator(&self, suffix: &str) -> String {
        names::object_name(self.definition.allocator_name(), suffix, LABEL_LIMIT)
    }

    pub fn name(&self) -> String {
        self.named(self.suffix())
    }

    /// The account that the definition names for this part.
    pub fn own_account(&self) -> Option<&'a str> {
        given(match self.holder {
            Holder::Collector => &self.spec.service_account,
            Holder::Allocator => &self.spec.target_allocator.service_account,
        })
    }

    pub fn account(&self) -> String {
        self.own_account()
            .map_or_else(|| self.name(), str::to_owned)
    }

    pub fn selector(&self) -> Labels {
        if self.holder == Holder::Collector {
            return collector_selector(self.definition);
        }
        let mut selector = base_selector(self.definition);
        let component = format!("opentelemetry{}", self.suffix());
        selector.insert(COMPONENT_LABEL.to_owned(), component);
        selector.insert(NAME_LABEL.to_owned(), self.name());
        selector
    }

    /// The name of a workload that it goes on with, which its autoscaler and its budget have too.
    pub fn inherited_name(&self) -> Option<String> {
        let name = inherited::name(&self.definition.annotations);
        name.filter(|_| self.holder == Holder::Collector)
            .map(str::to_owned)
    }

    pub fn labels(&self, name: &str) -> Labels {
        let mut labels = self.definition.labels.clone();
        labels.retain(|key, _| !is_tracking(key));
        // A switch for the daemon must not restart a collector.
        labels.remove(marks::WAVE);
        labels.remove(marks::ROLLOUT);
        let version = crate::collector::image::tag(self.image).unwrap_or("latest");
        let version =
            version[..version.floor_char_boundary(LABEL_LIMIT)].trim_matches(['-', '_', '.']);
        if names::is_label_value(version) {
            labels
                .entry("app.kubernetes.io/version".to_owned())
                .or_insert(version.to_owned());
        }
        labels
            .entry(NAME_LABEL.to_owned())
            .or_insert_with(|| names::label_value(name));
        labels.insert(
            "app.kubernetes.io/managed-by".to_owned(),
            "otelsync".to_owned(),
        );
        labels.extend(self.selector());
        labels
    }

    pub fn annotations(&self) -> Labels {
        let mut annotations = self.definition.annotations.clone();
        annotations.retain(|key, _| !is_tracking(key));
        annotations
    }

    /// The annotations for pods, less ours: a switch for the daemon must not restart a collector.
    pub fn pod_annotations(&self) -> Labels {
        let mut annotations = self.annotations();
        annotations.retain(|key, _| !key.starts_with("otelsync/"));
        annotations.extend(self.spec.pod_annotations.clone());
        annotations
    }

    /// An object in the definition's namespace, with `fields` beside its metadata.
    pub fn object(&self, api_version: &str, kind: &str, name: &str, fields: Value) -> Value {
        let mut object = compact(fields);
        object["apiVersion"] = api_version.into();
        object["kind"] = kind.into();
        object["metadata"] = compact(json!({
            "name": name,
            "namespace": self.definition.namespace,
            "labels": self.labels(name),
            "annotations": self.annotations(),
        }));
        object
    }
}

/// Marks by which another deployment tool would take our objects for its own, and prune them.
pub fn is_tracking(key: &str) -> bool {
    [
        "argocd.argoproj.io/",
        "kustomize.toolkit.fluxcd.io/",
        "helm.toolkit.fluxcd.io/",
        "meta.helm.sh/",
        marks::OWNER,
    ]
    .iter()
    .any(|prefix| key.starts_with(prefix))
}
