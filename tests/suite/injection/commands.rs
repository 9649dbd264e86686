//! `inject`, `diff` and `explain`.

use super::prelude::*;
use crate::harness::process::run;

#[test]
fn inject_shows_the_pod_of_each_workload_or_why_it_gets_nothing() {
    let world = injection::world();
    sync(
        &world,
        &[instrumentation("i", json!({}))],
        "inject-java=true",
    );
    let template = |asks: &str| json!({"metadata": {"annotations": asking(asks)}, "spec": pod("", json!({}))["spec"]});
    let inject = |workloads: &[Value]| {
        let text: String = workloads
            .iter()
            .map(|it| format!("---\r\n{it}\r\n"))
            .collect();
        let file = world.folder.write(
            "app.yaml",
            format!("\u{feff}{}", text.replace("$NS", &world.ns)),
        );
        let mut command = world.command(&["inject", "--dry-run"]);
        run(command
            .arg(file)
            .env("KUBECONFIG", world.plane.folder.join("kubeconfig")))
    };
    let deployment = |asks| {
        manifest(
            "Deployment",
            "web",
            json!({"spec": {"template": template(asks)}}),
        )
    };
    let job = json!({"spec": {"jobTemplate": {"spec": {"template": template("inject-python=i")}}}});
    let service = manifest("Service", "web", json!({}));
    let ran = inject(&[
        deployment("inject-java=true"),
        service.clone(),
        manifest("CronJob", "night", job),
    ])
    .expect(0);
    assert_mentions(
        &ran.stderr,
        &[&format!("Deployment/web gets java from {}/i", world.ns)],
    );
    let pods = documents(&ran.stdout);
    let services = pods
        .iter()
        .map(|pod| variable(container(pod, "app"), "OTEL_SERVICE_NAME"));
    assert_eq!(Vec::from_iter(services), [Some("web"), Some("night")]);
    assert_eq!(world.admin.list("Pod", &world.ns, ""), Vec::<Value>::new());

    for (workload, code, want) in [
        (
            deployment("inject-java=j"),
            1,
            "app.yaml:2:1: Deployment/web: it lacks java: ",
        ),
        (
            deployment("inject-java=j"),
            1,
            "has no Instrumentation named `j`",
        ),
        (
            deployment("inject-java=i, container-names=x"),
            1,
            "no container named x",
        ),
        (deployment(""), 0, "neither the pod nor its Namespace asks"),
        (service, 1, "the file holds no workload"),
    ] {
        assert_mentions(inject(&[workload]).expect(code).stderr, &[want]);
    }
}

#[test]
fn diff_and_explain_tell_what_others_pods_get() {
    let world = injection::world();
    let exporting = |endpoint: &str| {
        let config = json!({"exporters": {"debug": null, "otlp": {"endpoint": endpoint}}, "service": {"pipelines": {"metrics": {"exporters": ["otlp"]}}}});
        let agents = instrumentation("i", json!({"exporter": {"endpoint": endpoint}}));
        format!("{}\n---\n{agents}", sidecar("s", json!({"config": config})))
    };
    world.push("d.yaml", exporting("http://old.example:4317"));
    world.run(&["sync"]).expect(0);
    assert_mentions(world.run(&["diff"]).expect(0).stdout, &["no change"]);

    let base = world.repo.git(&["rev-parse", "HEAD"]);
    world.write(
        "j.yaml",
        instrumentation("j", json!({"java": {"image": "example.com/agent:1"}})),
    );
    world.push("d.yaml", exporting("http://new.example:4317"));
    for arguments in [&["diff"][..], &["diff", "--base", base.trim()]] {
        assert_mentions(
            world.run(arguments).stdout,
            &[
                "sends metrics to http://new.example:4317",
                "has applications send to http://new.example:4317",
                "adds containers to the pods that ask for it",
                "example.com/agent:1",
                "new pods that ask with `true` get nothing",
                "running pods keep what they have until their owners restart them (sidecar)",
            ],
        );
    }

    world.write("d.yaml", sidecar("s", receiving("k8s_events", json!({}))));
    assert_mentions(
        world.run(&["explain", "."]).expect(0).stdout,
        &["list, watch events", "not granted"],
    );
    assert_mentions(
        world.run(&["check", "."]).expect(0).all(),
        &["the application's ServiceAccount"],
    );
}
