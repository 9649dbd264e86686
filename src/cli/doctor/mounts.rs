//! Copies of what a daemon's pod takes from Secrets and ConfigMaps, so that its flags work outside the pod.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::Value;
use tempfile::TempDir;

use crate::cluster::api::Api;
use crate::cluster::error::ApiError;
use crate::cluster::objects::{Location, built_in};
use crate::object::{Kind, ObjectId, items, text};
use crate::problem::Problem;

pub struct Mounts {
    /// Only this user may enter it, and it goes when this is dropped.
    folder: TempDir,
    /// By the path in the pod. A file has no copy if it, or another of its volume, could not be read.
    copies: Vec<(String, Option<PathBuf>)>,
    pub variables: Vec<(String, String)>,
    /// Secrets and keys that the pod needs and that are not there.
    pub problems: Vec<Problem>,
    /// Why some of what the pod has can't be had here.
    pub gap: Option<&'static str>,
}

impl Mounts {
    pub async fn copy(api: &Api, deployment: &Value) -> Result<Self, Problem> {
        let mut mounts = Self {
            folder: private_folder().map_err(no_copy)?,
            copies: Vec::new(),
            variables: Vec::new(),
            problems: Vec::new(),
            gap: None,
        };
        let namespace = text(&deployment["metadata"]["namespace"]);
        let pod = &deployment["spec"]["template"]["spec"];
        let container = &pod["containers"][0];
        for mount in items(&container["volumeMounts"]) {
            let mut volumes = items(&pod["volumes"]).iter();
            if let Some(volume) = volumes.find(|it| it["name"] == mount["name"]) {
                let path = text(&mount["mountPath"]);
                mounts.copy_volume(api, namespace, volume, path).await?;
            }
        }
        for variable in items(&container["env"]) {
            let value = mounts.value_of(api, namespace, variable).await?;
            let name = text(&variable["name"]).to_owned();
            mounts.variables.extend(value.map(|value| (name, value)));
        }
        for argument in items(&container["args"]).iter().map(text) {
            let (flag, path) = argument.split_once('=').unwrap_or_default();
            let names_file = flag.ends_with("-file") || flag == "--verify-commits";
            if names_file && mounts.copies.iter().all(|(known, _)| known != path) {
                mounts.copies.push((path.to_owned(), None));
                mounts.gap = Some("its flags name a file that only its pod has");
            }
        }
        Ok(mounts)
    }

    async fn value_of(
        &mut self,
        api: &Api,
        namespace: &str,
        variable: &Value,
    ) -> Result<Option<String>, Problem> {
        for (field, kind) in [
            ("secretKeyRef", Kind::SECRET),
            ("configMapKeyRef", Kind::CONFIG_MAP),
        ] {
            let source = &variable["valueFrom"][field];
            if source.is_object() {
                let id = ObjectId::new(kind, Some(namespace), text(&source["name"]));
                let is_optional = source["optional"] == true;
                let bytes = self
                    .read(api, &id, text(&source["key"]), is_optional)
                    .await?;
                return Ok(bytes.map(|it| String::from_utf8_lossy(&it).into_owned()));
            }
        }
        Ok(variable["value"].as_str().map(|value| self.expand(value)))
    }

    /// Fills `$(NAME)`, and takes `$$` for `$`, as Kubernetes does.
    pub fn expand(&self, text: &str) -> String {
        let fill = |part: &str| {
            let latest_first = self.variables.iter().rev();
            latest_first.fold(part.to_owned(), |part, (name, value)| {
                part.replace(&format!("$({name})"), value)
            })
        };
        Vec::from_iter(text.split("$$").map(fill)).join("$")
    }

    async fn copy_volume(
        &mut self,
        api: &Api,
        namespace: &str,
        volume: &Value,
        mount: &str,
    ) -> Result<(), Problem> {
        let mut files = Vec::new();
        for source in items(&volume["projected"]["sources"]) {
            let secret = &source["secret"];
            for item in items(&secret["items"]) {
                let id = ObjectId::new(Kind::SECRET, Some(namespace), text(&secret["name"]));
                let content = self.read(api, &id, text(&item["key"]), false).await?;
                files.push((text(&item["path"]), content));
            }
        }
        let is_whole = files.iter().all(|(_, content)| content.is_some());
        for (path, content) in files {
            let name = Path::new(path).file_name().unwrap_or("file".as_ref());
            let copy = self.folder.path().join(name);
            if let Some(content) = content.filter(|_| is_whole) {
                std::fs::write(&copy, content).map_err(no_copy)?;
            }
            self.copies
                .push((format!("{mount}/{path}"), is_whole.then_some(copy)));
        }
        Ok(())
    }

    async fn read(
        &mut self,
        api: &Api,
        id: &ObjectId,
        key: &str,
        is_optional: bool,
    ) -> Result<Option<Vec<u8>>, Problem> {
        let holder = match Location::new(built_in("v1", &id.kind.name), id)
            .get_json(api)
            .await
        {
            Err(ApiError::Denied(_)) => {
                self.gap = Some("you may not read its Secrets");
                return Ok(None);
            }
            found => found.map_err(|error| error.problem(format!("read {id}")))?,
        };
        let cause = match holder.as_ref().map(|it| it["data"][key].as_str()) {
            Some(Some(encoded)) if id.kind == Kind::SECRET => {
                return Ok(BASE64_STANDARD.decode(encoded).ok());
            }
            Some(Some(value)) => return Ok(Some(value.into())),
            Some(None) => format!("{id} has nothing under `{key}`, so the pod can't start"),
            None => format!("{id} does not exist, so the pod can't start"),
        };
        let problem =
            Problem::error(cause).fix("add it, or correct its name and key in the chart's values");
        if !is_optional && !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
        Ok(None)
    }

    /// A flag with its file's copy in place of the file. `None` if there is no copy.
    pub fn relocate(&self, argument: &str) -> Option<String> {
        let (flag, value) = argument.split_once('=').unwrap_or((argument, ""));
        match self.copies.iter().find(|(path, _)| path == value) {
            Some((_, copy)) => Some(format!("{flag}={}", copy.as_ref()?.display())),
            None => Some(argument.to_owned()),
        }
    }

    /// Names each file as the pod does.
    pub fn as_in_pod(&self, mut problem: Problem) -> Problem {
        let restore = |text: &str| {
            let copies = self.copies.iter();
            let copies = copies.filter_map(|(path, copy)| Some((path, copy.as_ref()?.to_str()?)));
            copies.fold(text.to_owned(), |text, (path, copy)| {
                text.replace(copy, path)
            })
        };
        problem.cause = restore(&problem.cause);
        problem.fix = problem.fix.as_deref().map(restore);
        problem.file = problem.file.map(|file| restore(&file).into());
        problem
    }
}

fn private_folder() -> std::io::Result<TempDir> {
    use std::os::unix::fs::PermissionsExt;
    let mut builder = tempfile::Builder::new();
    let only_ours = std::fs::Permissions::from_mode(0o700);
    builder.prefix("otelsync-").permissions(only_ours).tempdir()
}

fn no_copy(error: std::io::Error) -> Problem {
    Problem::error(format!("can't copy the daemon's credentials: {error}"))
        .fix("point TMPDIR at a writable folder")
}
