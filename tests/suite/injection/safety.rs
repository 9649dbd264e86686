//! An application's pod is never refused or broken.

use super::prelude::*;

const ALL: &str =
    "sidecar=true, inject-java=true, inject-nginx=true, inject-sdk=true, container-names=app";

#[test]
fn a_pod_that_cannot_take_it_is_admitted_as_it_is_and_told_why() {
    let world = injection::world();
    let definitions = [instrumentation("i", json!({})), sidecar("s", json!({}))];
    sync(&world, &definitions, "inject-sdk=true");
    await_injection(world.admin, &world.ns, "sidecar=true");
    let spec = |fields: Value| json!({"spec": fields});
    let named = |name: &str| json!([{"name": name, "image": "i"}]);
    let from_secret =
        json!([{"name": "NODE_OPTIONS", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}]);
    let mounted = with_app(
        json!({"volumeMounts": [{"name": "v", "mountPath": "/otel-auto-instrumentation-python"}]}),
    );
    let volume = |name: &str| spec(json!({"volumes": [{"name": name, "emptyDir": {}}]}));
    for (asks, changes, payload, want) in [
        ("inject-java=unknown", json!({}), "java", ""),
        (
            "inject-nodejs=true",
            with_app(json!({"env": from_secret})),
            "nodejs",
            "NODE_OPTIONS has a `valueFrom`",
        ),
        (
            "inject-python=true",
            merged(mounted, volume("v")),
            "python",
            "has a volume at /otel-auto-instrumentation-python",
        ),
        (
            "inject-python=true, otel-python-platform=bsd",
            json!({}),
            "python",
            "`otel-python-platform` names a platform",
        ),
        (
            "inject-java=true",
            volume("opentelemetry-auto-instrumentation-java"),
            "java",
            "has a volume named",
        ),
        (
            "inject-java=true",
            spec(json!({"initContainers": named("opentelemetry-auto-instrumentation-java")})),
            "java",
            "has a container named",
        ),
        (
            "inject-java=true, container-names=gone",
            json!({}),
            "java",
            "no container named gone",
        ),
        (
            "inject-java=true, inject-python=true",
            json!({}),
            "python",
            "not each names its containers",
        ),
        (
            "inject-java=true",
            spec(json!({"os": {"name": "windows"}})),
            "java",
            "runs on Windows",
        ),
        (
            "inject-dotnet=true",
            with_app(json!({"env": variables(&[("OTEL_DOTNET_AUTO_HOME", "/a")])})),
            "dotnet",
            "an agent of its own",
        ),
        (
            "inject-nginx=true, container-names=i",
            spec(json!({"initContainers": named("i")})),
            "nginx",
            "i is an init container",
        ),
        (
            "inject-java=true",
            with_app(json!({"env": variables(&[("OTEL_RESOURCE_ATTRIBUTES_NODE_NAME", "n")])})),
            "java",
            "app is instrumented already",
        ),
        (
            "inject-ruby=true",
            json!({}),
            "ruby",
            "no agent for this language",
        ),
        (
            "inject-go=true, otel-go-auto-target-exe=/a",
            json!({}),
            "go",
            "--allow privileged-injection",
        ),
        (
            "sidecar=true",
            spec(json!({"containers": named("otc-container")})),
            "sidecar",
            "a container named otc-container",
        ),
        (
            "sidecar=true",
            with_app(json!({"ports": [{"containerPort": 4317}]})),
            "sidecar",
            "uses port 4317 itself",
        ),
    ] {
        let admitted = admit(world.admin, &world.ns, &pod(asks, changes.clone()));
        let bare = admit(world.admin, &world.ns, &pod("", changes));
        assert_eq!(admitted["spec"], bare["spec"], "{asks}");
        let complaint = mark(&admitted, &format!("not-injected-{payload}"));
        assert!(
            complaint.contains(want) && complaint.is_empty() == want.is_empty(),
            "{asks}: {complaint}"
        );
    }

    let once = admit(world.admin, &world.ns, &pod(ALL, json!({})));
    assert_eq!(names(&once["spec"]["initContainers"]).len(), 4);
    assert_eq!(admit(world.admin, &world.ns, &once), once);

    // The policy can't read this parameter, which is an error in its CEL.
    let unreadable = json!({"template": {"spec": {"containers": named("other")}}});
    world.admin.patch(
        &world.path("PodTemplate", "i-instrumentation"),
        "someone",
        unreadable,
    );
    let asking = pod("inject-java=true", json!({}));
    let bare = admit(world.admin, &world.ns, &pod("", json!({})));
    let untouched = merged(
        bare,
        json!({"metadata": {"annotations": asking["metadata"]["annotations"]}}),
    );
    eventually("the pod is admitted unchanged", || {
        admit(world.admin, &world.ns, &asking) == untouched
    });
}

#[test]
fn pod_security_admits_every_pod_that_it_would_have_admitted() {
    let mut world = injection::world();
    world.set("allow", "privileged-injection");
    let definitions = [
        instrumentation("i", json!({})),
        instrumentation(
            "own",
            json!({"initContainerSecurityContext": {"readOnlyRootFilesystem": true}}),
        ),
        sidecar("s", json!({})),
        sidecar("root", json!({"securityContext": {"runAsUser": 0}})),
    ];
    sync(&world, &definitions, "inject-sdk=i");
    for asks in ["inject-sdk=own", "sidecar=s", "sidecar=root"] {
        await_injection(world.admin, &world.ns, asks);
    }
    prepare(
        world.admin,
        &world.ns,
        json!({"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}),
    );
    let context = json!({
        "allowPrivilegeEscalation": false, "runAsNonRoot": true, "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    });
    let strict = |asks: &str| pod(asks, with_app(json!({"securityContext": context})));
    let refusal =
        "Pod Security would refuse the pod with it, as the namespace enforces `restricted`";
    let pods = format!("{}?dryRun=All", world.path("Pod", ""));
    eventually("both Pod Security and the policy know of the label", || {
        let code = |pod: &Value| {
            world
                .admin
                .send(reqwest::Method::POST, &pods, "application/json", Some(pod))
                .0
        };
        code(&pod("", json!({}))) == 403 && code(&strict("sidecar=root")) == 201
    });
    for (asks, payload, want) in [
        ("sidecar=s", "sidecar", ""),
        ("inject-java=i", "java", ""),
        ("inject-nginx=i", "nginx", ""),
        ("inject-python=own", "python", ""),
        ("sidecar=root", "sidecar", refusal),
        ("inject-go=i, otel-go-auto-target-exe=/a", "go", refusal),
    ] {
        let admitted = admit(world.admin, &world.ns, &strict(asks));
        assert_eq!(
            mark(&admitted, &format!("not-injected-{payload}")),
            want,
            "{asks}"
        );
        assert_eq!(
            admitted["spec"]["initContainers"].is_array(),
            want.is_empty(),
            "{asks}"
        );
    }
    world.push("more.yaml", sidecar("late", json!({})));
    let printed = world.run(&["sync"]).expect(0).all();
    assert!(!printed.contains("PodSecurity"), "{printed}");
    // Without a number the kubelet would refuse the agent's image, which runs as root.
    let admitted = admit(world.admin, &world.ns, &strict("inject-nginx=i"));
    let users = [0, 1].map(|index| {
        admitted["spec"]["initContainers"][index]["securityContext"]["runAsUser"].as_u64()
    });
    assert_eq!(users, [None, Some(65532)]);
}

#[test]
fn go_is_left_out_of_a_pod_that_could_not_run_it() {
    let mut world = injection::world();
    world.set("allow", "privileged-injection");
    let go = "inject-go=true, otel-go-auto-target-exe=/a";
    sync(&world, &[instrumentation("i", json!({}))], go);
    for (asks, spec, want) in [
        (
            "inject-go=true",
            json!({}),
            "otel-go-auto-target-exe` is missing",
        ),
        (
            go,
            json!({"restartPolicy": "Never"}),
            "the agent never ends",
        ),
        (go, json!({"hostPID": true}), "which the pod rules out"),
        (
            go,
            json!({"shareProcessNamespace": false}),
            "which the pod rules out",
        ),
    ] {
        let admitted = admit(world.admin, &world.ns, &pod(asks, json!({"spec": spec})));
        assert_eq!(names(&admitted["spec"]["containers"]), ["app"]);
        assert_mentions(mark(&admitted, "not-injected-go"), &[want]);
    }
    let admitted = admit(
        world.admin,
        &world.ns,
        &pod(
            go,
            json!({"spec": {"securityContext": {"runAsNonRoot": true}}}),
        ),
    );
    assert_eq!(
        admitted["spec"]["containers"][1]["securityContext"]["runAsNonRoot"],
        false
    );
}

#[test]
fn a_pod_at_the_limits_of_what_is_valid_stays_valid() {
    let mut world = injection::world();
    world.set("allow", "privileged-injection");
    let claim = json!({"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}});
    let agents = json!({"initContainerSecurityContext": {"runAsUser": 1}, "python": {"volumeClaimTemplate": claim}});
    let requests = json!({"resources": {"requests": {"cpu": "100m"}}});
    sync(
        &world,
        &[instrumentation("i", agents), sidecar("s", requests)],
        "inject-sdk=true",
    );
    await_injection(world.admin, &world.ns, "sidecar=true");
    let admitted = |asks: &str, changes: Value| admit(world.admin, &world.ns, &pod(asks, changes));

    let as_a_whole = merged(
        with_app(json!({"resources": {"requests": {"cpu": "10m", "memory": "32Mi"}}})),
        json!({"spec": {"resources": {"limits": {"cpu": "1", "memory": "200Mi"}}}}),
    );
    let propagating = merged(
        with_app(json!({
            "securityContext": {"privileged": true},
            "volumeMounts": [{"name": "v", "mountPath": "/v", "mountPropagation": "Bidirectional"}],
        })),
        json!({"spec": {"volumes": [{"name": "v", "emptyDir": {}}]}}),
    );
    let annotated = json!({"metadata": {"annotations": {"a": "é".repeat(131_030)}}});
    for (asks, changes, payload, is_injected) in [
        ("sidecar=true", &as_a_whole, "sidecar", true),
        ("inject-java=true", &as_a_whole, "java", true),
        (
            "inject-go=true, otel-go-auto-target-exe=/a",
            &as_a_whole,
            "go",
            true,
        ),
        ("inject-nginx=true", &propagating, "nginx", true),
        ("inject-python=true", &json!({}), "python", true),
        (
            "inject-python=true",
            &json!({"metadata": {"name": "p".repeat(230)}}),
            "python",
            false,
        ),
        ("inject-java=true", &annotated, "java", false),
    ] {
        let pod = admitted(asks, changes.clone());
        let carried = mark(&pod, &format!("injected-{payload}"));
        assert_eq!(!carried.is_empty(), is_injected, "{asks}");
    }

    let heap = json!({"envFrom": [{"configMapRef": {"name": "m"}}], "env": variables(&[("_JAVA_OPTIONS", "-Xmx2g")])});
    let pod = admitted(
        "inject-java=true, container-names=app,wrker",
        with_app(heap),
    );
    let options = variable(container(&pod, "app"), "_JAVA_OPTIONS").unwrap();
    assert!(options.starts_with("-Xmx2g -javaagent:"), "{options}");
    assert_eq!(
        mark(&pod, "not-injected-java"),
        "the pod has no container named wrker"
    );

    let own = json!([{"name": "migrate", "image": "i"}, {"name": "write-config", "image": "i"}]);
    let asks = "inject-java=true, java-container-names=migrate, inject-nginx=true, nginx-container-names=app";
    let pod = admitted(asks, json!({"spec": {"initContainers": own}}));
    assert_eq!(
        names(&pod["spec"]["initContainers"]),
        [
            "opentelemetry-auto-instrumentation-java",
            "migrate",
            "write-config",
            "otel-agent-source-container-clone",
            "otel-agent-attach-nginx"
        ]
    );
}
