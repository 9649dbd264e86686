//! Whether the files that the daemon's flags name can be used.

use super::report::Check;
use crate::cli::run::Run;
use crate::cluster::api::Api;
use crate::problem::Problem;
use crate::report::notify;
use crate::secret;

/// The daemon's token. That of `--token-secret` is not there until a daemon has started.
pub async fn token(run: &Run, api: &Api, state_namespace: &str) -> Result<Option<String>, Problem> {
    if let Some(file) = &run.serving.token_file {
        return secret::read(file).map(Some);
    }
    match run.serving.stored_token(api, state_namespace) {
        Some(stored) => stored.read().await,
        None => Ok(None),
    }
}

/// Whether the Git host takes its own is seen in the fetch.
pub fn check(run: &Run, token: &Result<Option<String>, Problem>) -> Check {
    let mut outcomes = run.target.repository.check_files();
    outcomes.extend(run.check_files());
    outcomes.extend(run.writing.check_token(&run.target));
    // It was read with the flags.
    outcomes.extend(
        run.target
            .reading
            .sops_age_key_file
            .as_ref()
            .map(|_| Ok(())),
    );
    let webhook = run.notifying.notify_url_file.as_deref();
    outcomes.extend(webhook.map(|file| notify::read_url(file).map(drop)));
    let certificates = run.serving.certificates().transpose();
    outcomes.extend(certificates.map(|it| it?.check_expiry()));
    let usable = outcomes.iter().filter(|it| it.is_ok()).count();
    let detail = match outcomes.len() {
        0 => "none are given".to_owned(),
        all => format!("{usable} of {all} can be read"),
    };
    outcomes.push(run.serving.check_usage());
    let token = token.clone();
    outcomes.push(token.and_then(|it| run.serving.check_tokens_differ(it.as_deref())));
    let mut problems: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
    problems.sort();
    problems.dedup();
    Check::new("credentials", detail, problems)
}
