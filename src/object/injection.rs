//! The marks by which the daemon, the admission policies and injected pods know each other.
//!
//! A *parameter* is the PodTemplate that a sidecar or an `Instrumentation` is rendered to. Parameters and pods are
//! stored in users' clusters, so none of these marks may change.

use std::fmt;

/// Label on a parameter: its [`Role`]. The policies take no PodTemplate without it.
pub const MARK: &str = "otelsync/injects";
/// Annotation on a parameter: the name of its definition, by which pods ask for it.
pub const DEFINITION: &str = "otelsync/definition";
/// Annotation on a parameter: `"true"` if no other definition in its namespace has its role.
pub const ONLY: &str = "otelsync/only";
/// These two end in a [`Payload`]'s name. On a parameter: a digest of what it adds, or why it adds nothing.
pub const REVISION: &str = "otelsync/revision-";
pub const WITHHELD: &str = "otelsync/withheld-";
/// So do these. On a pod: `NAMESPACE/NAME@REVISION`, and why it or one of its containers got nothing.
pub const INJECTED: &str = "otelsync/injected-";
pub const NOT_INJECTED: &str = "otelsync/not-injected-";
/// The operator's label on a pod with a sidecar: `NAMESPACE.NAME` of the definition.
pub const SIDECAR_LABEL: &str = "sidecar.opentelemetry.io/injected";

/// Whether only the daemon may put this label or annotation on a PodTemplate.
pub fn is_mark(key: &str) -> bool {
    [MARK, DEFINITION, ONLY].contains(&key)
        || key.starts_with(REVISION)
        || key.starts_with(WITHHELD)
}

/// What a definition is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Role {
    Sidecar,
    Instrumentation,
}

impl Role {
    pub const ALL: [Self; 2] = [Self::Sidecar, Self::Instrumentation];

    pub fn name(self) -> &'static str {
        match self {
            Self::Sidecar => "sidecar",
            Self::Instrumentation => "instrumentation",
        }
    }

    /// What the annotations of pods and Namespaces begin with.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Sidecar => "sidecar.opentelemetry.io/",
            Self::Instrumentation => "instrumentation.opentelemetry.io/",
        }
    }
}

/// One thing that a pod can ask for. The languages are in the order in which the operator injects them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Payload {
    Sidecar,
    Java,
    NodeJs,
    Python,
    DotNet,
    Go,
    ApacheHttpd,
    Nginx,
    Sdk,
    /// These two are known only so that a pod that asks for them can be told that they are not injected.
    Php,
    Ruby,
}

impl Payload {
    pub const ALL: [Self; 11] = [
        Self::Sidecar,
        Self::Java,
        Self::NodeJs,
        Self::Python,
        Self::DotNet,
        Self::Go,
        Self::ApacheHttpd,
        Self::Nginx,
        Self::Sdk,
        Self::Php,
        Self::Ruby,
    ];

    pub fn languages() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|it| *it != Self::Sidecar)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Sidecar => "sidecar",
            Self::Java => "java",
            Self::NodeJs => "nodejs",
            Self::Python => "python",
            Self::DotNet => "dotnet",
            Self::Go => "go",
            Self::ApacheHttpd => "apache-httpd",
            Self::Nginx => "nginx",
            Self::Sdk => "sdk",
            Self::Php => "php",
            Self::Ruby => "ruby",
        }
    }

    pub fn role(self) -> Role {
        match self {
            Self::Sidecar => Role::Sidecar,
            _ => Role::Instrumentation,
        }
    }

    /// The annotation by which a pod or a Namespace asks for it.
    pub fn annotation(self) -> String {
        let prefix = self.role().prefix();
        match self {
            Self::Sidecar => format!("{prefix}inject"),
            language => format!("{prefix}inject-{language}"),
        }
    }

    /// One of the annotations above that end in a payload's name.
    pub fn key(self, stem: &str) -> String {
        format!("{stem}{self}")
    }
}

impl fmt::Display for Payload {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}
