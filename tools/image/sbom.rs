//! The list of all that is in the image, as CycloneDX.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::contents::Data;
use crate::harness::process::output;
use crate::harness::{project, text, tools};
use crate::program::{FEATURES, Program};

/// Those that crates compile in, each with a header that its build leaves and the macro that has its version there.
const C_LIBRARIES: [(&str, &str, &str); 4] = [
    ("libgit2", "include/git2/version.h", "LIBGIT2_VERSION"),
    ("libssh2", "include/libssh2.h", "LIBSSH2_VERSION"),
    (
        "openssl",
        "openssl-build/install/usr/local/include/openssl/opensslv.h",
        "OPENSSL_FULL_VERSION_STR",
    ),
    ("zlib", "include/zlib.h", "ZLIB_VERSION"),
];

pub fn of(program: &Program, kustomize: &Path, data: &Data) -> String {
    let components = [
        crates(program),
        C_LIBRARIES
            .map(|library| c_library(program, library))
            .into(),
        rust_runtime(),
        go_modules(kustomize),
        conda_packages(data),
    ];
    let image =
        json!({"type": "container", "name": "otelsync", "version": env!("CARGO_PKG_VERSION")});
    let sbom = json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {"component": image},
        "components": components.concat(),
    });
    format!("{sbom:#}\n")
}

fn component(registry: &str, name: &str, version: &str, licence: Option<&str>) -> Value {
    let url = format!("pkg:{registry}/{name}@{}", version.replace('+', "%2B"));
    let mut component = json!({"type": "library", "name": name, "version": version, "purl": url});
    if let Some(licence) = licence.filter(|it| !it.is_empty()) {
        // Old crates write a choice with a slash.
        component["licenses"] = json!([{"expression": licence.replace('/', " OR ")}]);
    }
    component
}

fn crates(program: &Program) -> Vec<Value> {
    let mut tree = tools::cargo(&project(""));
    tree.args([
        "tree",
        "--locked",
        "--edges",
        "normal,no-proc-macro",
        "--features",
        FEATURES,
    ]);
    tree.args(["--prefix", "none", "--format", "{p}|{l}", "--target"]);
    let printed = output(tree.arg(program.architecture.rust_target()));
    let lines: BTreeSet<_> = printed
        .lines()
        .map(|it| it.trim_end_matches(" (*)"))
        .collect();
    let read = |line: &str| {
        let (package, licence) = line.split_once('|').unwrap();
        let words: Vec<_> = package.split(' ').collect();
        component(
            "cargo",
            words[0],
            words[1].trim_start_matches('v'),
            Some(licence),
        )
    };
    lines.into_iter().map(read).collect()
}

fn c_library(program: &Program, (name, header, constant): (&str, &str, &str)) -> Value {
    let mut folders = program.build_folders.iter();
    let header = folders.find_map(|folder| fs::read_to_string(folder.join(header)).ok());
    let header = header.unwrap_or_else(|| panic!("the build has left no header of {name}"));
    let version = header.lines().find_map(|line| {
        let (definition, value) = line.split_once('"')?;
        definition
            .trim_end()
            .ends_with(constant)
            .then(|| value.split('"').next())?
    });
    component("generic", name, version.unwrap(), None)
}

/// Rust's target brings musl, and doesn't tell its version.
fn rust_runtime() -> Vec<Value> {
    let about = output(Command::new("rustc").arg("--version"));
    let version = about.split(' ').nth(1).unwrap();
    let musl = json!({"type": "library", "name": "musl", "description": format!("As Rust {version} ships it")});
    vec![
        component("generic", "rust-std", version, Some("MIT OR Apache-2.0")),
        musl,
    ]
}

fn go_modules(program: &Path) -> Vec<Value> {
    let printed = output(tools::command("go").args(["version", "-m"]).arg(program));
    let (_, go) = printed.lines().next().unwrap().rsplit_once(": go").unwrap();
    let module = |line: &str| match Vec::from_iter(line.split_whitespace())[..] {
        ["mod" | "dep", name, version, ..] => Some(component("golang", name, version, None)),
        _ => None,
    };
    let modules = printed.lines().filter_map(module);
    modules
        .chain([component("golang", "stdlib", go, None)])
        .collect()
}

fn conda_packages(data: &Data) -> Vec<Value> {
    let records = fs::read_dir(data.0.join("conda-meta")).unwrap();
    let files: BTreeSet<_> = records.map(|it| it.unwrap().path()).collect();
    let read = |file| {
        let record: Value = serde_json::from_slice(&fs::read(file).unwrap()).ok()?;
        let [name, version, licence] = ["name", "version", "license"].map(|it| text(&record[it]));
        Some(component("conda", name, version, Some(licence)))
    };
    files.into_iter().filter_map(read).collect()
}
