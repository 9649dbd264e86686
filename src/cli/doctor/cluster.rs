//! The checks of what the API server serves, allows and stores.

use std::collections::BTreeMap;

use serde_json::Value;

use super::report::Check;
use crate::cli::needs::{injection_for, needs_of};
use crate::cli::run::Run;
use crate::cluster::access::Access;
use crate::cluster::api::Api;
use crate::cluster::call::Call;
use crate::cluster::discovery::Discovery;
use crate::cluster::error::ApiError;
use crate::cluster::objects::{Location, built_in};
use crate::compile::Desired;
use crate::engine::{self, optional_rights, policy_api};
use crate::model::settings::Settings;
use crate::model::status::short;
use crate::object::{Kind, ObjectId, text};
use crate::problem::Problem;
use crate::rbac::ceiling::Ceiling;
use crate::rbac::daemon::{self, Setup};

/// As the chart's `kubeVersion` says.
const OLDEST_MINOR_VERSION: u32 = 30;

pub async fn ask_version(api: &Api) -> Result<String, ApiError> {
    let about: Value = api.call(&Call::get("/version".to_owned())).await?.parse()?;
    Ok(text(&about["gitVersion"]).to_owned())
}

/// The error is that of a cluster which doesn't answer.
pub async fn version(api: &Api) -> Result<Check, Check> {
    let unanswered =
        |error: ApiError| Check::failed("cluster", error.problem("ask the API server"));
    let version = ask_version(api).await.map_err(unanswered)?;
    let problems = Vec::from_iter(too_old(&version));
    Ok(Check::new(
        "cluster",
        format!("Kubernetes {version}"),
        problems,
    ))
}

fn too_old(version: &str) -> Option<Problem> {
    let minor: u32 = version
        .strip_prefix("v1.")?
        .split('.')
        .next()?
        .parse()
        .ok()?;
    let cause = format!("otelsync supports Kubernetes from 1.{OLDEST_MINOR_VERSION} on");
    (minor < OLDEST_MINOR_VERSION).then(|| Problem::error(cause).fix("upgrade the cluster"))
}

/// With no commit in hand, only the rights that every daemon needs are asked for.
pub async fn rights(
    api: &Api,
    run: &Run,
    ceiling: &Ceiling,
    settings: &Settings,
    desired: Option<&Desired>,
) -> Check {
    let access = Access::new(api.clone(), !settings.namespaces.is_empty());
    let for_what = desired.map_or("for any commit", |_| "for this commit");
    let mut desired = desired.cloned().unwrap_or_default();
    let setup = Setup {
        instance: &settings.instance,
        state_namespace: &settings.state_namespace,
        ceiling,
        adopts: !settings.adopt.is_empty(),
        guards_rollouts: run.guarding.soak().is_some(),
        injection: injection_for(&desired, run.target.reading.injection),
        token_secret: run.serving.token_secret.as_deref(),
    };
    let reviewed = async {
        let optional = optional_rights::leave_out_lacking(&mut desired, &access).await?;
        // Its warnings are for those who apply the printed roles.
        let needed = needs_of(&desired, &setup, &mut Vec::new());
        let count = needed.len();
        Ok::<_, ApiError>((
            count,
            access.lacking(needed).await?,
            Vec::from_iter(optional),
        ))
    };
    let (count, lacking, optional) = match reviewed.await {
        Ok(reviewed) => reviewed,
        Err(error) => return Check::failed("rights", error.problem("review the daemon's rights")),
    };
    let mut problems = Vec::new();
    if !lacking.is_empty() {
        problems.push(daemon::lacking(&lacking));
    }
    if !optional.is_empty() {
        problems.push(daemon::lacking(&optional).into_warning());
    }
    let held = count - lacking.len();
    let detail = format!("{held} of the {count} that it needs {for_what} are held");
    Check::new("rights", detail, problems)
}

pub async fn state(api: &Api, settings: &Settings) -> Check {
    let state = match engine::read_state(api, settings).await {
        Ok(state) => state,
        Err(problem) => return Check::failed("state", problem),
    };
    let mut problems = Vec::from_iter(engine::check_may_lead(api, settings).await.err());
    let (instance, namespace) = (&settings.instance, &settings.state_namespace);
    let Some(state) = state else {
        problems.extend(missing_namespace(api, namespace).await);
        let detail = format!("{instance} has none in {namespace} yet");
        return Check::new("state", detail, problems);
    };
    problems.extend(state.hold.as_ref().map(|hold| hold.problem()));
    if state.paused {
        problems.push(Problem::warning("it is paused").fix("run `otelsync resume`"));
    }
    let commit = state.commit.as_deref().map_or("no commit yet", short);
    Check::new(
        "state",
        format!("{instance} in {namespace} is at {commit}"),
        problems,
    )
}

/// A confined daemon may not look, and then nothing is said.
async fn missing_namespace(api: &Api, name: &str) -> Option<Problem> {
    let id = ObjectId::new(Kind::NAMESPACE, None, name);
    let found = Location::new(built_in("v1", "Namespace"), &id)
        .get(api)
        .await;
    let problem = Problem::error(format!("the namespace {name} does not exist"));
    matches!(found, Ok(None)).then(|| problem.fix("create it, or correct --state-namespace"))
}

pub async fn served_apis(discovery: &Discovery, desired: &Desired) -> Check {
    let defined: Vec<_> = desired
        .units
        .values()
        .filter_map(|unit| unit.defines.as_deref())
        .collect();
    // Each with whether some unit can't go without it.
    let mut kinds = BTreeMap::<_, bool>::new();
    for unit in desired.units.values().filter(|unit| unit.is_applicable()) {
        for object in &unit.objects {
            let key = (&object.id.kind, &*object.version);
            *kinds.entry(key).or_default() |= !unit.may_go_without(&object.id.kind);
        }
    }
    // The sync itself brings those.
    kinds.retain(|(kind, _), _| defined.iter().all(|it| it.kind != **kind));
    let mut problems = Vec::new();
    for (&(kind, version), is_needed) in &kinds {
        let missing = Problem::error(format!("the cluster doesn't serve {kind} in {version}"));
        problems.push(match discovery.resolve(kind, version).await {
            Ok(Some(_)) => continue,
            Ok(None) if *is_needed => missing.fix("install its CRD"),
            Ok(None) => missing
                .into_warning()
                .fix("install its CRD; until then those objects are left out"),
            Err(error) => error.problem(format!("look up {kind}")),
        });
    }
    let served = kinds.len() - problems.len();
    let detail = format!("{served} of the {} kind(s) in use are served", kinds.len());
    if desired.has_parameters && policy_api::is_missing(discovery).await {
        problems.push(policy_api::missing());
    }
    Check::new("apis", detail, problems)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_version_is_the_charts_whatever_a_vendor_adds() {
        let chart = include_str!("../../../charts/otelsync/Chart.yaml");
        assert!(chart.contains(&format!("\">=1.{OLDEST_MINOR_VERSION}.0-0\"")));
        for (version, is_too_old) in [
            ("v1.29.15-eks-4f2d", true),
            ("v1.9.0", true),
            ("v1.30.0+k3s1", false),
            ("v1.100.1", false),
            ("", false),
        ] {
            assert_eq!(too_old(version).is_some(), is_too_old, "{version}");
        }
    }
}
