//! Other ways to apply the same objects. They get them already rendered, and neither fetch nor prune.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::time::Instant;

use serde_json::Value;

use crate::fleet::Fleet;
use crate::harness::kube::path_of;
use crate::harness::process::output;
use crate::harness::{documents, tools};
use crate::{HEADLINE, Samples};

/// Bare PATCHes, `width` at once.
pub fn floor(fleet: &Fleet, width: usize) -> f64 {
    let account = fleet.world.admin.as_account(&fleet.world.home, "otelsync");
    let objects = documents(&fs::read_to_string(fleet.render()).unwrap());
    // An account without `bind` can bind only a role that exists.
    let stage = |object: &Value| [object["kind"] != "Namespace", object["roleRef"].is_object()];
    let stages = [[false, false], [true, false], [true, true]].map(|wanted| {
        let request = |object: &Value| {
            (format!("{}{}?fieldManager=floor&force=true", account.url, path_of(object)), object.to_string())
        };
        Mutex::new(objects.iter().filter(|object| stage(object) == wanted).map(request).collect::<Vec<_>>())
    });
    let began = Instant::now();
    for requests in &stages {
        let next = || requests.lock().unwrap().pop();
        let work = || {
            while let Some((url, body)) = next() {
                let request = account
                    .http
                    .patch(url)
                    .bearer_auth(&account.token)
                    .header("content-type", "application/apply-patch+yaml");
                request.body(body).send().unwrap().error_for_status().unwrap().bytes().unwrap();
            }
        };
        std::thread::scope(|scope| (0..width).for_each(|_| _ = scope.spawn(work)));
    }
    began.elapsed().as_secs_f64()
}

fn as_account<'a>(fleet: &Fleet, command: &'a mut Command) -> &'a mut Command {
    command.env_clear().env("KUBECONFIG", &fleet.world.env["KUBECONFIG"]).env("HOME", &*fleet.world.folder)
}

pub fn kubectl(fleet: &Fleet, file: &Path) -> f64 {
    let began = Instant::now();
    output(as_account(fleet, &mut tools::command("kubectl")).args(["apply", "--server-side", "--filename"]).arg(file));
    began.elapsed().as_secs_f64()
}

pub fn flux(fleet: &Fleet, binary: &Path, file: &Path) -> f64 {
    let input = fs::File::open(fleet.world.folder.write("paths", format!("{}\n", file.display()))).unwrap();
    serde_json::from_str::<Value>(&output(as_account(fleet, &mut Command::new(binary)).stdin(input))).unwrap()["seconds"].as_f64().unwrap()
}

pub fn measure(fleet: &Fleet, peer: &str, samples: &mut Samples, apply: impl Fn(&Path) -> f64) {
    let file = fleet.render();
    samples.add(&format!("first sync, {peer} (s)"), apply(&file));
    if fleet.size <= HEADLINE {
        samples.add(&format!("nothing changed, {peer} (s)"), apply(&file));
        fleet.write(0, 1);
        samples.add(&format!("one changed, {peer} (s)"), apply(&fleet.render()));
    }
}
