//! What a command on a workstation must know of an instance that a daemon runs.

use crate::cluster::api::Api;
use crate::cluster::state::StateStore;
use crate::cluster::{daemon, second_writer};
use crate::model::settings::Settings;
use crate::model::state::State;
use crate::object::Instance;
use crate::problem::Problem;
use crate::{compile, diff};

/// The namespace of the instance's state, if that is not the one in `settings` and we may look.
pub async fn state_elsewhere(api: &Api, settings: &Settings) -> Result<Option<String>, Problem> {
    if read_state(api, settings).await?.is_some() {
        return Ok(None);
    }
    second_writer::other_state(api, settings).await
}

pub async fn read_state(api: &Api, settings: &Settings) -> Result<Option<State>, Problem> {
    let store = StateStore::new(api.clone(), &settings.state_namespace, &settings.instance);
    store.read().await
}

/// The flags with which a command works as `owner`, as far as they can be found out.
pub(super) async fn flags_of(api: &Api, settings: &Settings, owner: &str) -> String {
    let mut flags = format!("--instance {owner} --state-namespace ");
    let found = match owner.parse() {
        Ok(instance) => locate(api, settings, instance).await.ok().flatten(),
        Err(_) => None,
    };
    let Some((namespace, state)) = found else {
        return flags + "NAMESPACE_OF_ITS_DAEMON";
    };
    flags += &namespace;
    if let Some(path) = other_path(&state, settings) {
        flags += &format!(" --path {path}");
    }
    flags
}

async fn locate(
    api: &Api,
    settings: &Settings,
    instance: Instance,
) -> Result<Option<(String, State)>, Problem> {
    let mut theirs = Settings {
        instance,
        ..settings.clone()
    };
    if let Some(namespace) = state_elsewhere(api, &theirs).await? {
        theirs.state_namespace = namespace;
    }
    let state = read_state(api, &theirs).await?;
    Ok(state.map(|state| (theirs.state_namespace, state)))
}

/// The path that the instance follows, if it is not the one that is compared.
fn other_path<'a>(state: &'a State, settings: &Settings) -> Option<&'a str> {
    let path = &state.source.as_ref()?.path;
    let shown = if path.is_empty() { "." } else { path };
    (*path != settings.origin.path).then_some(shown)
}

/// Warnings about the ways in which a comparison doesn't read the files as the daemon does.
pub async fn mismatches(
    api: &Api,
    settings: &Settings,
    reading: &compile::Settings,
) -> Result<Vec<Problem>, Problem> {
    let state = read_state(api, settings).await?;
    let mut warnings = Vec::new();
    if let Some(path) = state.as_ref().and_then(|state| other_path(state, settings)) {
        let cause = format!("the instance {} follows another path", settings.instance);
        warnings.push(Problem::warning(cause).fix(format!("pass `--path {path}`")));
    }
    // A reviewer may well lack the right to look into the daemon's namespace.
    let arguments = daemon::arguments(api, settings).await.unwrap_or_default();
    warnings.extend(diff::missing_flags(&arguments, reading));
    Ok(warnings)
}
