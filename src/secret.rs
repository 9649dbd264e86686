//! Reads credentials, and keeps them out of messages.

use std::path::Path;

use crate::problem::Problem;

pub const HIDDEN: &str = "(hidden)";
/// The name of the warning whose line must not be shown.
pub const INLINE_CREDENTIAL: &str = "inline-credential";

/// A token or secret, less the white space around it. An empty one would match too much, so it is refused.
pub fn read(file: &Path) -> Result<String, Problem> {
    let name = file.display();
    let text = std::fs::read_to_string(file).map_err(|error| unreadable(file, &error))?;
    match text.trim() {
        "" => Err(Problem::error(format!("{name} is empty")).fix("put the secret in it")),
        secret => Ok(secret.to_owned()),
    }
}

pub fn unreadable(file: &Path, error: &std::io::Error) -> Problem {
    let fix = match error.kind() {
        std::io::ErrorKind::InvalidData => "save it as text, in UTF-8",
        _ => "check the path and its permissions",
    };
    Problem::error(format!("can't read {}: {error}", file.display())).fix(fix)
}

/// `text` without any of `secrets`, and without the credentials of any URL in it.
pub fn hide(text: &str, secrets: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut secrets: Vec<_> = secrets.into_iter().collect();
    // A shorter one is likelier to be a word of the message than a credential.
    secrets.retain(|secret| secret.as_ref().len() >= 4);
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.as_ref().len()));
    let mut text = text.to_owned();
    for secret in secrets {
        text = text.replace(secret.as_ref(), HIDDEN);
    }
    hide_logins(&text)
}

/// `text` without the `user:password` of any URL in it. The user `git` of SSH addresses is no secret.
fn hide_logins(text: &str) -> String {
    let ends_authority = |character: char| character == '/' || character.is_whitespace();
    let mut parts = text.split("://");
    let mut shown = parts.next().unwrap_or_default().to_owned();
    for after_scheme in parts {
        shown += "://";
        let authority = after_scheme
            .split(ends_authority)
            .next()
            .unwrap_or_default();
        match authority.rsplit_once('@') {
            Some((login, _)) if login != "git" => {
                shown += HIDDEN;
                shown += &after_scheme[login.len()..];
            }
            _ => shown += after_scheme,
        }
    }
    shown
}

const CREDENTIAL_ENDINGS: &[&str] = &[
    "accesskey",
    "accountkey",
    "apikey",
    "applicationkey",
    "authorization",
    "connectionstring",
    "credentials",
    "datasource",
    "dsn",
    "headers",
    "honeycombteam",
    "htpasswd",
    "ingestionkey",
    "ingestkey",
    "instrumentationkey",
    "keypem",
    "licensekey",
    "pass",
    "passphrase",
    "passwd",
    "password",
    "privatekey",
    "secret",
    "secretkey",
    "sharedkey",
    "subscriptionkey",
    "token",
    "tokens",
];

/// Whether a setting of this name is likely to hold a credential.
pub fn names_a_credential(key: &str) -> bool {
    let key = key.to_lowercase().replace(['_', '-', '.'], "");
    // Datadog's is `key` under `api`.
    key == "api"
        || CREDENTIAL_ENDINGS
            .iter()
            .any(|ending| key.ends_with(ending))
}

/// Whether a value holds a pair such as `password=…`.
pub fn assigns_a_credential(value: &str) -> bool {
    value.rsplit('=').skip(1).any(names_a_credential)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hides_values_and_logins() {
        let text = "hunter2 at https://me:pw@host/a@b and ssh://git@host/c, see me@example.com";
        assert_eq!(
            hide(text, ["hunter2", "at"]),
            "(hidden) at https://(hidden)@host/a@b and ssh://git@host/c, see me@example.com"
        );
    }
}
