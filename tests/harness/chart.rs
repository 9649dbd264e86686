//! The chart as a Helm release in a world's first namespace, and what a kubelet would take from it.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::Value;

use super::process::{Scratch, output};
use super::world::World;
use super::{items, project, text};

pub struct Release<'a>(pub &'a World<'a>);

impl Release<'_> {
    #[track_caller]
    pub fn helm(&self, arguments: &[&str]) -> String {
        let mut helm = self.0.plane.command("helm");
        output(helm.args(arguments).args(["--namespace", &self.0.ns]))
    }

    /// Installs today's chart, or upgrades to it and keeps the earlier values.
    #[track_caller]
    pub fn set(&self, values: &Value) {
        self.set_from(&project("charts/otelsync"), values);
    }

    #[track_caller]
    pub fn set_from(&self, chart: &Path, values: &Value) {
        let file = self.0.folder.write("values.json", values.to_string());
        let (chart, file) = (chart.to_str().unwrap(), file.to_str().unwrap());
        self.helm(&[
            "upgrade",
            "--install",
            "--reuse-values",
            "otelsync",
            chart,
            "--values",
            file,
        ]);
    }

    pub fn instance(&self) -> String {
        format!("{}.otelsync", self.0.ns)
    }

    pub fn pod(&self) -> Value {
        self.0.get("Deployment", "otelsync")["spec"]["template"]["spec"].clone()
    }

    pub fn account_token(&self) -> String {
        self.0.admin.as_account(&self.0.ns, "otelsync").token
    }

    /// The one that the daemon has made.
    pub fn api_token(&self) -> String {
        self.secret_value("otelsync-token", "token")
    }

    fn secret_value(&self, name: &str, key: &str) -> String {
        let secret = self.0.get("Secret", name);
        let bytes = BASE64_STANDARD.decode(text(&secret["data"][key])).unwrap();
        String::from_utf8(bytes).unwrap()
    }

    /// Fills a folder of `files` as the pod's volume of this name.
    pub fn volume(&self, files: &Scratch, name: &str) -> PathBuf {
        let pod = self.pod();
        let volume = items(&pod["volumes"]).iter().find(|it| it["name"] == name);
        for source in items(&volume.unwrap()["projected"]["sources"]) {
            let secret = &source["secret"];
            for item in items(&secret["items"]) {
                let value = self.secret_value(text(&secret["name"]), text(&item["key"]));
                files.write(&format!("{name}/{}", text(&item["path"])), value);
            }
        }
        let folder = files.join(name);
        std::fs::create_dir_all(&folder).unwrap();
        folder
    }
}
