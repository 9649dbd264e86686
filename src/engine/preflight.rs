//! Keeps a process from leading an instance that is another's.

use crate::cluster::api::Api;
use crate::cluster::second_writer;
use crate::cluster::state::StateStore;
use crate::model::settings::Settings;
use crate::model::state::State;
use crate::problem::Problem;

/// To be called before the Lease is taken, as that is a write too, and keeps the rightful leader out.
pub async fn check_may_lead(api: &Api, settings: &Settings) -> Result<(), Problem> {
    let store = StateStore::new(api.clone(), &settings.state_namespace, &settings.instance);
    let state = store.read().await?;
    check_source(settings, state.as_ref())?;
    second_writer::check(api, settings, state.is_some()).await
}

pub fn check_source(settings: &Settings, state: Option<&State>) -> Result<(), Problem> {
    let Some(recorded) = state.and_then(|state| state.source.as_ref()) else {
        return Ok(());
    };
    if settings.rebind || *recorded == settings.origin {
        return Ok(());
    }
    let cause = format!(
        "the instance {} belongs to {}, path `{}`",
        settings.instance, recorded.repo, recorded.path
    );
    let fix = "choose another --instance, or pass --rebind to move it to this source";
    Err(Problem::error(cause).fix(fix))
}
