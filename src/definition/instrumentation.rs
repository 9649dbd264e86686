//! An `Instrumentation`, as the OpenTelemetry Operator defines it in v1alpha1.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1 as core;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::document::Document;
use super::spec::given;
use crate::object::injection::Payload;

#[derive(Debug)]
pub struct Instrumentation {
    pub document: Document,
    pub spec: Spec,
}

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(rename = "InstrumentationSpec")]
pub struct Spec {
    pub exporter: Exporter,
    pub propagators: Vec<Propagator>,
    pub sampler: Sampler,
    pub resource: Resource,
    pub defaults: Defaults,
    /// For every language. A language's own `env` wins over it, and the container's over both.
    pub env: Vec<core::EnvVar>,
    /// For the containers that bring an agent.
    pub image_pull_policy: Option<String>,
    /// The default is the security context of the first container that is instrumented.
    pub init_container_security_context: Option<core::SecurityContext>,

    pub java: Java,
    pub nodejs: Language,
    pub python: Language,
    pub dotnet: Language,
    pub go: Go,
    pub apache_httpd: ApacheHttpd,
    pub nginx: Nginx,
    /// Only an operator injects this language.
    pub php: Language,
    /// Only an operator injects this language.
    pub ruby: Language,
}

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Exporter {
    pub endpoint: Option<String>,
    pub tls: Tls,
}

/// Each file is a key of the Secret or the ConfigMap, or an absolute path in the application's container.
#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Tls {
    #[serde(rename = "secretName")]
    pub secret_name: Option<String>,
    #[serde(rename = "configMapName")]
    pub config_map_name: Option<String>,
    pub ca_file: Option<String>,
    pub cert_file: Option<String>,
    pub key_file: Option<String>,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Propagator {
    TraceContext,
    Baggage,
    B3,
    B3Multi,
    Jaeger,
    XRay,
    OtTrace,
    None,
}

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Sampler {
    #[serde(rename = "type")]
    pub kind: Option<SamplerKind>,
    pub argument: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SamplerKind {
    AlwaysOn,
    AlwaysOff,
    Traceidratio,
    ParentbasedAlwaysOn,
    ParentbasedAlwaysOff,
    ParentbasedTraceidratio,
    JaegerRemote,
    ParentbasedJaegerRemote,
    Xray,
}

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Resource {
    #[serde(rename = "addK8sUIDAttributes")]
    pub add_uid_attributes: bool,
    pub resource_attributes: BTreeMap<String, String>,
}

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Defaults {
    /// Takes the service's name and version from the pod's `app.kubernetes.io/` labels.
    pub use_labels_for_resource_attributes: bool,
}

/// Declares a language's section: the fields that all have, and its own. `flatten` would hide unknown fields.
macro_rules! section {
    ($name:ident, $resources:literal, { $($own:tt)* }) => {
        #[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name {
            image: Option<String>,
            env: Vec<core::EnvVar>,
            #[serde(rename = $resources)]
            resources: core::ResourceRequirements,
            volume_claim_template: Option<core::PersistentVolumeClaimTemplate>,
            volume_limit_size: Option<Quantity>,
            $($own)*
        }

        impl $name {
            fn common(&self) -> Section<'_> {
                let has_claim = |claim: &&core::PersistentVolumeClaimTemplate| {
                    let requests = claim.spec.resources.as_ref().and_then(|it| it.requests.as_ref());
                    // An exported resource has an empty template where none was written.
                    requests.is_some() || claim.spec.access_modes.is_some()
                };
                Section {
                    image: &self.image,
                    env: &self.env,
                    resources: &self.resources,
                    claim: self.volume_claim_template.as_ref().filter(has_claim),
                    size_limit: self.volume_limit_size.as_ref(),
                }
            }
        }
    };
}

section!(Language, "resourceRequirements", {});
section!(Java, "resources", { pub extensions: Vec<Extension>, });
section!(Go, "resourceRequirements", { pub security_context: Option<core::SecurityContext>, });
section!(ApacheHttpd, "resourceRequirements", {
    pub attrs: Vec<core::EnvVar>,
    pub config_path: Option<String>,
    pub version: Option<String>,
});
section!(Nginx, "resourceRequirements", {
    pub attrs: Vec<core::EnvVar>,
    pub config_file: Option<String>,
});

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
pub struct Extension {
    pub image: String,
    pub dir: String,
}

/// What every language's section has.
#[derive(Clone, Copy)]
pub struct Section<'a> {
    pub image: &'a Option<String>,
    pub env: &'a [core::EnvVar],
    pub resources: &'a core::ResourceRequirements,
    pub claim: Option<&'a core::PersistentVolumeClaimTemplate>,
    pub size_limit: Option<&'a Quantity>,
}

impl Go {
    /// Whether the definition chooses what runs in the privileged container, or how.
    pub fn is_custom(&self) -> bool {
        let is_foreign = |image: &str| !image.starts_with("ghcr.io/open-telemetry/");
        self.security_context.is_some() || given(&self.image).is_some_and(is_foreign)
    }
}

impl Spec {
    /// `None` for what has no agent.
    pub fn section(&self, payload: Payload) -> Option<Section<'_>> {
        Some(match payload {
            Payload::Java => self.java.common(),
            Payload::NodeJs => self.nodejs.common(),
            Payload::Python => self.python.common(),
            Payload::DotNet => self.dotnet.common(),
            Payload::Go => self.go.common(),
            Payload::ApacheHttpd => self.apache_httpd.common(),
            Payload::Nginx => self.nginx.common(),
            Payload::Sdk | Payload::Sidecar | Payload::Php | Payload::Ruby => return None,
        })
    }
}

/// The key of a language's section.
pub fn field_of(language: Payload) -> &'static str {
    match language {
        Payload::ApacheHttpd => "apacheHttpd",
        other => other.name(),
    }
}
