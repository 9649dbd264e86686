//! A daemon that the chart has installed, as it is seen from outside its pod.

use serde_json::Value;

use super::mounts::Mounts;
use super::report::Check;
use crate::cluster::api::Api;
use crate::cluster::daemon;
use crate::cluster::error::ApiError;
use crate::model::pod::first_crash;
use crate::object::{Instance, entries, text};
use crate::problem::Problem;

/// The flag's default, which the chart never gives.
const NO_INSTANCE: &str = "otelsync";

pub struct Installation {
    deployment: Value,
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
        // Kubernetes takes `$$` for `$`.
        let listed = listed.map(|argument| argument.replace("$$", "$"));
        listed.filter_map(|it| self.mounts.relocate(&it)).collect()
    }

    pub fn variables(&self) -> Vec<(String, String)> {
        let limit = text(&self.pod()["containers"][0]["resources"]["limits"]["memory"]);
        let memory = mebibytes(limit).map(|it| ("OTELSYNC_MEMORY".to_owned(), it.to_string()));
        let variables = self.mounts.variables.iter().cloned();
        memory.into_iter().chain(variables).collect()
    }

    pub async fn check(&self, api: &Api) -> Check {
        let wanted = self.deployment["spec"]["replicas"].as_u64().unwrap_or(1);
        let ready = self.deployment["status"]["readyReplicas"]
            .as_u64()
            .unwrap_or(0);
        let name = text(&self.deployment["metadata"]["name"]);
        let namespace = self.namespace();
        let detail = format!("{ready} of {wanted} replica(s) of {namespace}/{name} are ready");
        let mut problems = self.crashes(api).await;
        if wanted == 0 {
            let problem = Problem::error("it is scaled to zero");
            problems.push(problem.fix(format!("run `{} --replicas 1`", self.kubectl("scale"))));
        } else if ready < wanted && problems.is_empty() {
            let problem = match ready {
                0 => Problem::error("no replica is ready"),
                _ => Problem::warning("a replica is not ready"),
            };
            let (describe, logs) = (self.kubectl("describe"), self.kubectl("logs"));
            problems.push(problem.fix(format!(
                "mend what fails below, or see `{describe}` and `{logs}`"
            )));
        }
        Check::new("installation", detail, problems)
    }

    async fn crashes(&self, api: &Api) -> Vec<Problem> {
        // The count of ready replicas tells the main thing without them.
        let pods = daemon::pods(api, self.namespace())
            .await
            .unwrap_or_default();
        let selector = &self.deployment["spec"]["selector"]["matchLabels"];
        let is_ours = |pod: &&Value| {
            entries(selector).all(|(key, value)| pod["metadata"]["labels"][key] == *value)
        };
        let crash = |pod: &Value| {
            let crash = first_crash(&pod["status"])?;
            let name = text(&pod["metadata"]["name"]);
            let last_line = crash.last_words.lines().last().unwrap_or_default();
            let fix = if crash.reason.contains("Image") {
                "check the chart's image.repository, image.tag and image.pullSecrets".to_owned()
            } else if crash.reason.contains("OOMKilled") {
                "raise the chart's resources.limits.memory".to_owned()
            } else {
                format!("see `{} --previous`", self.kubectl("logs"))
            };
            let cause = format!("the pod {name} is in {}: {last_line}", crash.reason);
            Some(Problem::error(cause.trim_end_matches([':', ' '])).fix(fix))
        };
        pods.iter().filter(is_ours).filter_map(crash).collect()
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
