//! A collector's pods need their port, their rights and what they mount for as long as they run.

use std::collections::BTreeMap;

use reqwest::Method;

use crate::harness::daemon::Daemon;
use crate::harness::kube::path_of;
use crate::prelude::*;

/// A spec that listens on `port`, and discovers targets of `role` in its own namespace.
fn listening(port: u16, role: &str) -> Value {
    let discovery = json!({"role": role, "namespaces": {"names": ["$NS"]}});
    let job = json!({"job_name": "targets", "kubernetes_sd_configs": [discovery]});
    json!({"config": {
        "receivers": {
            "otlp": {"protocols": {"grpc": {"endpoint": format!("0.0.0.0:{port}")}}},
            "prometheus": {"config": {"scrape_configs": [job]}},
        },
        "service": {"pipelines": {"metrics": {"receivers": ["otlp", "prometheus"]}}},
    }})
}

fn old_spec() -> Value {
    listening(4317, "pod")
}

fn new_spec() -> Value {
    listening(5317, "service")
}

fn running(spec: Value) -> (World<'static>, Daemon) {
    let world = World::new();
    world.push("a.yaml", collector("a", spec));
    let daemon = world.start_healthy(&["a"]);
    (world, daemon)
}

/// The names of a Service's ports, by the number that each leads to.
fn ports(world: &World, service: &str) -> BTreeMap<u64, String> {
    let service = world.get("Service", service);
    let mut ports = BTreeMap::new();
    for port in items(&service["spec"]["ports"]) {
        assert_eq!(port["targetPort"], port["port"]);
        ports.insert(
            port["port"].as_u64().unwrap(),
            text(&port["name"]).to_owned(),
        );
    }
    ports
}

fn has_old_port(world: &World) -> bool {
    ["a-collector", "a-collector-headless"]
        .iter()
        .all(|service| {
            let ports = ports(world, service);
            ports.get(&4317).is_some_and(|name| name == "otlp-grpc")
        })
}

/// The collector's own Role, which is null while it is missing.
fn role(world: &World) -> Value {
    let roles = world.admin.list("Role", &world.ns, "otelsync/owner");
    roles.into_iter().next().unwrap_or_default()
}

/// Read from the Role, since the authorizer lags behind it.
fn may_list(world: &World, resource: &str) -> bool {
    items(&role(world)["rules"]).iter().any(|rule| {
        items(&rule["resources"]).contains(&json!(resource))
            && items(&rule["verbs"]).contains(&json!("list"))
    })
}

#[track_caller]
fn assert_serves_both_forms(world: &World) {
    let ports = ports(world, "a-collector");
    assert!(
        has_old_port(world) && ports.contains_key(&5317),
        "{ports:?}"
    );
    assert!(
        may_list(world, "pods") && may_list(world, "services"),
        "{}",
        role(world)
    );
}

#[track_caller]
fn await_only_the_new_form(world: &World) {
    let rendered = documents(&world.run(&["render", "."]).expect(0).stdout);
    let new_role = rendered
        .iter()
        .find(|object| object["kind"] == "Role")
        .unwrap();
    let new_ports = BTreeMap::from([(5317, "otlp-grpc".to_owned())]);
    eventually("only the new port and rights are left", || {
        ports(world, "a-collector") == new_ports
            && ports(world, "a-collector-headless") == new_ports
            && role(world)["rules"] == new_role["rules"]
    });
}

/// Pushes the new form with `addition`, which makes the API server refuse its workload with `cause`.
#[track_caller]
fn assert_refusal_leaves_the_old_form(
    world: &World,
    daemon: &Daemon,
    addition: Value,
    cause: &str,
) {
    let template = world.get("Deployment", "a-collector")["spec"]["template"].clone();
    world.push("a.yaml", collector("a", merged(new_spec(), addition)));
    assert_mentions(daemon.failing_sync(), &[cause]);
    assert_eq!(daemon.unit("a")["state"], "Failed");
    assert_eq!(
        world.get("Deployment", "a-collector")["spec"]["template"],
        template
    );
    assert!(has_old_port(world), "{:?}", ports(world, "a-collector"));
    assert!(may_list(world, "pods"), "{}", role(world));
}

/// Admission lags behind its settings, so this waits until a dry run shows them in force.
fn await_refusal(world: &World, kind: &str, cause: &str) {
    let old = world.get("Deployment", "a-collector");
    let spec = json!({"selector": old["spec"]["selector"], "template": old["spec"]["template"]});
    let probe = json!({"metadata": {"name": "probe"}, "spec": spec});
    let dry_run = format!("{}?dryRun=All", world.path(kind, ""));
    eventually("the refusal is in force", || {
        let (_, reply) = world
            .admin
            .send(Method::POST, &dry_run, "application/json", Some(&probe));
        text(&reply["message"]).contains(cause)
    });
}

#[test]
fn an_invalid_workload_leaves_the_old_port_and_rights_in_place_and_under_repair() {
    let (world, daemon) = running(old_spec());
    let above_its_limit = json!({"resources": {"requests": {"cpu": "2"}, "limits": {"cpu": "1"}}});
    assert_refusal_leaves_the_old_form(&world, &daemon, above_its_limit, "cpu limit");

    world.admin.delete(&world.path("Service", "a-collector"));
    world.admin.delete(&path_of(&role(&world)));
    eventually("the old port and rights are repaired", || {
        has_old_port(&world) && may_list(&world, "pods")
    });

    world.push("a.yaml", collector("a", new_spec()));
    daemon.sync();
    world
        .admin
        .mark_available(&world.path("Deployment", "a-collector"));
    await_only_the_new_form(&world);
}

#[test]
fn a_workload_that_a_policy_denies_leaves_the_old_port_and_rights_in_place() {
    let (world, daemon) = running(old_spec());
    let rule = json!({
        "apiGroups": ["apps"], "apiVersions": ["v1"], "resources": ["deployments"],
        "operations": ["CREATE", "UPDATE"],
    });
    let here = json!({"matchLabels": {"kubernetes.io/metadata.name": "$NS"}});
    let policy = json!({
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": here},
        "validations": [{"expression": "false", "message": "changes are frozen"}],
    });
    let binding = json!({"policyName": "$NS", "validationActions": ["Deny"]});
    for (kind, spec) in [
        ("ValidatingAdmissionPolicy", policy),
        ("ValidatingAdmissionPolicyBinding", binding),
    ] {
        world.put(&json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": kind,
            "metadata": {"name": "$NS"}, "spec": spec,
        }));
    }
    await_refusal(&world, "Deployment", "changes are frozen");
    assert_refusal_leaves_the_old_form(&world, &daemon, json!({}), "changes are frozen");
}

#[test]
fn a_workload_that_exceeds_a_quota_leaves_the_old_port_and_rights_in_place() {
    let (world, daemon) = running(old_spec());
    let none = json!({"count/statefulsets.apps": "0"});
    world.put(&manifest(
        "ResourceQuota",
        "none",
        json!({"spec": {"hard": none}}),
    ));
    world.admin.patch(
        &format!("{}/status", world.path("ResourceQuota", "none")),
        "controller",
        json!({"status": {"hard": none, "used": none}}),
    );
    await_refusal(&world, "StatefulSet", "exceeded quota");
    let stateful = json!({"mode": "statefulset"});
    assert_refusal_leaves_the_old_form(&world, &daemon, stateful, "exceeded quota");
}

/// Takes the pod `old` away, and makes the Deployment's new pod available.
fn finish_rollout(world: &World) {
    world.admin.delete(&world.path("Pod", "old"));
    world.end_pod("old");
    world
        .admin
        .mark_available(&world.path("Deployment", "a-collector"));
}

#[test]
fn old_and_new_pods_both_have_their_port_and_rights_until_the_rollout_is_complete() {
    let (world, daemon) = running(old_spec());
    let workload = world.path("Deployment", "a-collector");
    world.start_pod(&workload, "old");
    world.push("a.yaml", collector("a", new_spec()));
    daemon.sync();
    assert_mentions(&world.admin.get(&workload)["spec"]["template"], &["5317"]);
    assert_serves_both_forms(&world);

    world.admin.mark_rolling(&workload);
    daemon.sync();
    assert_serves_both_forms(&world);

    daemon.stop();
    let daemon = world.start();
    daemon.sync();
    assert_serves_both_forms(&world);

    finish_rollout(&world);
    await_only_the_new_form(&world);
    daemon.sync();
    let mut audit = world.audit();
    daemon.sync();
    assert_eq!(audit.writes(), NO_WRITES);
}

/// Rolls the Deployment out to the commit, but for a pod of its old template that is still terminating.
fn roll_out_but_for_one_pod(world: &World, daemon: &Daemon) {
    let workload = world.path("Deployment", "a-collector");
    world.start_pod(&workload, "old");
    world.commit();
    daemon.sync();
    world.admin.delete(&world.path("Pod", "old"));
    world.admin.mark_rolling(&workload);
    daemon.sync();
    world.admin.mark_available(&workload);
    daemon.sync();
}

#[test]
fn a_terminating_pod_keeps_its_port_and_rights() {
    let (world, daemon) = running(old_spec());
    world.write("a.yaml", collector("a", new_spec()));
    roll_out_but_for_one_pod(&world, &daemon);
    assert_serves_both_forms(&world);
    world.end_pod("old");
    await_only_the_new_form(&world);
}

const USED_KINDS: [&str; 3] = ["Secret", "ConfigMap", "ServiceAccount"];

/// Writes a Secret, a ConfigMap and a ServiceAccount called `name`, and a collector that uses them.
fn write_using(world: &World, name: &str, spec: Value) {
    for kind in USED_KINDS {
        world.write(&format!("{kind}.yaml"), manifest(kind, name, json!({})));
    }
    let references = json!({
        "serviceAccount": name,
        "envFrom": [{"secretRef": {"name": name}}],
        "volumes": [{"name": "extra", "configMap": {"name": name}}],
    });
    world.write("a.yaml", collector("a", merged(references, spec)));
}

fn running_with_v1() -> (World<'static>, Daemon) {
    let world = World::new();
    write_using(&world, "v1", json!({}));
    world.commit();
    let daemon = world.start_healthy(&["a"]);
    (world, daemon)
}

/// The kinds of which an object called `name` exists.
fn present(world: &World, name: &str) -> Vec<&'static str> {
    USED_KINDS
        .into_iter()
        .filter(|kind| world.has(kind, name))
        .collect()
}

#[track_caller]
fn await_only_v2(world: &World) {
    eventually("what the old pods used is pruned", || {
        present(world, "v1").is_empty()
    });
    assert_eq!(present(world, "v2"), USED_KINDS);
}

#[test]
fn what_running_pods_use_is_pruned_only_after_the_rollout() {
    let (world, daemon) = running_with_v1();
    let workload = world.path("Deployment", "a-collector");
    world.start_pod(&workload, "old");
    write_using(&world, "v2", json!({}));
    world.commit();
    daemon.sync();
    assert_eq!(present(&world, "v1"), USED_KINDS);

    world.admin.mark_rolling(&workload);
    daemon.stop();
    let daemon = world.start();
    daemon.sync();
    assert_eq!(present(&world, "v1"), USED_KINDS);

    finish_rollout(&world);
    await_only_v2(&world);
}

#[test]
fn what_a_terminating_pod_uses_is_pruned_only_after_it_is_gone() {
    let (world, daemon) = running_with_v1();
    write_using(&world, "v2", json!({}));
    roll_out_but_for_one_pod(&world, &daemon);
    assert_eq!(present(&world, "v1"), USED_KINDS);
    world.end_pod("old");
    await_only_v2(&world);
}

#[test]
fn what_a_suspended_workload_uses_is_pruned_only_after_it_follows_git_again() {
    let (world, daemon) = running_with_v1();
    let workload = world.path("Deployment", "a-collector");
    let suspend = |value: Value| {
        let patch = json!({"metadata": {"annotations": {"otelsync/suspend": value}}});
        world.admin.patch(&workload, "on-call", patch);
    };
    suspend(json!("true"));
    world.admin.mark_available(&workload);
    eventually("the suspension is seen", || {
        daemon.unit("a")["warnings"]
            .to_string()
            .contains("suspended")
    });
    write_using(&world, "v2", json!({}));
    world.commit();
    daemon.sync();
    assert_eq!(present(&world, "v1"), USED_KINDS);

    suspend(Value::Null);
    eventually("the workload follows Git", || {
        world.admin.get(&workload)["spec"]["template"]["spec"]["serviceAccountName"] == "v2"
    });
    world.admin.mark_available(&workload);
    await_only_v2(&world);
}

#[test]
fn what_a_broken_collector_uses_is_pruned_only_after_it_is_mended() {
    let (world, daemon) = running_with_v1();
    write_using(&world, "v2", json!({"replicsa": 2}));
    world.commit();
    daemon.failing_sync();
    assert_eq!(present(&world, "v1"), USED_KINDS);

    daemon.stop();
    let daemon = world.start();
    daemon.failing_sync();
    assert_eq!(present(&world, "v1"), USED_KINDS);

    write_using(&world, "v2", json!({}));
    world.commit();
    daemon.sync();
    world
        .admin
        .mark_available(&world.path("Deployment", "a-collector"));
    await_only_v2(&world);
}

#[test]
fn what_a_kept_workload_uses_is_pruned_only_along_with_it() {
    let (world, daemon) = running_with_v1();
    write_using(&world, "v2", json!({"mode": "statefulset"}));
    world.commit();
    daemon.sync();
    assert!(world.has("Deployment", "a-collector"));
    assert_eq!(present(&world, "v1"), USED_KINDS);

    world
        .admin
        .mark_available(&world.path("StatefulSet", "a-collector"));
    await_only_v2(&world);
    assert!(!world.has("Deployment", "a-collector"));
}

fn autoscaled() -> Value {
    json!({"autoscaler": {"minReplicas": 1, "maxReplicas": 9}})
}

fn scaled_to_five() -> (World<'static>, Daemon) {
    let (world, daemon) = running(autoscaled());
    let workload = world.path("Deployment", "a-collector");
    world.admin.patch(
        &format!("{workload}/scale"),
        "autoscaler",
        json!({"spec": {"replicas": 5}}),
    );
    world.admin.mark_available(&workload);
    eventually("the new count is seen", || {
        text(&daemon.unit("a")["detail"]).contains("5 of 5")
    });
    (world, daemon)
}

#[test]
fn an_autoscaled_collector_keeps_its_count_through_a_change_of_mode() {
    let (world, daemon) = scaled_to_five();
    world.push(
        "a.yaml",
        collector("a", merged(autoscaled(), json!({"mode": "statefulset"}))),
    );
    daemon.sync();
    assert_eq!(
        world.get("StatefulSet", "a-collector")["spec"]["replicas"],
        5
    );
    assert!(world.has("Deployment", "a-collector"));

    // From here on the count is the autoscaler's.
    let successor = world.path("StatefulSet", "a-collector");
    world.admin.patch(
        &format!("{successor}/scale"),
        "autoscaler",
        json!({"spec": {"replicas": 7}}),
    );
    world.admin.mark_available(&successor);
    eventually("the old workload goes", || {
        !world.has("Deployment", "a-collector")
    });
    daemon.sync();
    assert_eq!(world.admin.get(&successor)["spec"]["replicas"], 7);
}

#[test]
fn an_autoscaled_collector_keeps_its_count_through_a_rename() {
    let (world, daemon) = scaled_to_five();
    world.push("a.yaml", collector("b", autoscaled()));
    daemon.sync();
    assert_eq!(
        world.get("Deployment", "b-collector")["spec"]["replicas"],
        5
    );
}

fn config(version: &str) -> Value {
    json!({"configVersions": 1, "config": {"exporters": {"debug": {"version": version}}}})
}

#[test]
fn the_config_that_is_kept_is_the_last_one_used_and_not_the_last_one_made() {
    let (world, daemon) = running(config("A"));
    let versions = || {
        let mut versions = Vec::new();
        for map in world.admin.list("ConfigMap", &world.ns, "") {
            let config = documents(text(&map["data"]["collector.yaml"])).remove(0);
            versions.push(text(&config["exporters"]["debug"]["version"]).to_owned());
        }
        versions.sort();
        versions
    };
    for version in ["B", "A", "C"] {
        world.push("a.yaml", collector("a", config(version)));
        daemon.sync();
        world
            .admin
            .mark_available(&world.path("Deployment", "a-collector"));
        daemon.await_state("a", "Healthy");
    }
    eventually("one old config is left", || versions().len() == 2);
    assert_eq!(versions(), ["A", "C"]);
}

#[test]
fn a_replaced_workload_keeps_what_others_put_in_its_spec() {
    let world = World::new();
    let stateful = |policy: &str| {
        collector(
            "a",
            json!({"mode": "statefulset", "podManagementPolicy": policy}),
        )
    };
    world.push("a.yaml", stateful("Parallel"));
    let daemon = world.start();
    daemon.sync();
    let kubectl = |arguments: &[&str]| {
        let mut command = world.plane.command("kubectl");
        crate::harness::process::output(command.args(["--namespace", &world.ns]).args(arguments));
    };
    kubectl(&["set", "env", "statefulset/a-collector", "THEIRS=kept"]);
    kubectl(&["rollout", "restart", "statefulset/a-collector"]);
    let old = world.get("StatefulSet", "a-collector");
    assert_mentions(&old["spec"]["template"], &["THEIRS", "restartedAt"]);

    world.push("a.yaml", stateful("OrderedReady"));
    daemon.try_sync();
    let new = until("it is replaced", || {
        let workload = world.get("StatefulSet", "a-collector");
        (workload["spec"]["podManagementPolicy"] == "OrderedReady").then_some(workload)
    });
    assert_ne!(new["metadata"]["uid"], old["metadata"]["uid"]);
    daemon.sync();
    assert_eq!(
        world.get("StatefulSet", "a-collector")["spec"]["template"],
        old["spec"]["template"]
    );

    // They are still others' fields, which our next apply leaves alone.
    world.push(
        "a.yaml",
        merged(stateful("OrderedReady"), json!({"spec": {"replicas": 2}})),
    );
    daemon.sync();
    let updated = world.get("StatefulSet", "a-collector");
    assert_eq!(updated["spec"]["replicas"], 2);
    assert_eq!(updated["spec"]["template"], old["spec"]["template"]);
}

/// A collector that runs as the plain account `name`, which a plain role of that name gives a right.
fn write_with_account(world: &World, name: &str) {
    let rule = json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]});
    let binding = json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": "$NS"}],
    });
    world.write("account.yaml", manifest("ServiceAccount", name, json!({})));
    world.write(
        "role.yaml",
        manifest("Role", name, json!({"rules": [rule]})),
    );
    world.write("binding.yaml", manifest("RoleBinding", name, binding));
    world.write("a.yaml", collector("a", json!({"serviceAccount": name})));
}

#[test]
fn the_plain_rights_of_a_renamed_account_stay_while_pods_run_as_it() {
    let world = World::new();
    write_with_account(&world, "one");
    world.commit();
    let daemon = world.start_healthy(&["a"]);
    world.start_pod(&world.path("Deployment", "a-collector"), "old");
    write_with_account(&world, "two");
    world.commit();
    daemon.sync();
    let has_old = |kind: &str| world.has(kind, "one");
    let kinds = ["ServiceAccount", "Role", "RoleBinding"];
    assert_eq!(kinds.map(has_old), [true; 3]);

    finish_rollout(&world);
    eventually("the old account is pruned with its rights", || {
        kinds.map(has_old) == [false; 3]
    });
}

#[test]
fn an_adoption_leaves_the_running_pods_their_port() {
    let (mut world, daemon) = running(json!({}));
    daemon.stop();
    let other_instance = format!("{}-next", world.ns);
    world.set("instance", other_instance).set("adopt", "$NS/a");
    let moved = json!({"protocols": {"grpc": {"endpoint": "0.0.0.0:5317"}}});
    let moved = json!({"config": {"receivers": {"otlp": moved}}});
    let above_its_limit = json!({"resources": {"requests": {"cpu": "2"}, "limits": {"cpu": "1"}}});
    let before = world.get("Service", "a-collector");
    world.push(
        "a.yaml",
        collector("a", merged(moved.clone(), above_its_limit)),
    );
    assert_mentions(world.run(&["sync"]).expect(1).all(), &["cpu limit"]);
    assert_eq!(world.get("Service", "a-collector"), before);

    world.push("a.yaml", collector("a", moved));
    world.run(&["sync"]).expect(0);
    assert!(has_old_port(&world));
    assert!(ports(&world, "a-collector").contains_key(&5317));
}
