//! How the chart runs an instance's daemon.

use serde_json::Value;

use super::access::Access;
use super::api::Api;
use super::call::Call;
use super::error::ApiError;
use super::objects::built_in;
use super::watch;
use crate::model::settings::Settings;
use crate::object::{Resource, items, text};
use crate::rbac::Right;

const CHART_LABEL: &str = "app.kubernetes.io/name=otelsync";

/// The arguments of its container. There are none if the chart didn't install it in the state's namespace,
/// or if we may not look there.
pub async fn arguments(api: &Api, settings: &Settings) -> Result<Vec<String>, ApiError> {
    let right = Right::new("list", "deployments.apps").within(Some(&settings.state_namespace));
    let is_confined = !settings.namespaces.is_empty();
    if !Access::new(api.clone(), is_confined).holds(&right).await? {
        return Ok(Vec::new());
    }
    let own_flag = format!("--instance={}", settings.instance);
    let all = deployments(api, Some(&settings.state_namespace)).await?;
    let mut each = all.iter().map(arguments_of);
    Ok(each.rfind(|it| it.contains(&own_flag)).unwrap_or_default())
}

/// The chart's, in one namespace or in all.
pub async fn deployments(api: &Api, namespace: Option<&str>) -> Result<Vec<Value>, ApiError> {
    of_chart(api, built_in("apps/v1", "Deployment"), namespace).await
}

pub async fn pods(api: &Api, namespace: &str) -> Result<Vec<Value>, ApiError> {
    of_chart(api, built_in("v1", "Pod"), Some(namespace)).await
}

pub fn arguments_of(deployment: &Value) -> Vec<String> {
    let listed = items(&deployment["spec"]["template"]["spec"]["containers"][0]["args"]);
    listed.iter().map(|it| text(it).to_owned()).collect()
}

async fn of_chart(
    api: &Api,
    resource: &Resource,
    namespace: Option<&str>,
) -> Result<Vec<Value>, ApiError> {
    let mut found = Vec::new();
    let keep = |json: &[u8]| {
        found.push(serde_json::from_slice(json)?);
        Ok(())
    };
    let list = Call::on("list", resource, namespace, None);
    watch::list(api, &list.query("labelSelector", CHART_LABEL), keep).await?;
    Ok(found)
}
