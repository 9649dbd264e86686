//! What each language adds to a pod.

use super::prelude::*;

#[test]
fn each_language_loads_its_agent_and_keeps_what_the_container_had() {
    let mut world = injection::world();
    world.set("agent-image", "nodejs=mirror/node:1");
    let extensions = json!({"java": {"extensions": [{"image": "extension:1", "dir": "/jars"}]}});
    sync(
        &world,
        &[instrumentation("i", extensions)],
        "inject-java=true",
    );
    let java = " -javaagent:/otel-auto-instrumentation-java-app/javaagent.jar \
                -Dotel.javaagent.extensions=/otel-auto-instrumentation-java-app/extensions";
    let node = " --require /otel-auto-instrumentation-nodejs/autoinstrumentation.js";
    let python = "/otel-auto-instrumentation-python";
    let hook = format!("{python}/opentelemetry/instrumentation/auto_instrumentation");
    let store = "/otel-auto-instrumentation-dotnet/store";
    let profiler =
        "/otel-auto-instrumentation-dotnet/linux-musl/OpenTelemetry.AutoInstrumentation.Native.so";
    let musl = "inject-dotnet=i, otel-dotnet-auto-runtime=linux-musl-x64";
    for (asks, name, alone, joined) in [
        (
            "inject-java=true",
            "JAVA_TOOL_OPTIONS",
            java.to_owned(),
            format!("{{own}}{java}"),
        ),
        (
            "inject-nodejs=true",
            "NODE_OPTIONS",
            node.to_owned(),
            format!("{{own}}{node}"),
        ),
        (
            "inject-python=true",
            "PYTHONPATH",
            format!("{hook}:{python}"),
            format!("{hook}:{{own}}:{python}"),
        ),
        (
            "inject-dotnet=true",
            "DOTNET_SHARED_STORE",
            store.to_owned(),
            format!("{{own}}:{store}"),
        ),
        (
            musl,
            "CORECLR_PROFILER_PATH",
            profiler.to_owned(),
            "{own}".to_owned(),
        ),
    ] {
        for (own, want) in [(json!([]), alone), (variables(&[(name, "{own}")]), joined)] {
            let admitted = admit(
                world.admin,
                &world.ns,
                &pod(asks, with_app(json!({"env": own}))),
            );
            let app = container(&admitted, "app");
            assert_eq!(variable(app, name), Some(&*want), "{asks}");
            let agent = &admitted["spec"]["initContainers"][0];
            assert_eq!(
                names(&app["volumeMounts"]),
                names(&agent["volumeMounts"]),
                "{asks}"
            );
            assert_eq!(
                names(&app["volumeMounts"]),
                names(&admitted["spec"]["volumes"]),
                "{asks}"
            );
        }
    }

    let agents = |asks| {
        admit(world.admin, &world.ns, &pod(asks, json!({})))["spec"]["initContainers"].take()
    };
    assert_eq!(agents("inject-nodejs=true")[0]["image"], "mirror/node:1");
    assert_eq!(
        agents("inject-java=true")[1]["command"],
        json!([
            "cp",
            "-r",
            "/jars/.",
            "/otel-auto-instrumentation-java/extensions"
        ])
    );
    assert_eq!(
        agents("inject-python=true")[0]["command"][2],
        "/autoinstrumentation/."
    );
    assert_eq!(
        agents("inject-python=true, otel-python-platform=musl")[0]["command"][2],
        "/autoinstrumentation-musl/."
    );
    assert_eq!(agents("inject-sdk=true"), Value::Null);

    // An entry of `env` would hide what a ConfigMap may bring.
    let from_map = |asks| {
        let changes = with_app(json!({"envFrom": [{"configMapRef": {"name": "settings"}}]}));
        container(&admit(world.admin, &world.ns, &pod(asks, changes)), "app").clone()
    };
    assert_eq!(
        variable(&from_map("inject-java=true"), "JAVA_TOOL_OPTIONS"),
        None
    );
    assert_eq!(
        variable(&from_map("inject-java=true"), "_JAVA_OPTIONS"),
        Some(java)
    );
    assert_eq!(
        variable(&from_map("inject-nodejs=true"), "NODE_OPTIONS"),
        Some(&*format!("{node} $(NODE_OPTIONS)"))
    );
    assert_mentions(
        variable(&from_map("inject-python=true"), "PYTHONPATH").unwrap(),
        &[":$(PYTHONPATH):"],
    );
}

#[test]
fn the_containers_variables_win_over_the_languages_and_those_over_the_common_ones() {
    let world = injection::world();
    let spec = json!({
        "exporter": {"endpoint": "http://$(OTEL_NODE_IP):4318", "tls": {"secretName": "tls", "cert_file": "tls.crt"}},
        "propagators": ["tracecontext", "b3"],
        "sampler": {"type": "traceidratio", "argument": "0.1"},
        "env": variables(&[("A", "common"), ("B", "common"), ("C", "common"), ("OTEL_LOGS_EXPORTER", "none")]),
        "python": {"env": variables(&[("A", "python"), ("B", "python"), ("OTEL_PROPAGATORS", "xray")])},
    });
    sync(&world, &[instrumentation("i", spec)], "inject-python=true");
    let with = |own: &[(&str, &str)]| {
        let asking = pod(
            "inject-python=true",
            with_app(json!({"env": variables(own)})),
        );
        admit(world.admin, &world.ns, &asking)
    };
    let admitted = with(&[("A", "first"), ("A", "own")]);
    let app = container(&admitted, "app");
    for (name, want) in [
        ("A", "own"),
        ("B", "python"),
        ("C", "common"),
        ("OTEL_LOGS_EXPORTER", "none"),
        ("OTEL_METRICS_EXPORTER", "otlp"),
        ("OTEL_PROPAGATORS", "xray"),
        ("OTEL_TRACES_SAMPLER_ARG", "0.1"),
        (
            "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE",
            "/otel-auto-instrumentation-secret-tls/tls.crt",
        ),
    ] {
        assert_eq!(variable(app, name), Some(want), "{name}");
    }
    let all = names(&app["env"]);
    assert_eq!(all[..4], ["OTEL_NODE_IP", "OTEL_POD_IP", "A", "A"]);
    assert_eq!(all.last(), Some(&"OTEL_RESOURCE_ATTRIBUTES"));
    assert_eq!(
        app["volumeMounts"][1]["mountPath"],
        "/otel-auto-instrumentation-secret-tls"
    );
    assert_eq!(admitted["spec"]["volumes"][1]["secret"]["optional"], true);

    let admitted = with(&[("OTEL_TRACES_SAMPLER", "always_on")]);
    assert_eq!(
        variable(container(&admitted, "app"), "OTEL_TRACES_SAMPLER_ARG"),
        None
    );
}

#[test]
fn the_service_and_its_attributes_come_from_the_pod() {
    let world = injection::world();
    let attributes =
        json!({"resourceAttributes": {"team": "platform", "k8s.namespace.name": "lost"}});
    let by_labels = json!({"defaults": {"useLabelsForResourceAttributes": true}, "resource": {"addK8sUIDAttributes": true}});
    let definitions = [
        instrumentation("plain", json!({"resource": attributes})),
        instrumentation("rich", by_labels),
    ];
    sync(&world, &definitions, "inject-sdk=rich");
    await_injection(world.admin, &world.ns, "inject-sdk=plain");
    let told = |asks: &str, changes: Value| {
        let admitted = admit(world.admin, &world.ns, &pod(asks, changes));
        let told = ["OTEL_SERVICE_NAME", "OTEL_RESOURCE_ATTRIBUTES"]
            .map(|it| variable(container(&admitted, "app"), it).unwrap());
        told.map(|it| {
            it.replace(&world.ns, "NS")
                .replace("OTEL_RESOURCE_ATTRIBUTES_", "")
        })
    };
    let want = "k8s.container.name=app,k8s.deployment.name=shop,k8s.namespace.name=NS,k8s.node.name=$(NODE_NAME),\
                k8s.pod.name=$(POD_NAME),k8s.replicaset.name=shop-5d8f,service.instance.id=NS.$(POD_NAME).app,\
                service.namespace=NS,service.version=1.2,team=platform";
    assert_eq!(told("inject-sdk=plain", json!({})), ["shop", want]);

    let owned_by = |kind: &str, name: &str| json!({"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": kind, "name": name, "uid": "u2"}]}});
    let labelled = json!({"metadata": {"labels": {"app.kubernetes.io/name": "label", "app.kubernetes.io/version": "7"}}});
    let own = with_app(
        json!({"env": variables(&[("OTEL_RESOURCE_ATTRIBUTES", "team=own, service.version=9,")])}),
    );
    let digest = format!("sha256:{}", "0".repeat(64));
    let annotated = "inject-sdk=plain, resource.opentelemetry.io/service.name=till, resource.opentelemetry.io/team=a,b";
    for (asks, changes, service, has, lacks) in [
        (
            "inject-sdk=plain",
            owned_by("StatefulSet", "db"),
            "db",
            "k8s.statefulset.name=db",
            "deployment",
        ),
        (
            "inject-sdk=plain",
            owned_by("ReplicaSet", "bare"),
            "bare",
            "k8s.replicaset.name=bare",
            "deployment",
        ),
        (
            "inject-sdk=plain",
            owned_by("Job", "night-29978400"),
            "night",
            "k8s.cronjob.name=night,",
            "uid",
        ),
        (
            "inject-sdk=plain",
            owned_by("Job", "load-20261231"),
            "load-20261231",
            "k8s.job.name",
            "cronjob",
        ),
        (
            "inject-sdk=plain",
            json!({"metadata": {"ownerReferences": null, "name": "one"}}),
            "one",
            "team",
            "replicaset",
        ),
        (
            "inject-sdk=plain",
            json!({"metadata": {"ownerReferences": null}}),
            "app",
            "team",
            "replicaset",
        ),
        (
            "inject-sdk=plain",
            labelled.clone(),
            "shop",
            "service.version=1.2",
            "=7",
        ),
        (
            "inject-sdk=rich",
            labelled,
            "label",
            "k8s.pod.uid=$(POD_UID),k8s.replicaset.name=shop-5d8f,k8s.replicaset.uid=u1",
            "=1.2",
        ),
        (
            "inject-sdk=plain",
            with_app(json!({"image": "host:5000/shop"})),
            "shop",
            "team",
            "version",
        ),
        (
            "inject-sdk=plain",
            with_app(json!({"image": format!("shop:2@{digest}")})),
            "shop",
            "version=2@sha256:0",
            "=1.2",
        ),
        (
            "inject-sdk=plain",
            own,
            "shop",
            "team=own, service.version=9,k8s.container",
            "platform",
        ),
        (annotated, json!({}), "till", "team=a%2Cb", "service.name="),
    ] {
        let [name, attributes] = told(asks, changes);
        assert!(
            name == service && attributes.contains(has) && !attributes.contains(lacks),
            "{name}: {attributes}"
        );
    }
}

#[test]
fn only_the_named_containers_are_instrumented_each_after_its_agent() {
    let mut world = injection::world();
    world.set("allow", "privileged-injection");
    sync(
        &world,
        &[instrumentation("i", json!({}))],
        "inject-sdk=true",
    );
    let named =
        |names: &[&str]| Value::from_iter(names.iter().map(|it| json!({"name": it, "image": "i"})));
    let spec = json!({"spec": {"initContainers": named(&["wait", "migrate"]), "containers": named(&["a", "b", "c"])}});
    let [java, python] =
        ["java", "python"].map(|it| format!("opentelemetry-auto-instrumentation-{it}"));
    let go = "inject-go=true, otel-go-auto-target-exe=/b, go-container-names=b";
    for (asks, init, instrumented) in [
        ("inject-java=true", vec!["wait", "migrate", &java], "a"),
        (
            "inject-java=true, container-names=c,gone,b",
            vec!["wait", "migrate", &java],
            "b c",
        ),
        (
            "inject-java=true, container-names=a, java-container-names=migrate",
            vec!["wait", &java, "migrate"],
            "migrate a",
        ),
        (
            "inject-java=i, java-container-names=a, inject-python=i, python-container-names=c",
            vec!["wait", "migrate", &java, &python],
            "a c",
        ),
        (
            "inject-java=i, inject-python=i, container-names=b",
            vec!["wait", "migrate", &java, &python],
            "b",
        ),
        (
            go,
            vec!["wait", "migrate"],
            "opentelemetry-auto-instrumentation",
        ),
    ] {
        let admitted = admit(world.admin, &world.ns, &pod(asks, spec.clone()));
        assert_eq!(names(&admitted["spec"]["initContainers"]), init, "{asks}");
        let all = [
            &admitted["spec"]["initContainers"],
            &admitted["spec"]["containers"],
        ]
        .map(items)
        .concat();
        let with_service = all
            .iter()
            .filter(|it| variable(it, "OTEL_SERVICE_NAME").is_some());
        assert_eq!(
            names(&with_service.cloned().collect()).join(" "),
            instrumented,
            "{asks}"
        );
    }
    let admitted = admit(world.admin, &world.ns, &pod(go, spec));
    let agent = container(&admitted, "opentelemetry-auto-instrumentation");
    assert_eq!(variable(agent, "OTEL_GO_AUTO_TARGET_EXE"), Some("/b"));
    assert_mentions(
        variable(agent, "OTEL_RESOURCE_ATTRIBUTES").unwrap(),
        &["k8s.container.name=b,"],
    );
    assert_eq!(
        [
            &agent["securityContext"]["privileged"],
            &admitted["spec"]["shareProcessNamespace"]
        ],
        [true, true]
    );
}
