//! Builds the image's kustomize from its published module.

use std::path::PathBuf;

use crate::architecture::Architecture;
use crate::harness::process::output;
use crate::harness::tools;

/// Another release may build an overlay differently, and so roll collectors.
const MODULE: &str = "sigs.k8s.io/kustomize/kustomize/v5@v5.7.1";

pub fn build(architecture: Architecture) -> PathBuf {
    eprintln!("Building kustomize for {architecture}");
    let setting = |name| {
        output(tools::command("go").args(["env", name]))
            .trim()
            .to_owned()
    };
    // Go installs for another processor only below GOPATH, so it gets one of ours.
    let home = tools::cache().join("image-go");
    let mut go = tools::command("go");
    go.args(["install", "-trimpath", "-ldflags=-s -w", MODULE])
        .envs([
            ("CGO_ENABLED", "0"),
            ("GOOS", "linux"),
            ("GOFLAGS", ""),
            ("GOBIN", ""),
        ])
        .env("GOARCH", architecture.to_string())
        .env("GOMODCACHE", setting("GOMODCACHE"))
        .env("GOPATH", &home);
    output(&mut go);
    let platform = format!("linux_{architecture}");
    if platform == format!("{}_{}", setting("GOHOSTOS"), setting("GOHOSTARCH")) {
        home.join("bin/kustomize")
    } else {
        home.join("bin").join(platform).join("kustomize")
    }
}
