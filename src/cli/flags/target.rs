//! Which cluster, and how it is applied to.

use std::sync::Arc;
use std::time::Duration;

use clap::{ArgAction, Args};
use globset::{Glob, GlobSet};

use super::parse::{duration, namespace};
use super::policy::Policy;
use super::reading::Reading;
use super::repository::Repository;
use crate::cli::usage::wrong_usage;
use crate::cluster::api::Api;
use crate::engine::Reader;
use crate::model::injection::{Method, Policies};
use crate::model::settings::{Limits, Operation, Settings};
use crate::problem::Problem;
use crate::rbac::ceiling::{Ceiling, Switch};

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct Connection {
    /// The kubeconfig's context [default: the pod's own cluster, or the current context]
    #[arg(long, env = "OTELSYNC_CONTEXT", value_name = "NAME")]
    context: Option<String>,
    /// The longest that a call to the API server may take
    #[arg(
        long,
        env = "OTELSYNC_REQUEST_TIMEOUT",
        value_name = "DURATION",
        default_value = "30s",
        value_parser = duration
    )]
    request_timeout: Duration,
}

impl Connection {
    pub async fn connect(&self) -> Result<Api, Problem> {
        Api::connect(self.context.as_deref(), self.request_timeout).await
    }
}

#[derive(Args)]
#[command(next_help_heading = "Applying")]
pub struct Applying {
    /// How many units are applied at once
    #[arg(
        long,
        env = "OTELSYNC_CONCURRENCY",
        value_name = "COUNT",
        default_value_t = 16,
        value_parser = clap::value_parser!(u16).range(1..=256)
    )]
    concurrency: u16,
    /// Lets these units take over objects that aren't ours; globs are allowed
    #[arg(
        long,
        env = "OTELSYNC_ADOPT",
        value_name = "NAMESPACE/NAME",
        value_delimiter = ','
    )]
    adopt: Vec<Glob>,
    /// The namespaces whose sidecars and Instrumentations the policies offer to all pods, for the status
    #[arg(long, env = "OTELSYNC_SHARED_NAMESPACES", value_name = "NAMESPACE", value_delimiter = ',', value_parser = namespace)]
    shared_namespaces: Vec<String>,
    /// With =false, what would be pruned is only reported
    #[arg(
        long,
        env = "OTELSYNC_PRUNE",
        value_name = "BOOL",
        default_value_t = true,
        action = ArgAction::Set,
        num_args = 0..=1,
        default_missing_value = "true"
    )]
    prune: bool,
    /// Holds a prune of more units than this, if they are also over --hold-percent of all
    #[arg(
        long,
        env = "OTELSYNC_HOLD_UNITS",
        value_name = "COUNT",
        default_value_t = Limits::default().few
    )]
    hold_units: usize,
    /// See --hold-units
    #[arg(
        long,
        env = "OTELSYNC_HOLD_PERCENT",
        value_name = "PERCENT",
        default_value_t = Limits::default().percent as u8,
        value_parser = clap::value_parser!(u8).range(..=100)
    )]
    hold_percent: u8,
    /// Holds any prune of more units than this
    #[arg(
        long,
        env = "OTELSYNC_HOLD_MAX_UNITS",
        value_name = "COUNT",
        default_value_t = Limits::default().most
    )]
    hold_max_units: usize,
}

impl Applying {
    pub fn limits(&self) -> Limits {
        Limits {
            prunes: self.prune,
            few: self.hold_units,
            percent: self.hold_percent.into(),
            most: self.hold_max_units,
        }
    }
}

/// All that it takes to compare a source with a cluster.
#[derive(Args)]
pub struct Target {
    #[command(flatten)]
    pub repository: Repository,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub policy: Policy,
    #[command(flatten)]
    pub connection: Connection,
    #[command(flatten)]
    pub applying: Applying,
}

impl Target {
    pub async fn open(
        &self,
        operation: Operation,
        rebind: bool,
    ) -> Result<(Api, Reader, Arc<Settings>), Problem> {
        // A wrong --repo is told before a missing cluster.
        self.repository.address();
        let api = self.connection.connect().await?;
        let (settings, ceiling) = self.settings(&api, operation, rebind);
        let reader = self.repository.reader(&self.reading, ceiling)?;
        Ok((api, reader, Arc::new(settings)))
    }

    pub fn settings(&self, api: &Api, operation: Operation, rebind: bool) -> (Settings, Ceiling) {
        let home = api.default_namespace();
        let ceiling = self.policy.ceiling(Some(home));
        let state_namespace = self.policy.state_namespace.as_deref();
        let settings = Settings {
            instance: self.reading.instance.clone(),
            state_namespace: state_namespace.unwrap_or(home).to_owned(),
            namespaces: ceiling.namespaces.clone(),
            adopt: GlobSet::new(&self.applying.adopt).unwrap_or_else(|error| wrong_usage(error)),
            may_loosen_pod_security: ceiling.allows(Switch::PodSecurityLabels),
            limits: self.applying.limits(),
            concurrency: self.applying.concurrency.into(),
            origin: self.repository.origin(),
            rebind,
            operation,
            flow_interval: None,
            soak: None,
            judges_commits: false,
            policies: self.policies(&ceiling),
        };
        (settings, ceiling)
    }

    fn policies(&self, ceiling: &Ceiling) -> Policies {
        let are_expected = self.reading.injection == Some(Method::Policy);
        let shared = &self.applying.shared_namespaces;
        Policies {
            are_expected,
            watched_namespaces: ceiling.namespaces.clone(),
            shared_namespaces: (are_expected || !shared.is_empty()).then(|| shared.clone()),
            untouched_namespaces: ceiling.own_namespaces.clone(),
        }
    }
}
