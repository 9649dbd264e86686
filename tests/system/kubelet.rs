//! A node agent, in a real collector, against a server with a certificate such as kubeadm leaves a kubelet.

use serde_json::{Value, json};

use crate::collectors::{start, synced};
use crate::harness::server::serve_tls;
use crate::harness::world::receiving;
use crate::harness::{documents, eventually, project, text};

/// Serves one node's statistics under a self-signed certificate, and returns the port.
fn serve_statistics() -> u16 {
    let summary = json!({"node": {"nodeName": "the-node", "memory": {"usageBytes": 1}}});
    serve_tls(move |_| summary.to_string())
}

fn await_log(settings: &Value, sign: &str) {
    let world = synced(receiving("kubelet_stats", settings.clone()));
    let (mut process, _sandbox) = start(&world);
    eventually(sign, || {
        process.assert_running();
        process.log().contains(sign)
    });
}

#[test]
fn an_agent_reads_a_kubelet_whose_certificate_is_self_signed() {
    let example = std::fs::read_to_string(project("tests/plain/agent.yaml")).unwrap();
    let mut settings =
        documents(&example)[0]["spec"]["config"]["receivers"]["kubelet_stats"].clone();
    // A real kubelet's port may be taken, and is none of this test's business.
    let endpoint = text(&settings["endpoint"]).strip_suffix("10250").unwrap();
    settings["endpoint"] = format!("{endpoint}{}", serve_statistics()).into();
    settings["initial_delay"] = "1ms".into();
    await_log(&settings, "k8s.node.name: Str(the-node)");

    settings["insecure_skip_verify"] = false.into();
    await_log(&settings, "certificate signed by unknown authority");
}
