//! Credentials that are written out in a definition. No message holds any part of a value.

use std::collections::HashSet;

use crate::collector::env::references;
use crate::definition::node::Data;
use crate::definition::{Definition, Node};
use crate::problem::{Problem, shorten};
use crate::secret::{INLINE_CREDENTIAL, names_a_credential};

/// Processors and connectors are left out: they name credentials in order to remove them from the data.
const SECTIONS: [&str; 4] = ["receivers", "exporters", "extensions", "service"];
/// A shorter default, as in `${env:TOKEN:-none}`, is a stand-in.
const MIN_DEFAULT_LENGTH: usize = 16;
/// Endings of settings that hold a credential only as one of several parts.
#[rustfmt::skip]
const COMPOSITES: [&str; 8] = [
    "connectionstring", "datasource", "dsn", "endpoint", "endpoints", "headers", "uri", "url",
];

#[derive(Default)]
struct Search<'a> {
    problems: Vec<Problem>,
    /// The variables that stand where a credential goes.
    variables: HashSet<&'a str>,
}

pub fn check(definition: &Definition, problems: &mut Vec<Problem>) {
    let mut search = Search::default();
    for section in SECTIONS {
        for (_, component) in definition.config.get(section).entries() {
            search.settings("", component);
        }
    }
    problems.append(&mut search.problems);
    in_variables(definition.written(&[]), &search.variables, problems);
}

/// For a `spec` that has no collector's config.
pub fn check_variables(spec: &Node, problems: &mut Vec<Problem>) {
    in_variables(spec, &HashSet::new(), problems);
}

/// `secret` are the variables that are known to stand where a credential goes.
fn in_variables(spec: &Node, secret: &HashSet<&str>, problems: &mut Vec<Problem>) {
    spec.walk(&mut |container| {
        for variable in container.get("env").items() {
            let name = variable.get("name").text().unwrap_or_default();
            let value = variable.get("value");
            let is_credential = takes_a_credential(name) || secret.contains(name);
            if holds_a_credential(name, is_credential, value) {
                let fix = "put it in a Secret, and take it with `valueFrom.secretKeyRef`";
                problems.push(warning(name, value).fix(fix));
            }
        }
    });
}

impl<'a> Search<'a> {
    /// Searches the map or list `settings`, which is written under the key `parent`.
    fn settings(&mut self, parent: &str, settings: &'a Node) {
        for (key, value) in settings.entries() {
            // Headers may be a list of pairs.
            let of_pair = settings.get("name").text().or(settings.get("key").text());
            let name = of_pair.filter(|_| key == "value").unwrap_or(key);
            let is_credential = match (parent, key) {
                ("api", "key") | ("htpasswd", "inline") => true,
                ("headers", _) if name.to_lowercase().ends_with("-key") => true,
                _ => takes_a_credential(name),
            };
            // A log's operators, too, name credentials in order to remove them.
            if key != "operators" {
                self.setting(name, is_credential, value);
            }
        }
    }

    fn setting(&mut self, name: &str, is_credential: bool, value: &'a Node) {
        if holds_a_credential(name, is_credential, value) {
            let fix = "put it in a Secret, take that into a variable under `spec.env`, and write `${env:NAME}` here";
            self.problems.push(warning(name, value).fix(fix));
        }
        if is_credential && let [only] = &references(value.text().unwrap_or_default())[..] {
            self.variables.insert(only.name);
        }
        for item in value.items() {
            self.setting(name, is_credential, item);
        }
        self.settings(name, value);
    }
}

fn warning(name: &str, value: &Node) -> Problem {
    let cause = format!("`{}` holds a credential in plain text", shorten(name, 64));
    Problem::warning(cause)
        .named(INLINE_CREDENTIAL)
        .at(value.at)
}

fn letters(name: &str) -> String {
    name.to_lowercase().replace(['_', '-', '.'], "")
}

fn is_composite(name: &str) -> bool {
    let name = letters(name);
    COMPOSITES.iter().any(|ending| name.ends_with(ending))
}

/// Narrower than what output hides, as hiding too much costs nothing and a false alarm does.
fn takes_a_credential(name: &str) -> bool {
    let word = letters(name);
    let is_lookalike = word == "api"
        || word.ends_with("bypass")
        || word.ends_with("tlssecret")
        || word.ends_with("maxtokens");
    names_a_credential(name) && !is_composite(name) && !is_lookalike
}

/// `is_credential` says that all of the value is meant as one.
fn holds_a_credential(name: &str, is_credential: bool, value: &Node) -> bool {
    let text = match &value.data {
        Data::Text(text) => text.trim(),
        Data::Number(_) => return is_credential && letters(name).contains("pass"),
        _ => return false,
    };
    if text.contains("PRIVATE KEY-----") {
        return true;
    }
    if is_credential {
        let defaults = references(text).into_iter().filter_map(|it| it.default);
        let mut long_defaults = defaults.filter(|default| default.len() >= MIN_DEFAULT_LENGTH);
        return is_written_out(text) || long_defaults.any(is_written_out);
    }
    has_password_in_url(text, name)
        || is_composite(name) && (assigns_a_credential(text) || has_mysql_password(text))
}

/// Whether `value` is the credential itself, and doesn't stand for one or point at one.
fn is_written_out(value: &str) -> bool {
    let is_variable = |word: &str| {
        let name = word.strip_prefix('$').unwrap_or_default();
        let is_of_name =
            |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_';
        !name.is_empty() && name.bytes().all(is_of_name)
    };
    let is_filled_later = ["${", "$(", "{{", "`"]
        .iter()
        .any(|mark| value.contains(mark))
        || value.ends_with('}') && !value.starts_with('{')
        || value.split(' ').any(is_variable);
    let is_stand_in =
        value.ends_with('>') && value.contains('<') || value.bytes().all(|byte| byte == b'*');
    let is_plain_word = ["basic", "bearer", "false", "no", "none", "true", "yes"]
        .iter()
        .any(|word| value.eq_ignore_ascii_case(word));
    let is_path = value.starts_with('/') && !value.contains(['+', '=']);
    !(is_filled_later || is_stand_in || is_plain_word || is_path)
}

fn has_password_in_url(text: &str, name: &str) -> bool {
    let is_dsn = letters(name).ends_with("dsn");
    text.split("://").skip(1).any(|rest| {
        let authority = rest.split(['/', ' ']).next().unwrap_or_default();
        let Some((login, _)) = authority.rsplit_once('@') else {
            return false;
        };
        match login.split_once(':') {
            Some((_, password)) => is_written_out(password),
            // A vendor's DSN has its key where the user's name would be.
            None => is_dsn && text.starts_with("http") && is_written_out(login),
        }
    })
}

/// Finds the password in `user:password@tcp(host)/database`.
fn has_mysql_password(text: &str) -> bool {
    let login = text.split_once("@tcp(").map(|(login, _)| login);
    let parts = login.and_then(|login| login.split_once(':'));
    parts.is_some_and(|(_, password)| is_written_out(password))
}

/// Finds `api_key=…` in a query, a list of headers or a connection string.
fn assigns_a_credential(text: &str) -> bool {
    let pairs = text.split(['?', '&', ';', ',', ' ']);
    let mut pairs = pairs.filter_map(|pair| pair.split_once('='));
    pairs.any(|(name, value)| takes_a_credential(name) && is_written_out(value))
}
