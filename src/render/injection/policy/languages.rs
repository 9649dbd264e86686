//! What each language's agent needs in the application's container, as the policy reads it.
//!
//! The policy fills in `{container}`, `{libc}`, `{extensions}` and `{config}`, and then `{own}`: the value that the
//! variable had.

use serde_json::{Value, json};

use crate::object::injection::Payload;
use crate::render::injection::agents::{self, LIBC};
use crate::render::injection::web_servers::{self, AGENT_FOLDER};

/// A variable that the agent adds to.
fn extended(name: &str, alone: &str, joined: &str) -> (String, Value) {
    let form = |value| json!({"name": name, "value": value});
    let rule =
        json!({"alone": form(alone), "joined": form(joined), "beside_env_from": form(alone)});
    (name.to_owned(), rule)
}

/// One for which `$(NAME)` does no harm if it stays unfilled. It keeps a value that comes through `envFrom`.
fn inheriting((name, mut rule): (String, Value), value: &str) -> (String, Value) {
    rule["beside_env_from"]["value"] = value.replace("{own}", &format!("$({name})")).into();
    (name, rule)
}

fn in_path(name: &str, ours: &str) -> (String, Value) {
    extended(name, ours, &format!("{{own}}:{ours}"))
}

fn extended_variables(language: Payload) -> Vec<(String, Value)> {
    let folder = agents::folder(language);
    match language {
        Payload::Java => {
            let ours = format!(" -javaagent:{folder}-{{container}}/javaagent.jar{{extensions}}");
            let (name, mut rule) = extended("JAVA_TOOL_OPTIONS", &ours, &format!("{{own}}{ours}"));
            // An unfilled `$(NAME)` would stop the JVM, which reads this variable as well.
            rule["beside_env_from"] =
                json!({"name": "_JAVA_OPTIONS", "value": format!("{{own}}{ours}")});
            vec![(name, rule)]
        }
        Payload::NodeJs => {
            let ours = format!(" --require {folder}/autoinstrumentation.js");
            let variable = extended("NODE_OPTIONS", &ours, &format!("{{own}}{ours}"));
            // Node.js takes no option after a word that is none.
            vec![inheriting(variable, &format!("{ours} {{own}}"))]
        }
        Payload::Python => {
            let hook = format!("{folder}/opentelemetry/instrumentation/auto_instrumentation");
            let joined = format!("{hook}:{{own}}:{folder}");
            vec![inheriting(
                extended("PYTHONPATH", &format!("{hook}:{folder}"), &joined),
                &joined,
            )]
        }
        Payload::DotNet => {
            let profiler =
                format!("{folder}/linux{LIBC}/OpenTelemetry.AutoInstrumentation.Native.so");
            vec![
                extended("CORECLR_PROFILER_PATH", &profiler, "{own}"),
                in_path(
                    "DOTNET_STARTUP_HOOKS",
                    &format!("{folder}/net/OpenTelemetry.AutoInstrumentation.StartupHook.dll"),
                ),
                in_path(
                    "DOTNET_ADDITIONAL_DEPS",
                    &format!("{folder}/AdditionalDeps"),
                ),
                in_path("DOTNET_SHARED_STORE", &format!("{folder}/store")),
            ]
        }
        Payload::Nginx => {
            let ours = format!("{AGENT_FOLDER}/sdk_lib/lib");
            vec![inheriting(
                in_path("LD_LIBRARY_PATH", &ours),
                &format!("{{own}}:{ours}"),
            )]
        }
        _ => Vec::new(),
    }
}

/// Those that are set unless the container or the definition sets them.
fn defaults(language: Payload) -> Vec<Value> {
    let pairs: &[(&str, &str)] = match language {
        Payload::NodeJs => &[("OTEL_METRICS_EXPORTER", "otlp")],
        Payload::Python => &[
            ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf"),
            ("OTEL_TRACES_EXPORTER", "otlp"),
            ("OTEL_METRICS_EXPORTER", "otlp"),
            ("OTEL_LOGS_EXPORTER", "otlp"),
        ],
        Payload::DotNet => &[
            ("CORECLR_ENABLE_PROFILING", "1"),
            ("CORECLR_PROFILER", "{918728DD-259F-4A6A-AC2B-B85E1B658318}"),
            ("OTEL_DOTNET_AUTO_HOME", &agents::folder(language)),
        ],
        _ => &[],
    };
    pairs
        .iter()
        .map(|(name, value)| json!({"name": name, "value": value}))
        .collect()
}

fn mounts(language: Payload) -> Vec<Value> {
    let mount = |name: String, path: &str| json!({"name": name, "mountPath": path});
    let folder = agents::folder(language);
    match language {
        Payload::Java => vec![mount(
            agents::name(language),
            &format!("{folder}-{{container}}"),
        )],
        Payload::NodeJs | Payload::Python | Payload::DotNet => {
            vec![mount(agents::name(language), &folder)]
        }
        Payload::ApacheHttpd | Payload::Nginx => vec![
            mount(web_servers::agent_volume(language), AGENT_FOLDER),
            mount(web_servers::config_volume(language), "{config}"),
        ],
        _ => Vec::new(),
    }
}

pub fn describe(language: Payload) -> Value {
    let extended = extended_variables(language);
    let mut before_common: Vec<_> = extended
        .iter()
        .map(|(name, _)| json!({"name": name}))
        .collect();
    let mut after_common = defaults(language);
    // The operator lets `spec.env` set all of these but two.
    if !matches!(language, Payload::Python | Payload::Nginx) {
        after_common.append(&mut before_common);
    }
    let (platform_key, platforms) = match language {
        Payload::Python => (
            "otel-python-platform",
            json!({"": "", "glibc": "", "musl": "-musl"}),
        ),
        Payload::DotNet => (
            "otel-dotnet-auto-runtime",
            json!({"": "", "linux-x64": "", "linux-musl-x64": "-musl"}),
        ),
        _ => ("", json!({"": ""})),
    };
    json!({
        "before_common": before_common,
        "after_common": after_common,
        "extended": Value::from_iter(extended),
        "mounts": mounts(language),
        "platform_key": platform_key,
        "platforms": platforms,
        "sign_of_an_agent": if language == Payload::DotNet { "OTEL_DOTNET_AUTO_HOME" } else { "" },
        "takes_init_containers": !matches!(language, Payload::Go | Payload::ApacheHttpd | Payload::Nginx),
    })
}
