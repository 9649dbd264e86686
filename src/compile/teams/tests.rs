use serde_json::{Value, json};

use super::in_doubt;
use crate::compile::Desired;
use crate::compile::layer_tests::{keeping_documents, layer, snapshot, unit};
use crate::model::team::TeamForm::{self, Current, Kept, LeftOut};
use crate::testing::problems;

const SHARED: &str = "apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata:
  name: c
  namespace: ns
  annotations:
    otelsync/teams: shop, pay
    otelsync/offers: receivers.otlp, processors.batch, exporters.otlp_grpc/{team}, extensions.basicauth/{team}
    otelsync/team-types: >
      receivers.otlp, receivers.k8s_events, receivers.file_log, exporters.otlp_grpc, exporters.debug,
      processors.filter, connectors.forward, connectors.routing, extensions.basicauth
spec:
  image: c:0.165.0
  config:
    receivers: {otlp: {protocols: {grpc: {}}}}
    processors: {batch: {}}
    exporters: {otlp_grpc: {endpoint: 'up:1'}, otlp_grpc/shop: {endpoint: 'up:2'}, otlp_grpc/pay: {endpoint: 'up:3'}}
    extensions: {basicauth: {}, basicauth/shop: {}}
    service:
      extensions: [basicauth, basicauth/shop]
      pipelines: {logs: {receivers: [otlp], exporters: [otlp_grpc]}}
";

fn team(namespace: &str, components: &str, pipeline: &str) -> String {
    let spec = format!(
        "attachTo: ns/c, config: {{{components} service: {{pipelines: {{logs: {{{pipeline}}}}}}}}}"
    );
    layer(&format!("own, namespace: {namespace}"), &spec)
}

fn exporting(namespace: &str, settings: &str) -> String {
    team(
        namespace,
        &format!("exporters: {{otlp_grpc: {{{settings}}}}},"),
        "receivers: [otlp], exporters: [otlp_grpc]",
    )
}

fn receiving(namespace: &str, id: &str, settings: &str) -> String {
    team(
        namespace,
        &format!("receivers: {{{id}: {{{settings}}}}},"),
        &format!("receivers: [{id}], exporters: [otlp_grpc/{namespace}]"),
    )
}

fn listening(namespace: &str, port: u16) -> String {
    receiving(
        namespace,
        "otlp",
        &format!("protocols: {{grpc: {{endpoint: '0.0.0.0:{port}'}}}}"),
    )
}

/// As the daemon compiles it, on a cluster that runs `before`.
fn after(before: &Desired, shared: &str, shop: &str, pay: &str) -> Desired {
    let snapshot = snapshot(&[("c.yaml", shared), ("shop.yaml", shop), ("pay.yaml", pay)]);
    let mut compiler = keeping_documents();
    let first = compiler.compile(&snapshot, &Default::default());
    let (collectors, mut running) = in_doubt(&first);
    for id in collectors.into_iter().filter(|_| !before.units.is_empty()) {
        running.configs.insert(id, Ok(config(before).clone()));
    }
    compiler.compile_knowing(&snapshot, &Default::default(), &running)
}

fn fresh(shop: &str, pay: &str) -> Desired {
    after(&Desired::default(), SHARED, shop, pay)
}

fn config(desired: &Desired) -> &Value {
    let collector = unit(desired, "ns/c");
    assert_eq!(collector.error(), None);
    &collector.plain.as_ref().unwrap()["spec"]["config"]
}

fn forms(desired: &Desired) -> Vec<(&str, TeamForm)> {
    let teams = unit(desired, "ns/c").teams().iter();
    teams
        .map(|team| (team.layer.namespace().unwrap(), team.form))
        .collect()
}

#[test]
fn a_team_adds_its_own_under_its_suffix_and_changes_nothing_else() {
    let routed = layer(
        "own, namespace: shop",
        "attachTo: ns/c, config: {connectors: {routing: {default_pipelines: [logs/out], table: [{context: logs, pipelines: [logs/out]}]}}, \
         extensions: {basicauth/a: {}}, exporters: {otlp_grpc: {endpoint: 'ours:1', auth: {authenticator: basicauth/a}}}, \
         service: {extensions: [basicauth/a], pipelines: {logs: {receivers: [otlp], processors: [batch], exporters: [routing]}, \
         logs/out: {receivers: [routing], exporters: [otlp_grpc, otlp_grpc/shop]}}}}",
    );
    let desired = fresh(&routed, &exporting("pay", "endpoint: 'theirs:1'"));
    assert_eq!(problems(&desired), "");
    let alone = fresh("", "");
    let (all, platform) = (config(&desired), config(&alone));
    assert_eq!(
        all["exporters"]["otlp_grpc"],
        platform["exporters"]["otlp_grpc"]
    );
    assert_eq!(
        all["exporters"]["otlp_grpc/@shop.own"]["auth"]["authenticator"],
        "basicauth/a@shop.own"
    );
    assert_eq!(
        all["connectors"]["routing/@shop.own"]["table"],
        json!([{"context": "logs", "pipelines": ["logs/out@shop.own"]}])
    );
    assert_eq!(all["service"]["extensions"][2], "basicauth/a@shop.own");
    assert_eq!(
        all["service"]["pipelines"],
        json!({
            "logs": platform["service"]["pipelines"]["logs"],
            "logs/@pay.own": {"receivers": ["otlp"], "exporters": ["otlp_grpc/@pay.own"]},
            "logs/@shop.own": {"receivers": ["otlp"], "processors": ["batch"], "exporters": ["routing/@shop.own"]},
            "logs/out@shop.own": {"receivers": ["routing/@shop.own"], "exporters": ["otlp_grpc/@shop.own", "otlp_grpc/shop"]},
        })
    );
    let kept = after(
        &desired,
        SHARED,
        "kind: [",
        &exporting("pay", "endpoint: 'theirs:1'"),
    );
    assert!(
        unit(&kept, "ns/c").matches(unit(&desired, "ns/c")),
        "a form that is read back is the same form"
    );
}

#[test]
fn a_layer_that_reaches_too_far_fails_alone() {
    let good = exporting("shop", "endpoint: 'a:1'");
    let with = |setting: &str| exporting("shop", &format!("endpoint: 'a:1', {setting}"));
    let using = |pipeline: &str| team("shop", "", pipeline);
    let other = exporting("pay", "endpoint: 'b:1'");
    let want_config = config(&fresh("", &other)).clone();
    for (written, want) in [
        (
            exporting("guest", "endpoint: 'a:1'"),
            "doesn't admit the namespace guest",
        ),
        (good.replace("ns/c", "ns/d"), "did you mean `ns/c`"),
        (good.replace("ns/c", "[c]"), "doesn't name a collector"),
        (
            good.replace("config:", "env: [{name: A}], config:"),
            "can't touch the pod, as `env` would",
        ),
        (
            good.replace("service: {", "service: {telemetry: {}, "),
            "as `telemetry` would",
        ),
        (
            good.replace(
                "config: {",
                "config: {'exporters::otlp_grpc::endpoint': a, ",
            ),
            "can't have this in its config",
        ),
        (
            good.replace("logs:", "'logs/@pay.own':"),
            "not a name that a team can give",
        ),
        (
            good.replace("logs:", "'*':"),
            "not a name that a team can give",
        ),
        (
            with("headers: {a: '${env:KEY}'}"),
            "variables or files by `$`",
        ),
        (
            with("headers: {a: '$${file:/etc/passwd}'}"),
            "variables or files by `$`",
        ),
        (with("headers: {a: $KEY}"), "variables or files by `$`"),
        (with("headers: {'${KEY}': a}"), "can't have the key"),
        (with("tls: {key_file: /certs/key}"), "`key_file` reaches"),
        (with("'tls::key_file': /certs/key"), "can't have the key"),
        (
            with("auth: {authenticator: basicauth}"),
            "another's extension",
        ),
        (
            with("auth: {authenticator: ' basicauth '}"),
            "another's extension",
        ),
        (
            with("auth: {authenticator: basicauth/a@pay.own}"),
            "another's extension",
        ),
        (with("endpiont: a"), "endpiont"),
        (with("timeout: soon"), "not a duration"),
        (
            exporting("shop", "endpoint: traces.shop"),
            "no endpoint that it can use",
        ),
        (good.replace("logs:", "profiles:"), "feature gate"),
        (
            using("receivers: [otlp], processors: [batch, batch], exporters: [otlp_grpc/shop]"),
            "twice",
        ),
        (
            receiving("shop", "k8s_events", "namespaces: [shop]").replace("logs:", "traces:"),
            "receives only logs",
        ),
        (
            exporting("shop", "endpoint: 'unix:///run/s'"),
            "in the collector's own pod",
        ),
        (
            team(
                "shop",
                "exporters: {debug: {output_paths: [/a]}},",
                "receivers: [otlp], exporters: [debug]",
            ),
            "`output_paths` reaches",
        ),
        (
            receiving("shop", "zipkin", ""),
            "doesn't admit `zipkin` under `receivers`",
        ),
        (
            receiving("shop", "file_log", "include: [/a]"),
            "no team can have one",
        ),
        (
            receiving("shop", "k8s_events", ""),
            "no right outside its namespace",
        ),
        (
            receiving("shop", "k8s_events", "namespaces: [shop, pay]"),
            "no right outside its namespace",
        ),
        (listening("shop", 4317), "4317"),
        (
            using("receivers: [otlp], exporters: [otlp_grpc]"),
            "the collector offers `otlp_grpc/shop`",
        ),
        (
            using("receivers: [otlp], exporters: [otlp_grpc/pay]"),
            "is not the layer's own",
        ),
        (
            using("receivers: [otlp], exporters: [otlp_grpc/@pay.own]"),
            "is not the layer's own",
        ),
        (
            using("receivers: [otlp], exporters: '${env:A}'"),
            "not a list",
        ),
        (using("receivers: [otlp]"), "has no exporters"),
        (
            team(
                "shop",
                "connectors: {forward: },",
                "receivers: [forward], exporters: [forward]",
            ),
            "form a loop",
        ),
    ] {
        let desired = fresh(&written, &other);
        let failed: Vec<_> = desired
            .units
            .values()
            .filter_map(|unit| unit.error())
            .collect();
        assert!(
            failed.len() == 1 && failed[0].to_string().contains(want),
            "{written}{}",
            problems(&desired)
        );
        assert!(
            failed[0].unit.as_deref().unwrap().starts_with("Layer"),
            "{}",
            failed[0]
        );
        assert_eq!(failed[0].file.as_deref(), Some("shop.yaml"));
        assert_eq!(*config(&desired), want_config, "{written}");
    }
    for written in [
        with("auth: {authenticator: basicauth/shop}"),
        with("headers: {env: $$1 costs 5$}"),
        receiving("shop", "k8s_events", "namespaces: [shop]"),
    ] {
        assert_eq!(
            forms(&fresh(&written, "")),
            [("shop", Current)],
            "{written}"
        );
    }
}

#[test]
fn a_broken_layer_keeps_its_last_good_form_while_the_others_change() {
    let (shop, pay) = (listening("shop", 5001), listening("pay", 5002));
    let before = fresh(&shop, &pay);
    let changed = SHARED.replace("up:1", "up:9");
    let moved = listening("pay", 5003);
    for (written, want) in [
        (
            shop.replace("protocols", "protocols: {}, key_file"),
            Some(Kept),
        ),
        (shop.replace("attachTo", "atachTo"), Some(Kept)),
        (shop.replace("ns/c", "ns/x"), Some(Kept)),
        (
            shop.replace("namespace: shop", "namespace: shpo"),
            Some(Kept),
        ),
        (shop.replace("Layer", "Layre"), Some(Kept)),
        ("kind: [".to_owned(), Some(Kept)),
        (listening("shop", 4317), Some(Kept)),
        (String::new(), None),
    ] {
        let desired = after(&before, &changed, &written, &moved);
        let form = forms(&desired)
            .into_iter()
            .find(|(team, _)| *team == "shop");
        assert_eq!(form.map(|(_, form)| form), want, "{written}");
        let port =
            |id: &str| config(&desired)["receivers"][id]["protocols"]["grpc"]["endpoint"].as_str();
        assert_eq!(
            port("otlp/@shop.own"),
            want.map(|_| "0.0.0.0:5001"),
            "{written}"
        );
        assert_eq!(port("otlp/@pay.own"), Some("0.0.0.0:5003"));
        assert_eq!(
            config(&desired)["exporters"]["otlp_grpc"]["endpoint"],
            "up:9"
        );
    }

    let gone = after(&before, SHARED, &listening("shop", 4317), "");
    assert_eq!(
        forms(&gone),
        [("shop", Kept)],
        "a namesake that runs stands in for no other"
    );
    let taken = after(&before, SHARED, &shop, &listening("pay", 5001));
    assert_eq!(
        forms(&taken),
        [("pay", Kept), ("shop", Current)],
        "the one that changed fails"
    );
    let swapped = after(
        &before,
        SHARED,
        &listening("shop", 5002),
        &listening("pay", 5001),
    );
    assert_eq!(forms(&swapped), [("pay", Current), ("shop", Current)]);
    let expelled = after(&before, &SHARED.replace("shop, pay", "pay"), &shop, &pay);
    assert_eq!(
        forms(&expelled),
        [("pay", Current), ("shop", LeftOut)],
        "what is withdrawn is not kept"
    );
}

#[test]
fn a_mistake_of_the_platform_is_its_own() {
    for (from, to, want) in [
        (
            "receivers.otlp, processors",
            "otlp, processors",
            "starts with a section",
        ),
        (
            "processors.batch,",
            "processors.bach,",
            "did you mean `batch`",
        ),
        ("shop, pay", "Shop", "not a text of namespaces"),
        ("otelsync/teams: shop, pay", "a: b", "admits none"),
        ("image:", "mode: sidecar\n  image:", "can't admit teams"),
        (
            "exporters: [otlp_grpc]",
            "exporters: [none]",
            "`none` is used",
        ),
    ] {
        let desired = after(
            &Desired::default(),
            &SHARED.replace(from, to),
            &exporting("shop", "endpoint: 'a:1'"),
            "",
        );
        let error = unit(&desired, "ns/c")
            .error()
            .map(ToString::to_string)
            .unwrap_or_default();
        assert!(error.contains(want), "{to}: {error}");
    }
}

#[test]
fn an_offered_connector_has_both_ends_whatever_the_teams_do() {
    let shared = SHARED
        .replace("offers: receivers.otlp", "offers: receivers.forward/{team}")
        .replace(
            "    processors: {",
            "    connectors: {forward/shop: , forward/pay: }\n    processors: {",
        )
        .replace(
            "exporters: [otlp_grpc]",
            "exporters: [forward/shop, forward/pay]",
        );
    let own = |team: &str, settings: &str| {
        exporting(team, settings).replace("[otlp]", &format!("[forward/{team}]"))
    };
    let before = after(
        &Desired::default(),
        &shared,
        &own("shop", "endpoint: 'a:1'"),
        &own("pay", "endpoint: 'b:1'"),
    );
    assert_eq!(config(&before)["exporters"]["nop/unclaimed"], Value::Null);
    let broken = after(
        &before,
        &shared,
        &own("shop", "endpoint: 'a:1', tiemout: 1s"),
        &own("pay", "endpoint: 'b:2'"),
    );
    assert_eq!(forms(&broken), [("pay", Current), ("shop", Kept)]);
    let gone = after(&before, &shared, "", &own("pay", "endpoint: 'b:1'"));
    assert_eq!(
        config(&gone)["service"]["pipelines"]["logs/unclaimed/forward/shop"],
        json!({"receivers": ["forward/shop"], "exporters": ["nop/unclaimed"]})
    );
}
