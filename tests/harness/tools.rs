//! Finds the programs that the tests need, and installs those that are missing from conda-forge, once.

use std::env;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

const KUBERNETES: &[&str] = &[
    "kubernetes-server=1.34.3",
    "kubernetes-client=1.34.3",
    "etcd",
];

fn packages(program: &str) -> &'static [&'static str] {
    match program {
        "etcd" | "kube-apiserver" | "kube-controller-manager" | "kubectl" => KUBERNETES,
        "helm" => &["kubernetes-helm"],
        "kustomize" => &["kustomize"],
        "sops" | "age-keygen" => &["go-sops", "age"],
        "gitea" => &["gitea"],
        "bwrap" => &["bubblewrap"],
        "ssh-keygen" => &["openssh"],
        "git" => &["git"],
        "go" => &["go-nocgo"],
        "actionlint" => &["actionlint", "shellcheck"],
        other => panic!("{other} is needed on PATH; install it with your system's package manager"),
    }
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
    let packages = packages(program);
    let prefix = cache().join(packages[0].replace('=', "-"));
    let lock = File::create(cache().join("lock")).unwrap();
    lock.lock().unwrap();
    if !prefix.join("complete").exists() {
        let installer =
            ["micromamba", "mamba", "conda"].iter().find_map(|name| which::which(name).ok()).unwrap_or_else(|| {
                panic!(
                    "{program} is needed. Put it on PATH or in KUBEBUILDER_ASSETS, or install micromamba \
                 (https://mamba.readthedocs.io) and run this again, to get it from conda-forge: {}",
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
    prefix.join("bin").join(program)
}

/// Builds one of the project's Go programs. Go's own cache makes a second build quick.
pub fn build_go(folder: &str, tags: &str) -> PathBuf {
    let binary = cache().join(format!("{folder}-{tags}").replace(['/', ','], "-"));
    super::process::output(
        command("go")
            .args(["build", "-tags", tags, "-o"])
            .arg(&binary)
            .current_dir(super::project(folder)),
    );
    binary
}
