//! What a push may grant, and where the instance works.

use clap::Args;

use super::parse::namespace;
use crate::rbac::ceiling::{AllowedRule, Ceiling, Switch};

#[derive(Args)]
#[command(next_help_heading = "Ceiling")]
pub struct Policy {
    /// Lets a push grant this
    #[arg(
        long,
        env = "OTELSYNC_ALLOW",
        value_name = "SWITCH",
        value_delimiter = ','
    )]
    allow: Vec<Switch>,
    /// Lets a push grant these verbs on a resource, as in list+watch:certificates.cert-manager.io
    #[arg(
        long,
        env = "OTELSYNC_ALLOW_RULE",
        value_name = "VERBS:RESOURCE",
        value_delimiter = ','
    )]
    allow_rule: Vec<AllowedRule>,
    /// Lets a push bind this role, as ClusterRole/NAME or Role/NAMESPACE/NAME
    #[arg(
        long,
        env = "OTELSYNC_ALLOW_ROLE",
        value_name = "ROLE",
        value_delimiter = ','
    )]
    allow_role: Vec<String>,
    /// Confines the instance to these namespaces, where it needs only Roles
    #[arg(long, env = "OTELSYNC_NAMESPACES", value_name = "NAMESPACE", value_delimiter = ',', value_parser = namespace)]
    namespaces: Vec<String>,
    /// Where the state and the Lease are [default: the pod's namespace, or the kubeconfig's]
    #[arg(long, env = "OTELSYNC_STATE_NAMESPACE", value_name = "NAMESPACE", value_parser = namespace)]
    pub state_namespace: Option<String>,
}

impl Policy {
    /// `home` is the namespace of the pod or the kubeconfig, where one is known.
    pub fn ceiling(&self, home: Option<&str>) -> Ceiling {
        let in_pod = crate::cluster::api::is_in_pod();
        // On a workstation `default` is only where the state happens to be, and holds no credentials of ours.
        let own = self
            .state_namespace
            .as_deref()
            .or(home)
            .into_iter()
            .chain(home.filter(|_| in_pod))
            .filter(|name| in_pod || *name != "default");
        let mut namespaces = self.namespaces.clone();
        namespaces.sort();
        namespaces.dedup();
        Ceiling {
            switches: self.allow.iter().copied().collect(),
            rules: self.allow_rule.clone(),
            roles: self.allow_role.clone(),
            own_namespaces: own.map(str::to_owned).collect(),
            advisory: false,
            namespaces,
        }
    }
}
