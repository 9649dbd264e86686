//! Builds otelsync as a static program. Zig compiles the C in it, and Rust's own linker and musl do the rest.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::architecture::Architecture;
use crate::harness::process::output;
use crate::harness::{project, text, tools};

pub const FEATURES: &str = "vendored-openssl";

pub struct Program {
    pub architecture: Architecture,
    pub file: PathBuf,
    /// What the build scripts have made, which tells the versions of the C libraries.
    pub build_folders: Vec<PathBuf>,
}

/// In one run of Cargo, as the last step of each keeps only one core busy.
pub fn build(architectures: &[Architecture]) -> Vec<Program> {
    let mut cargo = tools::cargo(&project(""));
    cargo.args([
        "build",
        "--locked",
        "--bin",
        "otelsync",
        "--profile",
        "image",
    ]);
    cargo.args([
        "--features",
        FEATURES,
        "--message-format",
        "json-render-diagnostics",
    ]);
    cargo
        .env_remove("OPENSSL_NO_VENDOR")
        .env("LIBZ_SYS_STATIC", "1");
    for architecture in architectures {
        add_target(&mut cargo, *architecture);
    }
    let printed = output(cargo.stderr(Stdio::inherit()));
    let messages: Vec<Value> = printed.lines().flat_map(serde_json::from_str).collect();
    let program = |&architecture: &Architecture| {
        let paths = |field: &str| {
            let all = messages.iter().map(|it| Path::new(text(&it[field])));
            let own = all.filter(|path| path.iter().any(|it| *it == *architecture.rust_target()));
            Vec::from_iter(own.map(Path::to_owned))
        };
        Program {
            architecture,
            file: paths("executable").pop().unwrap(),
            build_folders: paths("out_dir"),
        }
    };
    architectures.iter().map(program).collect()
}

fn add_target(cargo: &mut Command, architecture: Architecture) {
    let target = architecture.rust_target();
    // Without rustup, Cargo says itself if the target is missing.
    if let Ok(rustup) = which::which("rustup") {
        output(Command::new(rustup).args(["target", "add", &target]));
    }
    let suffix = target.replace('-', "_");
    // Zig knows the target by another name than the one that build scripts pass, and takes the last that it is given.
    let compile = format!("cc \"$@\" {}", architecture.zig_flags());
    cargo
        .args(["--target", &target])
        .env(
            format!("CC_{suffix}"),
            zig_script(&format!("{target}-cc"), &compile),
        )
        .env(format!("AR_{suffix}"), zig_script("ar", "ar \"$@\""))
        .env(
            format!("RANLIB_{suffix}"),
            zig_script("ranlib", "ranlib \"$@\""),
        )
        .env(
            format!("CARGO_TARGET_{}_LINKER", suffix.to_uppercase()),
            "rust-lld",
        );
}

/// OpenSSL's build takes a program of one word.
fn zig_script(name: &str, arguments: &str) -> PathBuf {
    let zig = tools::install("zig");
    let script = zig.with_file_name(format!("zig-{name}"));
    fs::write(
        &script,
        format!("#!/bin/sh\nexec '{}' {arguments}\n", zig.display()),
    )
    .unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    script
}
