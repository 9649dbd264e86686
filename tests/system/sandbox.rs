//! Runs a program as its pod would: not as root, on a read-only root, with a projected token and its own mounts.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::harness::plane::Plane;
use crate::harness::process::Scratch;
use crate::harness::{items, text, tools};

pub struct Sandbox {
    pub files: Scratch,
}

impl Sandbox {
    pub fn new(plane: &Plane, namespace: &str, token: &str) -> Self {
        let files = Scratch::new();
        for (name, content) in [
            ("ca.crt", &*plane.authority),
            ("namespace", namespace),
            ("token", token),
        ] {
            files.write(&format!("account/{name}"), content);
        }
        Self { files }
    }

    /// `volumes` gives the folder that stands for each of the container's mounts.
    pub fn command(
        &self,
        plane: &Plane,
        binary: &Path,
        namespace: &str,
        container: &Value,
        volumes: &dyn Fn(&str) -> PathBuf,
    ) -> Command {
        let mut bwrap = tools::command("bwrap");
        bwrap.args([
            "--unshare-user",
            "--uid",
            "1000770000",
            "--gid",
            "0",
            "--clearenv",
            "--dev",
            "/dev",
        ]);
        for system in ["/usr", "/lib", "/lib64", "/etc/ssl", "/proc", "/sys"] {
            bwrap.args(["--ro-bind-try", system, system]);
        }
        bwrap.arg("--ro-bind").arg(binary).arg("/program");
        self.add_pod(&mut bwrap, plane, namespace, container, volumes);
        bwrap.arg("/program");
        bwrap.args(items(&container["args"]).iter().map(text));
        bwrap
    }

    /// Adds what a kubelet adds to a container's root, and then makes that read-only.
    pub fn add_pod(
        &self,
        bwrap: &mut Command,
        plane: &Plane,
        namespace: &str,
        container: &Value,
        volumes: &dyn Fn(&str) -> PathBuf,
    ) {
        bwrap
            .args(["--cap-drop", "ALL", "--ro-bind"])
            .arg(self.files.join("account"))
            .arg("/var/run/secrets/kubernetes.io/serviceaccount");
        for mount in items(&container["volumeMounts"]) {
            let is_read_only = mount["readOnly"] == true;
            bwrap.arg(if is_read_only { "--ro-bind" } else { "--bind" });
            bwrap.arg(volumes(text(&mount["name"])));
            bwrap.arg(text(&mount["mountPath"]));
        }
        bwrap.args([
            "--setenv",
            "KUBERNETES_SERVICE_HOST",
            "127.0.0.1",
            "--setenv",
            "KUBERNETES_SERVICE_PORT",
            &plane.port.to_string(),
        ]);
        for variable in items(&container["env"]) {
            let from_field = variable["valueFrom"]["fieldRef"]["fieldPath"]
                .as_str()
                .map(|field| match field {
                    "metadata.namespace" => namespace,
                    "metadata.name" => "pod",
                    _ => "127.0.0.1",
                });
            if let Some(value) = variable["value"].as_str().or(from_field) {
                bwrap.args(["--setenv", text(&variable["name"]), value]);
            }
        }
        bwrap.args(["--remount-ro", "/"]);
    }
}
