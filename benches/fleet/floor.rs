//! A first sync with nothing around it: one PATCH for each rendered object, with no watch and no check.

use std::time::Instant;
use std::{fs, process};

use futures::StreamExt;
use serde_json::Value;

use crate::fleet::Fleet;
use crate::harness::documents;
use crate::harness::kube::path_of;
use crate::samples::Samples;
use crate::usage::{cpu_seconds, plane_cpu_seconds};

const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";

pub struct Floor {
    name: &'static str,
    query: &'static str,
    accept: &'static str,
}

pub const BARE: Floor = Floor {
    name: "floor",
    query: "",
    accept: "application/json",
};
/// It spares the server the same work as otelsync's applies do.
pub const LEAN: Floor = Floor {
    name: "lean floor",
    query: "&fieldValidation=Ignore",
    accept: METADATA_ONLY,
};

/// Returns the seconds that it takes with `width` requests at once.
pub fn measure(fleet: &Fleet, floor: Floor, width: usize, samples: &mut Samples) -> f64 {
    let Floor {
        name,
        query,
        accept,
    } = floor;
    let plane = fleet.world.plane;
    let account = fleet.world.admin.as_account(&fleet.world.home, "otelsync");
    let authority = reqwest::Certificate::from_pem(plane.authority.as_bytes()).unwrap();
    let http = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([authority])
        .build()
        .unwrap();
    let request = |object: &Value| {
        let url = format!(
            "{}{}?fieldManager=floor&force=true{query}",
            account.url,
            path_of(object)
        );
        let request = http
            .patch(url)
            .bearer_auth(&account.token)
            .header("content-type", "application/apply-patch+yaml");
        request.header("accept", accept).body(object.to_string())
    };
    let mut stages: [Vec<_>; 3] = Default::default();
    let rendered = fs::read_to_string(fleet.render()).unwrap();
    for object in documents(&rendered) {
        let stage = if object["kind"] == "Namespace" {
            0
        } else if object["roleRef"].is_object() {
            // An account without `bind` can bind only a role that exists.
            2
        } else {
            1
        };
        stages[stage].push(request(&object));
    }
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let plane_before = plane_cpu_seconds(plane);
    let own_before = cpu_seconds(process::id());
    let began = Instant::now();
    for requests in stages {
        runtime.block_on(futures::stream::iter(requests).for_each_concurrent(width, send));
    }
    let seconds = began.elapsed().as_secs_f64();
    samples.add(&format!("first sync, {name} (s)"), seconds);
    samples.add(
        &format!("CPU in a first sync, {name} (s)"),
        cpu_seconds(process::id()) - own_before,
    );
    samples.add(
        &format!("CPU in a first sync, control plane under the {name} (s)"),
        plane_cpu_seconds(plane) - plane_before,
    );
    seconds
}

async fn send(request: reqwest::RequestBuilder) {
    let response = request.send().await.unwrap();
    response.error_for_status().unwrap().bytes().await.unwrap();
}
