//! Holds a team's layer to what it may do: add its own, use what is offered, and reach nothing else.

use super::naming::{PIPELINES, layer_of};
use crate::collector::is_type;
use crate::definition::layer::admission::{Admission, OFFERS, SECTIONS, TEAMS, TYPES};
use crate::definition::node::{Data, Node};
use crate::problem::Problem;

/// Types that read the pod's files, variables or token whatever their settings are, start other types, or become its probes.
const NEVER: [&str; 24] = [
    "cgroup_runtime",
    "db_storage",
    "docker_stats",
    "file",
    "file_log",
    "file_stats",
    "file_storage",
    "health_check",
    "healthcheckv2",
    "host_metrics",
    "journald",
    "jmx",
    "kubelet_stats",
    "named_pipe",
    "opamp",
    "otlp_json_file",
    "podman_stats",
    "pprof",
    "receiver_creator",
    "remote_tap",
    "resource_detection",
    "sql_query",
    "ssh_check",
    "zpages",
];
/// A setting with one of these words in its name reaches into the pod.
const REACHING_WORDS: [&str; 16] = [
    "command",
    "dir",
    "directory",
    "env",
    "exec",
    "file",
    "filename",
    "files",
    "folder",
    "keytab",
    "kubeconfig",
    "path",
    "paths",
    "pkcs11",
    "socket",
    "tpm",
];
/// Except these, which are parts of a URL.
const URL_PATHS: [&str; 2] = ["url_path", "metrics_path"];
/// Maps whose keys are the user's own words, and no settings.
const FREE_KEYS: [&str; 5] = [
    "const_labels",
    "external_labels",
    "headers",
    "labels",
    "params",
];
const LOCAL_SCHEMES: [&str; 5] = [
    "unix:",
    "unix-abstract:",
    "unixgram:",
    "unixpacket:",
    "file:",
];
const LOCAL_CHOICES: [&str; 4] = ["unix", "unixgram", "unixpacket", "kubeconfig"];

pub struct Vetting<'a> {
    pub admission: &'a Admission,
    /// The collector's config with no team's part in it.
    pub platform: &'a Node,
    pub team: &'a str,
    pub problems: Vec<Problem>,
}

impl Vetting<'_> {
    fn refuse(&mut self, node: &Node, cause: impl Into<String>, fix: impl Into<String>) {
        self.problems
            .push(Problem::error(cause).fix(fix).at(node.at));
    }

    pub fn check(&mut self, spec: &Node) {
        if !self.admission.admits(self.team) {
            let cause = format!("the collector doesn't admit the namespace {}", self.team);
            return self.refuse(
                spec,
                cause,
                format!("ask its owners to add it to `{TEAMS}`"),
            );
        }
        let config = spec.get("config");
        self.only(spec, &["config"], "touch the pod");
        self.only(
            config,
            &[&SECTIONS[..], &["service"]].concat(),
            "have this in its config",
        );
        self.only(
            config.get("service"),
            &["pipelines", "extensions"],
            "change the collector as a whole",
        );
        for section in SECTIONS {
            self.expect_map(config.get(section));
            for (id, settings) in config.get(section).entries() {
                self.component(section, id, settings);
            }
        }
        let pipelines = config.dig(&PIPELINES);
        if pipelines.entries().next().is_none() {
            self.refuse(
                spec,
                "the layer has no pipeline",
                "add one under `config.service.pipelines`",
            );
        }
        for (name, pipeline) in pipelines.entries() {
            self.id(name, pipeline);
            self.expect_map(pipeline);
            for (side, list) in pipeline.entries() {
                self.members(side, list, config);
            }
        }
        self.members("extensions", config.dig(&["service", "extensions"]), config);
    }

    fn only(&mut self, map: &Node, allowed: &[&str], deed: &str) {
        for (key, node) in map.entries().filter(|(key, _)| !allowed.contains(key)) {
            self.refuse(
                node,
                format!("a team's layer can't {deed}, as `{key}` would"),
                "remove it",
            );
        }
    }

    fn expect_map(&mut self, node: &Node) {
        if !node.is_map() && !node.is_null() {
            self.refuse(node, "this is not a map", "check its indentation");
        }
    }

    fn id(&mut self, id: &str, node: &Node) {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_./-".contains(letter);
        if !id.chars().all(is_plain) || id.ends_with('/') || id.len() > 200 {
            self.refuse(
                node,
                format!("`{id}` is not a name that a team can give"),
                "write TYPE or TYPE/NAME, of letters, digits, `.`, `_` and `-`",
            );
        }
    }

    fn component(&mut self, section: &str, id: &str, settings: &Node) {
        self.id(id, settings);
        self.expect_map(settings);
        let admitted = self.admission.types(section);
        if is_type(id, &NEVER) {
            let cause = format!("`{id}` reaches into the collector's pod, so no team can have one");
            self.refuse(settings, cause, "ask the collector's owners to offer one");
        } else if !is_type(id, &admitted) {
            let cause = format!(
                "the collector doesn't admit `{id}` under `{section}`, where it admits {}",
                listed(&admitted)
            );
            self.refuse(
                settings,
                cause,
                format!("ask its owners to add the type to `{TYPES}`"),
            );
        }
        let offered = self.admission.offered("extensions", self.team);
        self.settings(settings, false, &offered);
    }

    fn settings(&mut self, node: &Node, has_free_keys: bool, offered_extensions: &[String]) {
        if let Some(text) = node.text() {
            self.text(text, node, offered_extensions);
        }
        for item in node.items() {
            self.settings(item, false, offered_extensions);
        }
        for (key, value) in node.entries() {
            self.key(key, value, has_free_keys && !value.is_map());
            self.settings(value, FREE_KEYS.contains(&key), offered_extensions);
        }
    }

    fn key(&mut self, key: &str, value: &Node, is_free: bool) {
        let name = key.to_lowercase();
        let is_url_path = URL_PATHS.iter().any(|ending| name.ends_with(ending));
        let reaches = !is_url_path && name.split('_').any(|word| REACHING_WORDS.contains(&word));
        let is_local_choice = value
            .text()
            .is_some_and(|text| LOCAL_CHOICES.contains(&&*text.to_lowercase()));
        let is_local = is_local_choice && ["transport", "network", "auth_type"].contains(&&*name);
        if key.contains("::") || has_variable(key) {
            self.refuse(
                value,
                format!("a team's layer can't have the key `{key}`"),
                "write it as a plain key",
            );
        } else if !is_free && (reaches || is_local) {
            let cause = format!(
                "`{key}` reaches the collector's files or variables, which a team's layer can't"
            );
            self.refuse(
                value,
                cause,
                "write the value itself, or ask the collector's owners to offer such a component",
            );
        }
    }

    fn text(&mut self, text: &str, node: &Node, offered_extensions: &[String]) {
        // The collector takes the white space off each part of an id.
        let id: String = text.split_whitespace().collect();
        let is_foreign =
            self.platform.get("extensions").entry(&id).is_some() || layer_of(&id).is_some();
        if has_variable(text) {
            let cause = "a team's layer can't read the collector's variables or files by `$`";
            self.refuse(
                node,
                cause,
                "write the value itself, and `$$1` for a group of a pattern",
            );
        } else if LOCAL_SCHEMES
            .iter()
            .any(|scheme| id.to_lowercase().starts_with(scheme))
        {
            self.refuse(
                node,
                "this address is in the collector's own pod",
                "write a host and a port",
            );
        } else if is_foreign && !offered_extensions.contains(&id) {
            let cause = format!("`{id}` is another's extension, and is not offered");
            self.refuse(
                node,
                cause,
                format!(
                    "name your own otherwise, or ask the collector's owners to add it to `{OFFERS}`"
                ),
            );
        }
    }

    fn members(&mut self, side: &str, list: &Node, config: &Node) {
        if !list.is_null() && !matches!(list.data, Data::List(_)) {
            return self.refuse(list, "this is not a list", "put the ids in brackets");
        }
        // The collector starts the extensions that it offers by itself.
        let offered = if side == "extensions" {
            Vec::new()
        } else {
            self.admission.offered(side, self.team)
        };
        for member in list.items() {
            let id = member.text().unwrap_or_default();
            let is_connector = ["receivers", "exporters"].contains(&side)
                && config.get("connectors").entry(id).is_some();
            if config.get(side).entry(id).is_none()
                && !is_connector
                && !offered.iter().any(|it| it == id)
            {
                let cause = format!(
                    "`{id}` is not the layer's own, and under `{side}` the collector offers {}",
                    listed(&offered)
                );
                self.refuse(
                    member,
                    cause,
                    format!("define it, or ask the collector's owners to add it to `{OFFERS}`"),
                );
            }
        }
    }
}

/// Some releases fill in `$NAME`, and some even `$${NAME}`.
fn has_variable(text: &str) -> bool {
    let starts_name =
        |rest: &str| rest.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    text.contains("${") || text.replace("$$", "").split('$').skip(1).any(starts_name)
}

fn listed(words: &[impl AsRef<str>]) -> String {
    let quoted: Vec<_> = words
        .iter()
        .map(|word| format!("`{}`", word.as_ref()))
        .collect();
    if quoted.is_empty() {
        "nothing".to_owned()
    } else {
        quoted.join(", ")
    }
}
