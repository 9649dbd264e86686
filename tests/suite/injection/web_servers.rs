//! The two containers that put the agent into a web server's config, with their commands run on folders.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::prelude::*;
use crate::harness::process::{Scratch, output};

/// Runs a container's command with every path below `root`.
fn run_below(root: &Scratch, container: &Value) {
    let move_path = |word: &str| match word.starts_with("/opt") || word.starts_with("/etc") {
        true => format!("{}{word}", root.display()),
        false => word.to_owned(),
    };
    let words: Vec<_> = items(&container["command"])
        .iter()
        .map(|it| move_path(text(it)))
        .collect();
    let mut command = Command::new(&words[0]);
    command
        .args(&words[1..])
        .envs(injection::environment(container, |field| {
            format!("<{field}>")
        }));
    output(command.env("PATH", format!("{}/bin:/usr/bin:/bin", root.display())));
}

fn files(main: &str, nginx_release: &str) -> Scratch {
    let root = Scratch::new();
    root.write(&format!("etc/web/{main}"), "# the application's\n");
    root.write(
        "opt/opentelemetry/conf/opentelemetry_sdk_log4cxx.xml.template",
        "__agent_log_dir__/a.log",
    );
    root.write(
        "opt/opentelemetry/WebServerModule/Nginx/1.25.3/ngx_http_opentelemetry_module.so",
        "",
    );
    let nginx = root.write(
        "bin/nginx",
        format!("#!/bin/sh\necho 'nginx version: nginx/{nginx_release} (Ubuntu)' >&2\n"),
    );
    std::fs::set_permissions(nginx, PermissionsExt::from_mode(0o755)).unwrap();
    for volume in ["agent", "source-conf"] {
        std::fs::create_dir_all(root.join("opt/opentelemetry-webserver").join(volume)).unwrap();
    }
    root
}

#[test]
fn the_application_mounts_a_copy_of_its_config_that_loads_the_agent() {
    let world = injection::world();
    let spec = json!({
        "exporter": {"endpoint": "http://$(OTEL_NODE_IP):4317"},
        "apacheHttpd": {"configPath": "/etc/web/", "version": "2.2"},
        "nginx": {"configFile": "/etc/web/main.conf", "attrs": [{"name": "NginxModuleTraceAsError", "value": "OFF"}]},
    });
    sync(&world, &[instrumentation("i", spec)], "inject-nginx=true");
    let mounts = json!([
        {"name": "own", "mountPath": "/etc/web/main.conf", "subPath": "main.conf"},
        {"name": "own", "mountPath": "/etc/web/certs"},
    ]);
    let own = merged(
        with_app(json!({"volumeMounts": mounts})),
        json!({"spec": {"volumes": [{"name": "own", "emptyDir": {}}]}}),
    );
    let set_up = |server: &str, root: &Scratch| {
        let asks = format!("inject-{server}=true, resource.opentelemetry.io/service.name=a b;\n}}");
        let admitted = admit(world.admin, &world.ns, &pod(&asks, own.clone()));
        items(&admitted["spec"]["initContainers"])
            .iter()
            .for_each(|it| run_below(root, it));
        admitted
    };
    let copy = |root: &Scratch, file: &str| {
        std::fs::read_to_string(
            root.join("opt/opentelemetry-webserver/source-conf")
                .join(file),
        )
        .unwrap()
    };

    let root = files("main.conf", "1.25.3");
    let admitted = set_up("nginx", &root);
    assert_mentions(
        copy(&root, "main.conf"),
        &[
            "Nginx/1.25.3/ngx_http_opentelemetry_module.so;\n",
            "\n# the application's\n",
        ],
    );
    assert_mentions(
        copy(&root, "conf.d/opentelemetry_agent.conf"),
        &[
            "Endpoint http://<status.hostIP>:4317;\n",
            "ServiceName a-b;\n",
            "InstanceId <metadata.name>;\n",
            "TraceAsError OFF;\n",
        ],
    );
    let paths = |name| {
        Vec::from_iter(
            items(&container(&admitted, name)["volumeMounts"])
                .iter()
                .map(|it| text(&it["mountPath"])),
        )
    };
    assert_eq!(
        paths("app"),
        [
            "/etc/web/certs",
            "/opt/opentelemetry-webserver/agent",
            "/etc/web"
        ]
    );
    assert_eq!(
        paths("otel-agent-source-container-clone")[..2],
        ["/etc/web/main.conf", "/etc/web/certs"]
    );
    assert_eq!(admitted["spec"]["initContainers"][0]["image"], "shop:1.2");

    // nginx would not start with a module that is not there.
    let root = files("main.conf", "1.99.0");
    set_up("nginx", &root);
    assert_eq!(copy(&root, "main.conf"), "# the application's\n");

    let root = files("httpd.conf", "");
    set_up("apache-httpd", &root);
    assert_mentions(
        copy(&root, "httpd.conf"),
        &[
            "# the application's\n\nInclude ",
            "/etc/web/opentelemetry_agent.conf\n",
        ],
    );
    assert_mentions(
        copy(&root, "opentelemetry_agent.conf"),
        &["libmod_apache_otel22.so\n", "ApacheModuleServiceName a-b\n"],
    );
}
