//! Other ways to apply the same objects. They get them already rendered, and neither fetch nor prune.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use serde_json::Value;

use crate::fleet::Fleet;
use crate::harness::process::output;
use crate::harness::tools;
use crate::samples::Samples;

fn as_account<'a>(fleet: &Fleet, command: &'a mut Command) -> &'a mut Command {
    command
        .env_clear()
        .env("KUBECONFIG", &fleet.world.env["KUBECONFIG"])
        .env("HOME", &*fleet.world.folder)
}

pub fn kubectl(fleet: &Fleet, file: &Path) -> f64 {
    // The pinned release and not the one on PATH, so that runs can be compared.
    let mut kubectl = Command::new(tools::install("kubectl"));
    let began = Instant::now();
    output(
        as_account(fleet, &mut kubectl)
            .args(["apply", "--server-side", "--filename"])
            .arg(file),
    );
    began.elapsed().as_secs_f64()
}

pub fn flux(fleet: &Fleet, binary: &Path, file: &Path) -> f64 {
    let paths = format!("{}\n", file.display());
    let input = fs::File::open(fleet.world.folder.write("paths", paths)).unwrap();
    let mut flux = Command::new(binary);
    let printed = output(as_account(fleet, &mut flux).stdin(input));
    let result: Value = serde_json::from_str(&printed).unwrap();
    result["seconds"].as_f64().unwrap()
}

pub fn measure(fleet: &Fleet, peer: &str, samples: &mut Samples, apply: impl Fn(&Path) -> f64) {
    let file = fleet.render();
    samples.add(&format!("first sync, {peer} (s)"), apply(&file));
    samples.add(&format!("nothing changed, {peer} (s)"), apply(&file));
    fleet.write(0, 1);
    samples.add(&format!("one changed, {peer} (s)"), apply(&fleet.render()));
}
