//! Finds the programs that the tests need, and installs those that are missing from conda-forge, once.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

const USUAL_KUBERNETES: &str = "1.34.3";
const OF_KUBERNETES: [&str; 4] = [
    "etcd",
    "kube-apiserver",
    "kube-controller-manager",
    "kubectl",
];

/// A release of Kubernetes that is to be run in place of whatever is at hand.
fn chosen_kubernetes() -> Option<String> {
    env::var("OTELSYNC_KUBERNETES").ok()
}

fn packages(program: &str) -> Vec<String> {
    if OF_KUBERNETES.contains(&program) {
        let version = chosen_kubernetes().unwrap_or(USUAL_KUBERNETES.to_owned());
        let [server, client] = ["server", "client"].map(|it| format!("kubernetes-{it}={version}"));
        return vec![server, client, "etcd".to_owned()];
    }
    let packages: &[&str] = match program {
        "helm" => &["kubernetes-helm"],
        "kustomize" => &["kustomize"],
        "sops" | "age-keygen" => &["go-sops", "age"],
        "gitea" => &["gitea"],
        "bwrap" => &["bubblewrap"],
        "ssh-keygen" => &["openssh"],
        "gpg" | "gpgconf" => &["gnupg"],
        "git" => &["git"],
        "go" => &["go-nocgo"],
        "actionlint" => &["actionlint", "shellcheck"],
        "crane" => &["crane"],
        "zig" => &["zig=0.15.2"],
        "qemu-execve-aarch64" => &["qemu-execve-aarch64"],
        other => panic!("{other} is needed on PATH; install it with your system's package manager"),
    };
    packages.iter().map(|it| it.to_string()).collect()
}

pub fn cache() -> PathBuf {
    let base = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or(env::home_dir().map(|home| home.join(".cache")));
    let folder = base.unwrap_or_else(env::temp_dir).join("otelsync-tools");
    fs::create_dir_all(&folder).unwrap();
    folder
}

pub fn find(program: &str) -> PathBuf {
    if OF_KUBERNETES.contains(&program) && chosen_kubernetes().is_some() {
        return install(program);
    }
    let asset = env::var_os("KUBEBUILDER_ASSETS").map(|folder| PathBuf::from(folder).join(program));
    asset
        .filter(|path| path.is_file())
        .or_else(|| which::which(program).ok())
        .unwrap_or_else(|| install(program))
}

pub fn command(program: &str) -> Command {
    Command::new(find(program))
}

/// Our own copy, whatever is on `PATH`.
pub fn install(program: &str) -> PathBuf {
    install_packages(&packages(program))
        .join("bin")
        .join(program)
}

/// Returns the folder that they are installed in.
pub fn install_packages(packages: &[String]) -> PathBuf {
    let prefix = cache().join(packages[0].replace('=', "-"));
    let lock = File::create(cache().join("lock")).unwrap();
    lock.lock().unwrap();
    if !prefix.join("complete").exists() {
        let installer =
            ["micromamba", "mamba", "conda"].iter().find_map(|name| which::which(name).ok()).unwrap_or_else(|| {
                panic!(
                    "{} is needed. Put its programs on PATH or in KUBEBUILDER_ASSETS, or install micromamba \
                 (https://mamba.readthedocs.io) and run this again, to get it from conda-forge",
                    packages.join(" ")
                )
            });
        eprintln!(
            "installing {} into {}",
            packages.join(" "),
            prefix.display()
        );
        // What an interrupted install left.
        fs::remove_dir_all(&prefix).ok();
        let mut create = Command::new(installer);
        super::process::output(
            create
                .args([
                    "create",
                    "--yes",
                    "--quiet",
                    "--override-channels",
                    "-c",
                    "conda-forge",
                    "-p",
                ])
                .arg(&prefix)
                .args(packages),
        );
        fs::write(prefix.join("complete"), "").unwrap();
    }
    prefix
}

/// Builds one of the project's Go programs. Go's own cache makes a second build quick.
pub fn build_go(folder: &str, tags: &str, flags: &[&str]) -> PathBuf {
    let binary = cache().join(format!("{folder}-{tags}").replace(['/', ','], "-"));
    super::process::output(
        command("go")
            .arg("build")
            .args(flags)
            // The compiler then spends less of its time collecting garbage.
            .env("GOGC", "400")
            .args(["-tags", tags, "-o"])
            .arg(&binary)
            .current_dir(super::project(folder)),
    );
    binary
}

/// Cargo in `folder`, less the variables by which it describes this program. They would make it build some crates again.
pub fn cargo(folder: &Path) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    for (name, _) in env::vars() {
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    cargo.current_dir(folder);
    cargo
}
