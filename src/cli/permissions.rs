//! `otelsync permissions`.

use std::path::PathBuf;

use clap::Args;

use super::flags::{Connection, Pick, Policy, Reading};
use super::needs::{injection_for, needs_of};
use super::output::{Outcome, complain, print};
use crate::model::injection::Method;
use crate::object::to_yaml_stream;
use crate::problem::Problem;
use crate::rbac::daemon;

#[derive(Args)]
pub struct Permissions {
    /// Just what this folder needs [default: what any definition under the ceiling may need]
    path: Option<PathBuf>,
    /// The daemon's ServiceAccount, in the state namespace
    #[arg(
        long,
        env = "OTELSYNC_SERVICE_ACCOUNT",
        value_name = "NAME",
        default_value = "otelsync"
    )]
    service_account: String,
    /// Adds what adoption needs
    #[arg(
        long,
        env = "OTELSYNC_ADOPT",
        value_name = "NAMESPACE/NAME",
        value_delimiter = ','
    )]
    adopt: Vec<String>,
    /// Adds what guarded rollouts need
    #[arg(long, env = "OTELSYNC_ROLLOUT")]
    rollout: bool,
    /// Adds what creating this Secret needs
    #[arg(long, env = "OTELSYNC_TOKEN_SECRET", value_name = "NAME")]
    token_secret: Option<String>,
    #[command(flatten)]
    pick: Pick,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    policy: Policy,
    #[command(flatten)]
    connection: Connection,
}

impl Permissions {
    pub async fn execute(self) -> Outcome {
        // The kubeconfig is read for its namespace alone. No call is made.
        let home = match self.connection.connect().await {
            Ok(api) => api.default_namespace().to_owned(),
            Err(_) => "default".to_owned(),
        };
        let subject = self
            .pick
            .subject(self.path.as_deref().unwrap_or(".".as_ref()))?;
        let stated = &subject.cluster.stated;
        let ceiling = subject.cluster.ceiling(self.policy.ceiling(Some(&home)));
        let instance = stated.instance.as_ref().unwrap_or(&self.reading.instance);
        let state_namespace = stated.state_namespace.as_ref();
        let state_namespace = state_namespace.or(self.policy.state_namespace.as_ref());
        let state_namespace = state_namespace.unwrap_or(&home);
        let setup = daemon::Setup {
            instance,
            state_namespace,
            ceiling: &ceiling,
            adopts: !self.adopt.is_empty(),
            guards_rollouts: self.rollout,
            injection: self.reading.injection.unwrap_or(Method::Off),
            token_secret: self.token_secret.as_deref(),
        };
        let mut problems = Vec::new();
        let rights = match &self.path {
            None => setup.needs_in_general(),
            Some(_) => {
                let compiled = subject.compile(
                    self.reading.settings(Some(ceiling.clone())),
                    &self.reading.kustomize_binary,
                )?;
                problems.extend(compiled.problems().into_iter().filter(Problem::is_error));
                let injection = injection_for(&compiled.desired, self.reading.injection);
                let setup = daemon::Setup { injection, ..setup };
                needs_of(&compiled.desired, &setup, &mut problems)
            }
        };
        let manifests = daemon::manifests(
            &rights,
            &instance.manager(),
            state_namespace,
            &self.service_account,
        );
        print(to_yaml_stream(manifests))?;
        Ok(complain(&problems))
    }
}
