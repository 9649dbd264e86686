//! A daemon that the chart has installed, as it is seen from outside its pod.

use serde_json::Value;

use super::mounts::Mounts;
use crate::cluster::api::Api;
use crate::cluster::daemon;
use crate::cluster::error::ApiError;
use crate::object::{Instance, text};
use crate::problem::Problem;

/// The flag's default, which the chart never gives.
const NO_INSTANCE: &str = "otelsync";

pub struct Installation {
    pub deployment: Value,
    pub mounts: Mounts,
}

impl Installation {
    pub async fn find(
        api: &Api,
        namespace: Option<&str>,
        instance: &Instance,
    ) -> Result<Self, Problem> {
        let listed = match daemon::deployments(api, namespace).await {
            Err(ApiError::Denied(_)) if namespace.is_none() => {
                daemon::deployments(api, Some(api.default_namespace())).await
            }
            listed => listed,
        };
        let listed = listed.map_err(|error| match error {
            ApiError::Denied(_) => Problem::error("you may not list Deployments")
                .fix("name the daemon's namespace with --state-namespace, or run this in its pod"),
            error => error.problem("list Deployments"),
        })?;
        let deployment = choose(listed, &instance.to_string())?;
        let mounts = Mounts::copy(api, &deployment).await?;
        Ok(Self { deployment, mounts })
    }

    pub fn namespace(&self) -> &str {
        text(&self.deployment["metadata"]["namespace"])
    }

    fn pod(&self) -> &Value {
        &self.deployment["spec"]["template"]["spec"]
    }

    pub fn account(&self) -> &str {
        self.pod()["serviceAccountName"]
            .as_str()
            .unwrap_or("default")
    }

    /// Such as `kubectl -n otelsync logs deployment/otelsync`.
    pub fn kubectl(&self, verb: &str) -> String {
        let name = text(&self.deployment["metadata"]["name"]);
        format!("kubectl -n {} {verb} deployment/{name}", self.namespace())
    }

    pub fn in_the_pod(&self) -> String {
        format!("run `{} -- otelsync doctor`", self.kubectl("exec"))
    }

    /// Those after `run`, with the paths of the copied files.
    pub fn arguments(&self) -> Vec<String> {
        let listed = daemon::arguments_of(&self.deployment).into_iter().skip(1);
        let listed = listed.map(|argument| self.mounts.expand(&argument));
        listed.filter_map(|it| self.mounts.relocate(&it)).collect()
    }

    pub fn variables(&self) -> Vec<(String, String)> {
        let limit = text(&self.pod()["containers"][0]["resources"]["limits"]["memory"]);
        let memory = mebibytes(limit).map(|it| ("OTELSYNC_MEMORY".to_owned(), it.to_string()));
        let variables = self.mounts.variables.iter().cloned();
        memory.into_iter().chain(variables).collect()
    }
}

fn instance_of(deployment: &Value) -> String {
    let arguments = daemon::arguments_of(deployment);
    let mut values = arguments
        .iter()
        .filter_map(|it| it.strip_prefix("--instance="));
    values.next_back().unwrap_or_default().to_owned()
}

fn choose(mut deployments: Vec<Value>, instance: &str) -> Result<Value, Problem> {
    deployments.retain(|it| instance == NO_INSTANCE || instance_of(it) == instance);
    if deployments.len() > 1 {
        let instances: Vec<_> = deployments.iter().map(instance_of).collect();
        let fix = format!("choose one with --instance: {}", instances.join(", "));
        return Err(Problem::error("the chart is installed more than once").fix(fix));
    }
    deployments.pop().ok_or_else(|| {
        Problem::error("no daemon of the chart was found").fix(
            "check --context, --state-namespace and --instance, or pass the flags of `otelsync run`, such as --repo",
        )
    })
}

fn mebibytes(quantity: &str) -> Option<u64> {
    let (number, unit) = quantity.split_at(quantity.find(char::is_alphabetic)?);
    let bytes: u64 = match unit {
        "M" => 1_000_000,
        "Mi" => 1 << 20,
        "G" => 1_000_000_000,
        "Gi" => 1 << 30,
        _ => return None,
    };
    Some(number.parse::<u64>().ok()?.checked_mul(bytes)? >> 20)
}
