//! The commands that need no cluster.

use std::path::Path;

use crate::harness::daemon::otelsync;
use crate::harness::process::{Ran, Scratch, run};
use crate::harness::tools;
use crate::prelude::*;

pub fn run_in(folder: &Path, arguments: &[&str]) -> Ran {
    run(otelsync()
        .current_dir(folder)
        .env("OTELSYNC_KUSTOMIZE_BINARY", tools::find("kustomize"))
        .args(arguments))
}

/// Fails if a generated file has drifted. With `OTELSYNC_UPDATE` set, it is written instead.
#[track_caller]
pub fn assert_generated(file: &str, content: &str) {
    if std::env::var_os("OTELSYNC_UPDATE").is_some() {
        std::fs::write(project(file), content).unwrap();
    }
    assert!(
        std::fs::read_to_string(project(file)).unwrap() == content,
        "{file} is out of date; run the tests with OTELSYNC_UPDATE=1"
    );
}

fn example(name: &str) -> String {
    std::fs::read_to_string(project("tests/plain").join(name)).unwrap()
}

#[test]
fn the_examples_are_clean() {
    for path in [
        ".",
        "multi-cluster/overlays/staging",
        "multi-cluster/overlays/production",
    ] {
        assert_mentions(
            run_in(&project("examples"), &["check", path, "--var", "cluster=a"])
                .expect(0)
                .stdout,
            &["0 error(s), 0 warning(s)"],
        );
    }
    let workflows = [
        ".github/workflows/release.yml",
        ".github/workflows/kind.yml",
        "examples/.github/workflows/otelsync.yml",
    ];
    run(tools::command("actionlint")
        .args(workflows)
        .current_dir(project("")))
    .expect(0);
}

#[test]
fn an_unknown_image_gets_one_note_which_a_file_can_silence() {
    let folder = Scratch::new();
    let image = json!({"image": "registry.example.com/ours:0.150.0"});
    for name in ["a", "b", "c"] {
        let text = collector(name, image.clone()).to_string();
        let text = text.replace("$NS", "obs");
        let comment = if name == "c" {
            "# otelsync/silence: unknown-image"
        } else {
            ""
        };
        folder.write(&format!("repo/{name}.yaml"), format!("{comment}\n{text}"));
    }
    let check = |format| run_in(&folder, &["check", "repo", "--format", format]).expect(0);
    let report = check("json").json();
    assert_eq!(report["warnings"], 0, "{report}");
    assert_eq!(items(&report["notes"]).len(), 1, "{report}");
    assert_eq!(report["notes"][0]["units"], json!(["obs/a", "obs/b"]));
    assert_mentions(
        check("text").stdout,
        &["note[unknown-image]", "ours:0.150.0"],
    );
    assert_mentions(check("github").stdout, &["::notice ", "obs/a, obs/b"]);
}

#[test]
fn check_reports_everything_at_once_in_each_format() {
    let folder = Scratch::new();
    folder.write(
        "repo/a.yaml",
        example("gateway.yaml")
            .replace("  replicas:", "  replcas:")
            .replace("[health_check]", "[health_chek]"),
    );
    folder.write("repo/b,c.yaml", "values: 1\n");
    folder.write(
        "repo/s.yaml",
        "apiVersion: v1\nkind: Secret\nmetadata: {name: s, namespace: a}\nstringData: {password: [hunter2]}\n",
    );
    let report = run_in(&folder, &["check", "repo"]).expect(1).stdout;
    assert_mentions(
        &report,
        &[
            "--> repo/a.yaml:9:3",
            "9 |   replcas: 2\n  |   ^^^^^^^\n",
            "did you mean `replicas`?",
            "did you mean `health_check`?",
        ],
    );
    assert_mentions(&report, &["repo/s.yaml:4", "3 error(s), 1 warning(s)"]);
    assert!(!report.contains("hunter2"));
    let json = run_in(&folder, &["check", "repo", "--format", "json"])
        .expect(1)
        .json();
    assert_eq!(
        (
            &json["errors"],
            &json["problems"][0]["line"],
            &json["problems"][0]["unit"]
        ),
        (&json!(3), &json!(9), &json!("observability/gateway"))
    );
    let annotations = run_in(&folder, &["check", "repo", "--format", "github"])
        .expect(1)
        .stdout;
    assert_mentions(
        annotations,
        &[
            "::error file=repo/a.yaml,line=9,col=3,title=observability/gateway::unknown field",
            "::warning file=repo/b%2Cc.yaml",
        ],
    );
}

#[test]
fn explain_traces_each_rule_to_its_line_and_marks_the_dangerous() {
    let folder = Scratch::new();
    let objects =
        "      k8s_objects:\n        objects:\n          - name: secrets\n      kubelet_stats:";
    folder.write(
        "a.yaml",
        example("agent.yaml")
            .replace("      kubelet_stats:", objects)
            .replace("[kubelet_stats]", "[kubelet_stats, k8s_objects]"),
    );
    let explained = run_in(&folder, &["explain", ".", "observability/agent"]).expect(0);
    let rows: Vec<_> = explained
        .stdout
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    assert_eq!(
        rows[1],
        "list secrets cluster-wide DANGEROUS a.yaml:22 k8s_objects collects these objects"
    );
    assert_eq!(
        rows[2],
        "get nodes/stats cluster-wide a.yaml:24 kubelet_stats reads the kubelet's statistics"
    );
    assert_mentions(explained.stderr, &["--allow secrets"]);
    assert_mentions(
        run_in(&folder, &["explain", ".", "observability/agnet"])
            .expect(1)
            .stderr,
        &["did you mean"],
    );
    assert_mentions(
        run_in(&folder, &["render", "."]).expect(0).stdout,
        &["- secrets"],
    );
}

#[test]
fn input_past_a_limit_is_refused() {
    let bomb = (1..40).fold("k0: &k0 [x, x]\n".to_owned(), |text, n| {
        format!("{text}k{n}: &k{n} [*k{0}, *k{0}]\n", n - 1)
    });
    for (content, cause) in [
        (
            format!("a: {}{}", "[".repeat(100), "]".repeat(100)),
            "nests deeper than 64 levels",
        ),
        ("[".repeat(1 << 20), "error"),
        (bomb, "use fewer aliases"),
        ("#".repeat((4 << 20) + 1), "larger than 4 MiB"),
    ] {
        let folder = Scratch::new();
        folder.write("a.yaml", content);
        assert_mentions(
            run_in(&folder, &["render", "."]).expect(1).stderr,
            &["a.yaml", cause],
        );
    }
    let folder = Scratch::new();
    (0..13).for_each(|index| drop(folder.write(&format!("{index}.yaml"), "#".repeat(4 << 20))));
    assert_mentions(
        run_in(&folder, &["render", "."]).expect(1).stderr,
        &["48 MiB"],
    );
}

#[test]
fn wrong_usage_exits_with_two_and_quotes_no_credential() {
    let folder = Scratch::new();
    folder.write("empty", "\n");
    for (arguments, code, cause) in [
        (&["run"][..], 2, "--repo"),
        (
            &["run", "--repo", ".", "--listen", "192.0.2.1:1"],
            2,
            "a token is required",
        ),
        (
            &["run", "--repo", ".", "--schedule", "* * *"],
            2,
            "five fields",
        ),
        (
            &["sync", "--repo", "https://me:hunter2#@host/r"],
            2,
            "not a valid URL",
        ),
        (
            &["run", "--repo", ".", "--token-file", "empty"],
            1,
            "empty is empty",
        ),
        (
            &["run", "--repo", ".", "--webhook-secret-file", "empty"],
            1,
            "empty is empty",
        ),
        (&["render", "nowhere"], 1, "can't read nowhere"),
    ] {
        let said = run_in(&folder, arguments).expect(code).stderr;
        assert!(said.contains(cause) && !said.contains("hunter2"), "{said}");
    }
    assert_mentions(
        run_in(&folder, &["completions", "zsh"]).expect(0).stdout,
        &["#compdef otelsync", "--confirm-prune"],
    );
}

#[test]
fn the_schema_is_that_of_the_types() {
    assert_generated(
        "docs/collector.schema.json",
        &run_in(&project(""), &["schema"]).expect(0).stdout,
    );
}

#[test]
fn the_docs_give_the_standing_of_every_field() {
    let schema = run_in(&project(""), &["schema"]).json();
    let docs = std::fs::read_to_string(project("docs/definitions.md")).unwrap();
    for field in schema["properties"]["spec"]["properties"]
        .as_object()
        .unwrap()
        .keys()
    {
        assert_mentions(&docs, &[&format!("`{field}`")]);
    }
}

/// The program's code, without its tests.
fn sources(folder: &Path) -> String {
    let paths = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let code = |path: &Path| {
        std::fs::read_to_string(path)
            .unwrap()
            .split("#[cfg(test)]\nmod tests {")
            .next()
            .unwrap()
            .to_owned()
    };
    paths
        .filter(|path| !path.ends_with("tests.rs"))
        .map(|path| {
            if path.is_dir() {
                sources(&path)
            } else {
                code(&path)
            }
        })
        .collect()
}

#[test]
fn each_warning_can_be_silenced_and_is_in_the_manual() {
    let program = sources(&project("src"));
    let listed = std::fs::read_to_string(project("src/definition/warnings.txt")).unwrap();
    let page = std::fs::read_to_string(project("docs/warnings.md")).unwrap();
    // Objects are `named` too, with a suffix.
    for rest in program
        .split(".named(\"")
        .skip(1)
        .filter(|it| !it.starts_with('-'))
    {
        let (name, _) = rest.split_once('"').unwrap();
        assert!(listed.lines().any(|it| it == name), "{name} is not listed");
    }
    for name in listed.lines() {
        assert!(program.contains(&format!("\"{name}\"")), "{name} is unused");
        assert_mentions(&page, &[&format!("`{name}`")]);
    }
}

#[test]
fn each_message_in_the_troubleshooting_page_is_in_the_program() {
    let program = sources(&project("src"));
    let page = std::fs::read_to_string(project("docs/troubleshooting.md")).unwrap();
    // One section quotes the collector.
    let sections = page
        .split("\n## ")
        .filter(|it| !it.contains("| Its log says |"));
    let messages: Vec<_> = sections
        .flat_map(str::lines)
        .filter_map(|line| Some(line.strip_prefix("| `")?.split_once("` |")?.0))
        .collect();
    assert!(messages.len() > 20);
    // An ellipsis stands for the names and numbers in a message.
    for part in messages.iter().flat_map(|message| message.split('…')) {
        assert!(
            program.contains(part.trim()),
            "the program never prints: {part}"
        );
    }
}
