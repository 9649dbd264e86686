//! Finds the collector in a pod, and the config that its arguments name.

use serde_json::{Map, Value};

use crate::collector::merge;
use crate::definition::Node;
use crate::definition::yaml::{self, Dialect};
use crate::object::{items, text};
use crate::problem::Problem;

/// Where the published images look if they are given no argument.
const DEFAULT_FILES: [&str; 3] = [
    "/etc/otelcol/config.yaml",
    "/etc/otelcol-contrib/config.yaml",
    "/etc/otelcol-k8s/config.yaml",
];
/// The flags whose value may be the next word.
const WITH_VALUE: [&str; 3] = ["config", "set", "feature-gates"];

/// A container's command and arguments, taken apart.
#[derive(Default)]
pub struct Invocation {
    pub command: Vec<String>,
    pub flags: Map<String, Value>,
    pub sources: Vec<String>,
    /// Arguments that a definition has no place for.
    pub unplaced: Vec<String>,
}

pub struct Config {
    pub json: Value,
    /// The paths of the mounts that brought it, and the names of their ConfigMaps.
    pub mounts: Vec<(String, String)>,
}

impl Invocation {
    pub fn of(container: &Value) -> Self {
        let mut invocation = Self::default();
        let has_command = !items(&container["command"]).is_empty();
        let mut words = items(&container["command"])
            .iter()
            .chain(items(&container["args"]))
            .map(text);
        while let Some(word) = words.next() {
            let Some(flag) = word.strip_prefix("--") else {
                invocation.leave(word.to_owned(), has_command);
                continue;
            };
            let (name, value) = match flag.split_once('=') {
                Some(pair) => pair,
                None if WITH_VALUE.contains(&flag) => (flag, words.next().unwrap_or_default()),
                None => (flag, "true"),
            };
            match (name, invocation.flags.get(name)) {
                ("config", _) => invocation.sources.push(value.to_owned()),
                ("feature-gates", Some(earlier)) => {
                    invocation.flags[name] = format!("{},{value}", text(earlier)).into()
                }
                // `args` holds one of each flag, and comes after `command`.
                (_, Some(earlier)) => {
                    invocation.leave(format!("--{name}={}", text(earlier)), has_command);
                    invocation.flags[name] = value.into();
                }
                (_, None) => _ = invocation.flags.insert(name.to_owned(), value.into()),
            }
        }
        invocation
    }

    fn leave(&mut self, word: String, has_command: bool) {
        if has_command {
            self.command.push(word)
        } else {
            self.unplaced.push(word)
        }
    }
}

/// By its image. One that has another name is known by its config.
pub fn has_collectors_image(container: &Value) -> bool {
    let name = text(&container["image"])
        .rsplit('/')
        .next()
        .unwrap_or_default();
    ["opentelemetry-collector", "otelcol", "otel-collector"]
        .iter()
        .any(|known| name.contains(known))
}

/// `config_map` gives the ConfigMap of a name in the pod's namespace.
pub fn of<'a>(
    container: &Value,
    pod: &Value,
    config_map: impl Fn(&str) -> Option<&'a Value>,
) -> Result<Config, Problem> {
    let mut sources = Invocation::of(container).sources;
    if sources.is_empty() {
        let mounted = DEFAULT_FILES
            .into_iter()
            .find(|path| find_file(path, container, pod).is_some());
        sources.extend(mounted.map(str::to_owned));
    }
    let elsewhere = || {
        Problem::error("its config is not in a ConfigMap that it mounts")
            .fix("write its definition by hand")
    };
    let (mut files, mut mounts) = (Vec::new(), Vec::new());
    for source in &sources {
        let path = source.strip_prefix("file:").unwrap_or(source);
        let (mount, name, key) = find_file(path, container, pod).ok_or_else(elsewhere)?;
        let content = config_map(name).and_then(|it| it["data"][key].as_str()).ok_or_else(|| {
            let problem = Problem::error(format!("its config is `{key}` of the ConfigMap {name}, which the input lacks"));
            problem.fix(format!("add a line `---` and the output of `kubectl get configmap {name} -o yaml` to the input"))
        })?;
        let unreadable =
            |it: Problem| Problem::error(format!("line {} of its config: {}", it.line, it.cause));
        files.extend(
            yaml::parse(content.as_bytes(), Dialect::Collector)
                .map_err(unreadable)?
                .into_iter()
                .next(),
        );
        mounts.push((mount.to_owned(), name.to_owned()));
    }
    let json = match &files[..] {
        [] => return Err(elsewhere()),
        [only] => Node::to_json(only),
        several => merge(several).to_json(),
    };
    Ok(Config { json, mounts })
}

/// The path of the mount that holds a file, its ConfigMap's name, and the key there.
fn find_file<'a>(
    path: &'a str,
    container: &'a Value,
    pod: &'a Value,
) -> Option<(&'a str, &'a str, &'a str)> {
    let below = |mount: &'a Value| {
        let rest = path.strip_prefix(text(&mount["mountPath"]).trim_end_matches('/'))?;
        match rest.strip_prefix('/') {
            Some(file) => Some((mount, file)),
            None => rest.is_empty().then(|| (mount, text(&mount["subPath"]))),
        }
    };
    let mounts = items(&container["volumeMounts"]).iter().filter_map(below);
    let (mount, file) = mounts.max_by_key(|(mount, _)| text(&mount["mountPath"]).len())?;
    let volume = items(&pod["volumes"])
        .iter()
        .find(|it| it["name"] == mount["name"])?;
    let source = volume.get("configMap")?;
    let item = items(&source["items"])
        .iter()
        .find(|item| item["path"] == file || file.is_empty());
    Some((
        text(&mount["mountPath"]),
        text(&source["name"]),
        item.map_or(file, |item| text(&item["key"])),
    ))
}
