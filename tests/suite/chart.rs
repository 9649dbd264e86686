//! The chart against the program's own account of its rights, and against a real API server.

use std::collections::{BTreeMap, BTreeSet};

use crate::commands::{assert_generated, run_in};
use crate::harness::process::{Ran, run};
use crate::harness::tools;
use crate::permissions::{Atom, atoms};
use crate::prelude::*;

const REPO: &str = "repo.url=https://git.example.com/collectors.git";

fn template(namespace: &str, release: &str, values: &[&str]) -> Ran {
    let mut helm = tools::command("helm");
    helm.env("KUBECONFIG", "/dev/null")
        .args(["template", release, "--namespace", namespace])
        .arg(project("charts/otelsync"));
    run(helm.args(values.iter().flat_map(|value| ["--set", value])))
}

/// The chart's values that an error gives as its fix.
pub fn printed_values(error: &Value) -> &str {
    text(&error["fix"]).split_once('\n').unwrap().1
}

/// The roles and bindings that the chart gives the world's daemon under these values.
pub fn roles_of_chart(world: &World, values: &str) -> String {
    let mut helm = world.plane.command("helm");
    helm.args(["template", "otelsync", "--set", REPO])
        .args(["--show-only", "templates/rbac.yaml"])
        .args(["--namespace", &world.home, "--values"])
        .arg(world.folder.write("values.yaml", values))
        .arg(project("charts/otelsync"));
    // The chart names the instance after the release, and the world has a name of its own.
    let rendered = run(&mut helm).expect(0).stdout;
    let rendered = rendered.replace(&format!("{}.otelsync", world.home), &world.ns);
    let objects = documents(&rendered).into_iter();
    let roles = objects.filter(|object| object["kind"] != "ServiceAccount");
    roles.map(|object| format!("---\n{object}\n")).collect()
}

/// By namespace, which is empty for the whole cluster.
fn rights(manifests: &str) -> BTreeMap<String, BTreeSet<Atom>> {
    let mut rights = BTreeMap::<_, BTreeSet<_>>::new();
    for role in documents(manifests)
        .iter()
        .filter(|role| role["rules"].is_array())
    {
        rights
            .entry(text(&role["metadata"]["namespace"]).to_owned())
            .or_default()
            .extend(atoms(role));
    }
    rights
}

fn permissions(instance: &str, flags: &[&str]) -> BTreeMap<String, BTreeSet<Atom>> {
    rights(
        &run_in(
            &project(""),
            &[
                &[
                    "permissions",
                    "--state-namespace",
                    "home",
                    "--instance",
                    instance,
                ],
                flags,
            ]
            .concat(),
        )
        .expect(0)
        .stdout,
    )
}

fn as_rules(atoms: &BTreeSet<Atom>) -> String {
    let mut verbs = BTreeMap::<_, Vec<_>>::new();
    atoms
        .iter()
        .for_each(|(verb, group, resource)| verbs.entry((group, resource)).or_default().push(verb));
    let rule = |((group, resource), verbs): ((&String, &String), _)| match resource.split_once('#')
    {
        Some((resource, name)) => {
            json!({"apiGroups": [group], "resources": [resource], "resourceNames": [name], "verbs": verbs})
        }
        None if resource.starts_with('/') => json!({"nonResourceURLs": [resource], "verbs": verbs}),
        None => json!({"apiGroups": [group], "resources": [resource], "verbs": verbs}),
    };
    if atoms.is_empty() {
        " []".to_owned()
    } else {
        verbs
            .into_iter()
            .map(|entry| format!("\n    - {}", rule(entry)))
            .collect()
    }
}

#[test]
fn the_generated_files_have_not_drifted() {
    let mut table =
        "# Generated from `otelsync permissions`. To update it, run the tests with OTELSYNC_UPDATE=1.\n".to_owned();
    for (mode, scope, place) in [
        ("cluster", &[][..], ""),
        ("confined", &["--namespaces", "work"], "work"),
    ] {
        let with = |flags: &[&str]| permissions("the-instance", &[scope, flags].concat());
        let base = with(&[]);
        table += &format!(
            "{mode}:\n  work:{}\n  home:{}\n",
            as_rules(&base[place]),
            as_rules(&base["home"])
        );
        table += &format!(
            "  token:{}\n",
            as_rules(&(&with(&["--token-secret", "the-token"])["home"] - &base["home"]))
        );
        table += &format!(
            "  rollout:{}\n",
            as_rules(&(&with(&["--rollout"])[place] - &base[place]))
        );
        for method in ["policy", "operator"] {
            let more = &with(&["--injection", method])[place] - &base[place];
            table += &format!("  injection-{method}:{}\n", as_rules(&more));
        }
        for (name, flag) in [
            ("adopt", "--adopt"),
            ("secrets", "--allow"),
            ("allocator-secrets", "--allow"),
            ("nodes-proxy", "--allow"),
        ] {
            table += &format!(
                "  {name}:{}\n",
                as_rules(&(&with(&[flag, name])[place] - &base[place]))
            );
        }
    }
    assert_generated("charts/otelsync/rules.yaml", &table);

    let head = "# Generated from the chart. To update it, run the tests with OTELSYNC_UPDATE=1.\n# Before you apply it, set --repo and the image.\n";
    let namespace = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: otelsync\n  labels:\n    pod-security.kubernetes.io/enforce: restricted\n";
    let rendered = template("otelsync", "otelsync", &[REPO]).expect(0).stdout;
    let lines = rendered.lines().filter(|line| {
        !line.trim().is_empty()
            && !line.starts_with("# Source:")
            && !line.contains("managed-by: Helm")
    });
    assert_generated(
        "charts/install.yaml",
        &format!(
            "{head}{namespace}{}",
            lines.map(|line| format!("{line}\n")).collect::<String>()
        ),
    );
}

#[test]
fn the_charts_roles_are_what_permissions_prints() {
    let token = ["--token-secret", "r-otelsync-token"];
    for (values, flags) in [
        (&[][..], &token[..]),
        (&["credentials.apiToken.existingSecret=mine"], &[]),
        (
            &["injection.enabled=true", "injection.method=operator"],
            &[token[0], token[1], "--injection=operator"],
        ),
        (
            &["rollout.enabled=true"],
            &[token[0], token[1], "--rollout"],
        ),
        (
            &["rbac.namespaces={a,b}", "adopt={a/*}"],
            &[token[0], token[1], "--namespaces=a,b", "--adopt=a/*"],
        ),
        (
            &[
                "ceiling.allow={nodes-proxy,aggregation}",
                "ceiling.rules={list+get:w.a.example/status,get:/x,get:pods/log,get:secrets=key@a,list:w.a.example@b}",
            ],
            &[
                token[0],
                token[1],
                "--allow=nodes-proxy",
                "--allow-rule=list+get:w.a.example/status,get:/x,get:pods/log,get:secrets=key@a,list:w.a.example@b",
            ],
        ),
    ] {
        assert_eq!(
            rights(
                &template("home", "r", &[&[REPO], values].concat())
                    .expect(0)
                    .stdout
            ),
            permissions("home.r", flags),
            "{values:?}"
        );
    }
}

#[test]
fn values_that_are_reused_from_an_earlier_chart_still_give_the_webhook_its_key() {
    let values = [
        REPO,
        "credentials.notifyUrl.existingSecret=chat",
        "credentials.notifyUrl.key=null",
    ];
    let rendered = documents(&template("a", "b", &values).expect(0).stdout);
    assert_mentions(json!(rendered), &[r#""key":"notify-url""#]);
}

#[test]
fn the_chart_and_the_readme_have_the_programs_version() {
    let version = env!("CARGO_PKG_VERSION");
    let read = |file| std::fs::read_to_string(project(file)).unwrap();
    let chart = &documents(&read("charts/otelsync/Chart.yaml"))[0];
    assert_eq!([&chart["version"], &chart["appVersion"]], [version; 2]);
    assert_mentions(read("README.md"), &[&format!("/otelsync:{version}\n")]);
}

#[test]
fn with_a_tls_secret_all_that_calls_the_daemon_speaks_https() {
    let values = [REPO, "http.tlsSecret=served", "serviceMonitor.enabled=true"];
    let objects = documents(&template("home", "otelsync", &values).expect(0).stdout);
    let spec_of = |kind: &str| &objects.iter().find(|it| it["kind"] == kind).unwrap()["spec"];
    let container = &spec_of("Deployment")["template"]["spec"]["containers"][0];
    for probe in ["startupProbe", "livenessProbe", "readinessProbe"] {
        assert_eq!(container[probe]["httpGet"]["scheme"], "HTTPS", "{probe}");
    }
    assert_eq!(spec_of("Service")["ports"][0]["appProtocol"], "https");
    let trust = json!({"serverName": "otelsync.home.svc", "ca": {"secret": {"name": "served", "key": "ca.crt"}}});
    assert_eq!(
        spec_of("ServiceMonitor")["endpoints"],
        json!([{"port": "http", "scheme": "https", "tlsConfig": trust}])
    );
}

#[test]
fn wrong_values_are_refused_and_nothing_random_is_rendered() {
    for (values, cause) in [
        (&[][..], "repo"),
        (&[REPO, "replcas=2"], "replcas"),
        (&[REPO, "credentials.allowedSigners.value="], "is empty"),
        (&[REPO, "flow.interval=15"], "interval"),
        (&[REPO, "flow.interval=off"], "interval"),
        (&["repo.url=https://me:password@host/r"], "repo"),
        (
            &[REPO, "credentials.sshKey.existingSecret=k"],
            "sshKnownHosts",
        ),
    ] {
        assert_mentions(template("a", "b", values).expect(1).stderr, &[cause]);
    }
    let long = "n".repeat(63);
    let other = "r".repeat(40);
    let rendered = template(&long, &other, &[REPO]).expect(0).stdout;
    assert!(
        rendered == template(&long, &other, &[REPO]).stdout && !rendered.contains("kind: Secret")
    );
    let instance = rendered
        .split_once("--instance=")
        .unwrap()
        .1
        .split_once('"')
        .unwrap()
        .0;
    run_in(
        &project("examples"),
        &["render", ".", "--instance", instance],
    )
    .expect(0);
    assert!(
        !template(&long, "another", &[REPO])
            .stdout
            .contains(instance)
    );
}

#[test]
fn the_flow_interval_becomes_a_flag_and_the_network_policy_lets_scrapes_out() {
    for (value, want) in [
        ("replicas=1", &["--flow-interval=15s"][..]),
        ("flow.interval=1m30s", &["--flow-interval=1m30s"]),
        ("flow.interval=0", &["--flow-interval=0"]),
        // As after `helm upgrade --reuse-values` from a chart that had no such key.
        ("flow=null", &[]),
    ] {
        let values = [REPO, "networkPolicy.enabled=true", value];
        let objects = documents(&template("home", "r", &values).expect(0).stdout);
        let spec_of = |kind: &str| &objects.iter().find(|it| it["kind"] == kind).unwrap()["spec"];
        let container = &spec_of("Deployment")["template"]["spec"]["containers"][0];
        let arguments = items(&container["args"]).iter().map(text);
        let flags: Vec<_> = arguments.filter(|it| it.starts_with("--flow")).collect();
        assert_eq!(flags, want, "{value}");
        assert_eq!(spec_of("NetworkPolicy")["policyTypes"], json!(["Ingress"]));
    }
}

#[test]
fn helm_installs_upgrades_and_uninstalls_under_restricted_pod_security() {
    let world = World::on(Plane::shared_with_controllers());
    world.admin.patch(
        &path("Namespace", "", &world.ns),
        "admin",
        json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}),
    );
    let helm = |arguments: &[&str]| {
        run(world
            .plane
            .command("helm")
            .args(arguments)
            .args(["--namespace", &world.ns])
            .current_dir(project("charts")))
        .expect(0)
    };
    assert_mentions(
        helm(&["install", "otelsync", "./otelsync", "--set", REPO]).stdout,
        &[
            "Whoever can push",
            "own-namespace",
            &format!("{}.otelsync", world.ns),
        ],
    );
    eventually("its pod is admitted", || {
        world.admin.list("Pod", &world.ns, "").len() == 1
    });
    let credentials = [
        "gitToken",
        "gitCA",
        "gitProxy",
        "sshKey",
        "sshKnownHosts",
        "webhookSecret",
        "commitStatusToken",
        "apiToken",
        "notifyUrl",
    ];
    let mut values = vec!["ingress.enabled=true,ingress.host=a.example,ingress.tlsSecret=t,networkPolicy.enabled=true,podDisruptionBudget.enabled=true".to_owned()];
    values.push(
        "commitStatus.host=gitea,schedule=0 9 * * 1,vars.a=b,vars.n=10000000,nodeSelector.a=b,prune=false,rebind=true"
            .to_owned(),
    );
    values.push("notify.format=teams,notify.cluster=production,notify.delay=1m".to_owned());
    values.extend(credentials.iter().enumerate().map(|(index, name)| {
        format!(
            "credentials.{name}.{}=s",
            ["value", "existingSecret"][index % 2]
        )
    }));
    helm(&[
        "upgrade",
        "otelsync",
        "./otelsync",
        "--reuse-values",
        "--set",
        &values.join(","),
    ]);
    eventually("its new pod is admitted", || {
        world.admin.list("Pod", &world.ns, "").len() == 2
    });
    let container =
        world.get("Deployment", "otelsync")["spec"]["template"]["spec"]["containers"][0].clone();
    let arguments: Vec<_> = items(&container["args"]).iter().map(text).collect();
    assert_mentions(arguments.join(" "), &["--var=n=10000000", "--prune=false"]);
    assert_mentions(
        arguments.join(" "),
        &[
            "--notify-url-file=/etc/otelsync/notifyUrl",
            "--notify-format=teams",
            "--notify-cluster=production",
            "--notify-delay=1m",
        ],
    );
    // The program takes every flag, and stops at the first file that only the pod has.
    assert_mentions(
        run_in(&world.folder, &arguments).expect(1).stderr,
        &["can't read /etc/otelsync/"],
    );
    helm(&["uninstall", "otelsync"]);
    assert!(!world.has("Deployment", "otelsync"));
    run(world
        .plane
        .command("kubectl")
        .args(["apply", "--validate=strict", "--filename"])
        .arg(project("charts/install.yaml")))
    .expect(0);
}
