//! The pods that lack what they ask for, in the status, on the page and in the metrics.

use super::prelude::*;

#[test]
fn pods_that_lack_injection_are_listed_with_their_reason_and_their_restart() {
    let mut world = injection::world();
    world.set("injection", "policy");
    // An owner that exists keeps the garbage collector from the pods.
    let template = json!({"metadata": {"labels": {"a": "b"}}, "spec": pod("", json!({}))["spec"]});
    let spec = json!({"spec": {"selector": {"matchLabels": {"a": "b"}}, "template": template}});
    let owner = world.put(&manifest("ReplicaSet", "shop-5d8f", spec));
    let create = |name: &str, asks: &str| {
        let mut pod = pod(
            asks,
            json!({"metadata": {"name": name, "namespace": world.ns}}),
        );
        pod["metadata"]["ownerReferences"][0]["uid"] = owner["metadata"]["uid"].clone();
        world.admin.create(&pod, "controller")
    };
    create("early", "inject-java=true");
    create("silent", "");
    world.push("i.yaml", instrumentation("i", json!({})));
    let daemon = world.start();
    daemon.sync();
    await_injection(world.admin, &world.ns, "inject-java=true");
    create("java", "inject-java=true");
    create("python", "inject-python=true");
    create("typo", "inject-java=<b>j");
    create("unfit", "inject-java=true, container-names=gone");

    let await_gaps = |want: &[&str]| {
        let mut found = Vec::new();
        let describe = |gap: &Value| {
            format!(
                "{} {}: {}",
                text(&gap["state"]),
                text(&gap["pods"][0]),
                text(&gap["reason"])
            )
        };
        eventually(&format!("the status lists {want:?}"), || {
            let status = daemon.status();
            let ours = items(&status["injection"]["gaps"])
                .iter()
                .filter(|it| it["namespace"] == world.ns);
            found = ours
                .map(|gap| describe(gap).replace(&world.ns, "NS"))
                .collect();
            found.sort();
            found == want
        });
    };
    let early = "Missing early: it was created before NS/i was applied";
    let typo = "Missing typo: NS has no Instrumentation named `<b>j`";
    let unfit = "Missing unfit: the pod has no container named gone";
    await_gaps(&[early, typo, unfit]);
    let restart = format!("kubectl rollout restart deployment/shop -n {}", world.ns);
    assert_mentions(
        daemon.get("/"),
        &[
            &restart,
            "&lt;b&gt;j",
            "3 missing it, 0 outdated, 2 current",
        ],
    );
    assert_mentions(
        world
            .run(&["status", "--url", &daemon.url])
            .expect(0)
            .stdout,
        &[&restart, "pods: early"],
    );
    assert_eq!(
        daemon.metric(r#"otelsync_injection_pods{state="Missing"}"#),
        3.0
    );

    let before = world.admin.list("Pod", &world.ns, "");
    world.push(
        "i.yaml",
        instrumentation("i", json!({"python": {"image": "newer"}})),
    );
    daemon.sync();
    await_gaps(&[
        early,
        typo,
        unfit,
        "Outdated python: NS/i has changed since it was created",
    ]);
    assert_eq!(world.admin.list("Pod", &world.ns, ""), before);

    for name in ["early", "java", "python", "typo", "unfit"] {
        world.admin.delete(&world.path("Pod", name));
    }
    await_gaps(&[]);
    prepare(
        world.admin,
        &world.ns,
        json!({"annotations": asking("sidecar=true")}),
    );
    await_gaps(&["Missing silent: NS has no sidecar"]);
    prepare(world.admin, &world.ns, json!({}));
}
