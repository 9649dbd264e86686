//! Whether the pods of the chart's Deployment run.

use serde_json::Value;

use super::installation::Installation;
use super::report::Check;
use crate::cluster::api::Api;
use crate::cluster::daemon;
use crate::cluster::objects::{Location, built_in};
use crate::model::pod::first_crash;
use crate::object::{Kind, ObjectId, entries, items, text};
use crate::problem::Problem;

pub async fn check(api: &Api, installation: &Installation) -> Check {
    let deployment = &installation.deployment;
    let wanted = deployment["spec"]["replicas"].as_u64().unwrap_or(1);
    let count = |field: &str| deployment["status"][field].as_u64().unwrap_or(0);
    let ready = count("readyReplicas");
    let name = text(&deployment["metadata"]["name"]);
    let namespace = installation.namespace();
    let detail = format!("{ready} of {wanted} replica(s) of {namespace}/{name} are ready");
    let [describe, logs, scale] = ["describe", "logs", "scale"].map(|it| installation.kubectl(it));
    let look_closer = format!("mend what fails below, or see `{describe}` and `{logs}`");

    let mut problems = crashes(api, installation).await;
    problems.extend(missing_account(api, installation).await);
    problems.extend(stalls(deployment).map(|it| it.fix(&look_closer)));
    if wanted == 0 {
        problems.push(
            Problem::error("it is scaled to zero").fix(format!("run `{scale} --replicas 1`")),
        );
    } else if problems.is_empty() && ready == 0 {
        problems.push(Problem::error("no replica is ready").fix(look_closer));
    } else if problems.is_empty() && ready < wanted.max(count("replicas")) {
        problems.push(Problem::warning("a replica is not ready").fix(look_closer));
    }
    Check::new("installation", detail, problems)
}

/// In an upgrade that is stuck, the old pod still counts as ready.
fn stalls(deployment: &Value) -> impl Iterator<Item = Problem> {
    let conditions = items(&deployment["status"]["conditions"]).iter();
    let stalls = conditions.filter(|it| {
        matches!(
            (text(&it["type"]), text(&it["status"])),
            ("Progressing", "False") | ("ReplicaFailure", "True")
        )
    });
    stalls.map(|it| Problem::error(format!("its rollout is stuck: {}", text(&it["message"]))))
}

async fn missing_account(api: &Api, installation: &Installation) -> Option<Problem> {
    let kind = Kind::of("v1", "ServiceAccount");
    let id = ObjectId::new(kind, Some(installation.namespace()), installation.account());
    let found = Location::new(built_in("v1", "ServiceAccount"), &id)
        .get(api)
        .await;
    let problem = Problem::error(format!("{id} does not exist, so no pod can start"));
    matches!(found, Ok(None))
        .then(|| problem.fix("create it, or set the chart's serviceAccount.create"))
}

async fn crashes(api: &Api, installation: &Installation) -> Vec<Problem> {
    // The count of ready replicas tells the main thing without them.
    let pods = daemon::pods(api, installation.namespace())
        .await
        .unwrap_or_default();
    let selector = &installation.deployment["spec"]["selector"]["matchLabels"];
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
            format!("see `{} --previous`", installation.kubectl("logs"))
        };
        let cause = format!("the pod {name} is in {}: {last_line}", crash.reason);
        Some(Problem::error(cause.trim_end_matches([':', ' '])).fix(fix))
    };
    pods.iter().filter(is_ours).filter_map(crash).collect()
}
