//! The labels, annotations and field manager by which an instance knows its objects.
//! They are stored in users' clusters, so none of them may change.

use std::fmt;
use std::str::FromStr;

use super::digest::Digest;
use super::names;

/// Label: the instance that owns the object.
pub const OWNER: &str = "otelsync/owner";
/// Annotation: the unit that the object belongs to.
pub const UNIT: &str = "otelsync/unit";
/// Annotation: the digest of the object's desired form.
pub const HASH: &str = "otelsync/hash";
/// Annotation: `"false"` keeps any object, `"true"` lets a Namespace, claim or CRD be deleted.
pub const PRUNE: &str = "otelsync/prune";
/// Annotation on a live object: `"true"` stops all writes to it.
pub const SUSPEND: &str = "otelsync/suspend";
/// Annotation on a definition: `"false"` derives no roles.
pub const DERIVE_RBAC: &str = "otelsync/derive-rbac";
/// Annotation on a definition: the release of the collector that its image is built on.
pub const RELEASE: &str = "otelsync/collector-release";
/// Annotation on a definition: the distribution that its image is a copy of, or `custom`.
pub const DISTRIBUTION: &str = "otelsync/collector-distribution";
/// Annotation or label on a definition: `"off"` exempts it from guarded rollouts.
pub const ROLLOUT: &str = "otelsync/rollout";
/// Label on a definition: a number. Lower ones are rolled out first.
pub const WAVE: &str = "otelsync/wave";
/// Annotations on a definition: the name and the selector of a workload that it goes on with. Neither can be changed in place.
pub const WORKLOAD_NAME: &str = "otelsync/workload-name";
pub const WORKLOAD_SELECTOR: &str = "otelsync/workload-selector";
/// Label on the pods of such a workload: the definition's name, which their instance label then doesn't tell.
pub const COLLECTOR: &str = "otelsync/collector";
/// Annotation on a workload: only a canary may have its template.
pub const STAGED: &str = "otelsync/staged";
/// Label on a unit's stored form: its instance. It is not [`OWNER`], so that it never passes for a unit's object.
pub const FORM_OF: &str = "otelsync/form-of";
/// Pod annotation: a keyed digest of the Secrets and ConfigMaps that the pod refers to.
pub const REFERENCES: &str = "otelsync/references";

/// The value of [`COMPONENT_LABEL`] on a collector's pods, and not on its Target Allocator's.
pub const COLLECTOR_COMPONENT: &str = "opentelemetry-collector";
/// Pod labels: together they tell one workload's pods from another's.
pub const COMPONENT_LABEL: &str = "app.kubernetes.io/component";
pub const INSTANCE_LABEL: &str = "app.kubernetes.io/instance";
/// Selects the pods of all collectors and allocators.
pub const POD_SELECTOR: &str = "app.kubernetes.io/part-of=opentelemetry";

const DEFAULT_INSTANCE: &str = "otelsync";

/// The name of one installation, which is a valid label value and object name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instance(String);

impl Instance {
    pub fn name(&self) -> &str {
        &self.0
    }

    /// The field manager, which also names the state ConfigMap and the Lease.
    pub fn manager(&self) -> String {
        if self.0 == DEFAULT_INSTANCE {
            self.0.clone()
        } else {
            format!("{DEFAULT_INSTANCE}-{}", self.0)
        }
    }

    /// The Secret that holds the key for [`REFERENCES`].
    pub fn key_secret(&self) -> String {
        format!("{}-key", self.manager())
    }

    /// Stands in for [`HASH`] on a shared Namespace, where several instances may each keep one.
    pub fn shared_hash_key(&self) -> String {
        format!("{HASH}-{}", Digest::of(self.0.as_bytes()).short())
    }
}

impl Default for Instance {
    fn default() -> Self {
        Self(DEFAULT_INSTANCE.to_owned())
    }
}

impl FromStr for Instance {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        if names::is_subdomain(name) && name.len() <= names::LABEL_LIMIT {
            Ok(Self(name.to_owned()))
        } else {
            Err(
                "use at most 63 lower-case letters, digits, `-` and `.`, starting and ending with a letter or digit",
            )
        }
    }
}

impl fmt::Display for Instance {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}
