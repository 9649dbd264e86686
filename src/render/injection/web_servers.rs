//! Apache HTTPD and nginx load their agent through their config. One container, of the application's own image,
//! copies that config to a volume. A second adds the agent to the copy, which the application then mounts.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::EnvVar;
use serde_json::{Value, json};

use crate::definition::instrumentation::Spec;
use crate::definition::spec::given;
use crate::object::injection::Payload;
use crate::render::pod::from_field;

pub const COPIER: &str = "otel-agent-source-container-clone";
pub const AGENT_FOLDER: &str = "/opt/opentelemetry-webserver/agent";
/// The policy sets it on the second container.
pub const SERVICE_VARIABLE: &str = "OTELSYNC_SERVICE_NAME";
const COPY_FOLDER: &str = "/opt/opentelemetry-webserver/source-conf";
const FOLDER_IN_IMAGE: &str = "/opt/opentelemetry";
const DEFAULT_ENDPOINT: &str = "http://localhost:4317/";
const LIBRARIES: [&str; 7] = [
    "common",
    "resources",
    "trace",
    "otlp_recordable",
    "exporter_ostream_span",
    "exporter_otlp_grpc",
    "webserver_sdk",
];

pub struct WebServer {
    language: Payload,
    pub folder: String,
    pub file: String,
    /// What the agent adds to the config. The kubelet fills in each `$(NAME)`.
    directives: String,
}

fn short_name(language: Payload) -> &'static str {
    match language {
        Payload::ApacheHttpd => "apache",
        other => other.name(),
    }
}

pub fn agent_volume(language: Payload) -> String {
    format!("otel-{}-agent", short_name(language))
}

pub fn config_volume(language: Payload) -> String {
    format!("otel-{}-conf-dir", short_name(language))
}

pub fn of(language: Payload, spec: &Spec) -> Option<WebServer> {
    match language {
        Payload::ApacheHttpd => Some(apache(spec)),
        Payload::Nginx => Some(nginx(spec)),
        _ => None,
    }
}

fn apache(spec: &Spec) -> WebServer {
    let section = &spec.apache_httpd;
    let folder = given(&section.config_path).unwrap_or("/usr/local/apache2/conf");
    let variant = if given(&section.version) == Some("2.2") {
        "22"
    } else {
        ""
    };
    let mut directives = String::new();
    for library in LIBRARIES {
        directives +=
            &format!("LoadFile {AGENT_FOLDER}/sdk_lib/lib/libopentelemetry_{library}.so\n");
    }
    directives += &format!(
        "LoadModule otel_apache_module {AGENT_FOLDER}/WebServerModule/Apache/libmod_apache_otel{variant}.so\n"
    );
    for (name, value) in settings("ApacheModule", Payload::ApacheHttpd, spec, &section.attrs) {
        directives += &format!("{name} {value}\n");
    }
    WebServer {
        language: Payload::ApacheHttpd,
        folder: folder.trim_end_matches('/').to_owned(),
        file: "httpd.conf".to_owned(),
        directives,
    }
}

fn nginx(spec: &Spec) -> WebServer {
    let path = given(&spec.nginx.config_file).unwrap_or("/etc/nginx/nginx.conf");
    let (folder, file) = path.rsplit_once('/').unwrap_or_default();
    let settings = settings("NginxModule", Payload::Nginx, spec, &spec.nginx.attrs).into_iter();
    WebServer {
        language: Payload::Nginx,
        folder: folder.to_owned(),
        file: file.to_owned(),
        directives: settings
            .map(|(name, value)| format!("{name} {value};\n"))
            .collect(),
    }
}

/// The second container has the pod's name in it.
fn instance_variable(language: Payload) -> &'static str {
    match language {
        Payload::ApacheHttpd => "APACHE_SERVICE_INSTANCE_ID",
        _ => "OTEL_NGINX_SERVICE_INSTANCE_ID",
    }
}

fn settings(
    prefix: &str,
    language: Payload,
    spec: &Spec,
    written: &[EnvVar],
) -> BTreeMap<String, String> {
    let defaults = [
        ("Enabled", "ON"),
        ("OtelSpanExporter", "otlp"),
        (
            "OtelExporterEndpoint",
            given(&spec.exporter.endpoint).unwrap_or(DEFAULT_ENDPOINT),
        ),
        ("ServiceName", &format!("$({SERVICE_VARIABLE})")),
        ("ServiceNamespace", "$(OTELSYNC_NAMESPACE)"),
        (
            "ServiceInstanceId",
            &format!("$({})", instance_variable(language)),
        ),
        ("ResolveBackends", "ON"),
        ("TraceAsError", "ON"),
    ];
    let defaults = defaults.map(|(name, value)| (format!("{prefix}{name}"), value.to_owned()));
    let written = written
        .iter()
        .map(|it| (it.name.clone(), it.value.clone().unwrap_or_default()));
    defaults.into_iter().chain(written).collect()
}

impl WebServer {
    /// `common` has the agent's image, which the policy replaces in the first container.
    pub fn containers(&self, common: &Value) -> Vec<Value> {
        let name = short_name(self.language);
        let copy_mount = json!({"name": config_volume(self.language), "mountPath": COPY_FOLDER});
        let agent_mount = json!({"name": agent_volume(self.language), "mountPath": AGENT_FOLDER});
        let mut copier = common.clone();
        copier["name"] = COPIER.into();
        copier["volumeMounts"] = json!([copy_mount]);

        let mut attacher = common.clone();
        attacher["name"] = format!("otel-agent-attach-{name}").into();
        attacher["volumeMounts"] = json!([agent_mount, copy_mount]);
        attacher["env"] = json!([
            from_field("OTELSYNC_NAMESPACE", "metadata.namespace"),
            from_field(instance_variable(self.language), "metadata.name"),
            {"name": format!("OTEL_{}_AGENT_CONF", name.to_uppercase()), "value": self.directives},
        ]);
        if self.language == Payload::Nginx {
            copier["command"] = shell(
                include_str!("scripts/copy-nginx.sh"),
                &[&self.folder, COPY_FOLDER, &self.file],
            );
            let arguments = [FOLDER_IN_IMAGE, AGENT_FOLDER, COPY_FOLDER, &self.file];
            attacher["command"] = shell(include_str!("scripts/attach-nginx.sh"), &arguments);
        } else {
            copier["command"] = json!(["cp", "-r", format!("{}/.", self.folder), COPY_FOLDER]);
            let arguments = [FOLDER_IN_IMAGE, AGENT_FOLDER, COPY_FOLDER, &self.folder];
            attacher["command"] = shell(include_str!("scripts/attach-apache.sh"), &arguments);
        }
        vec![copier, attacher]
    }
}

/// The arguments stay apart from the script, so no path is read as shell code.
fn shell(script: &str, arguments: &[&str]) -> Value {
    json!([&["/bin/sh", "-c", script, "sh"], arguments].concat())
}
