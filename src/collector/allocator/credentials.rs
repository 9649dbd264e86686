//! Credentials in a job that don't survive the way from the allocator to the collector.

use crate::definition::Node;
use crate::definition::allocator::Allocator;
use crate::problem::Problem;

/// The settings of Prometheus' HTTP client whose values it hides. Each has a twin that ends in `_file`.
const HIDDEN: [&[&str]; 6] = [
    &["authorization", "credentials"],
    &["basic_auth", "password"],
    &["bearer_token"],
    &["client_certificate_key"],
    &["client_secret"],
    &["tls_config", "key"],
];

/// A discovery's credentials are left out, as the allocator uses those itself.
pub fn check(allocator: &Allocator, jobs: &Node, problems: &mut Vec<Problem>) {
    let clients = jobs.items().iter().flat_map(|job| [job, job.get("oauth2")]);
    for client in clients {
        problems.extend(proxy_password(client.get("proxy_url")));
        if !hands_out_secrets(allocator) {
            hidden_settings(client, problems);
        }
    }
}

pub fn hands_out_secrets(allocator: &Allocator) -> bool {
    let by_variable = allocator.env.iter().any(|variable| {
        let may_be_on = variable.value_from.is_some() || variable.value.as_deref() == Some("true");
        variable.name == "ALLOW_INSECURE_AUTH_SECRETS" && may_be_on
    });
    allocator.mtls.enabled || allocator.allow_insecure_auth_secrets || by_variable
}

fn hidden_settings(client: &Node, problems: &mut Vec<Problem>) {
    let mut warn = |name: &str, setting: &Node, other_way: &str| {
        if setting.is_null() || setting.text() == Some("") {
            return;
        }
        let cause = format!("the Target Allocator hands out `<secret>` in place of `{name}`");
        let fix = format!("{other_way}enable its `mtls` or `allowInsecureAuthSecrets`");
        problems.push(warning(cause, setting).fix(fix));
    };
    for path in HIDDEN {
        let name = path.join(".");
        warn(&name, client.dig(path), &format!("use `{name}_file`, or "));
    }
    for (_, header) in client.get("http_headers").entries() {
        for secret in header.get("secrets").items() {
            warn("http_headers.*.secrets", secret, "use `files`, or ");
        }
    }
    for (_, values) in client.get("proxy_connect_header").entries() {
        warn("proxy_connect_header", values, "");
    }
}

/// Prometheus hides this one over mTLS too.
fn proxy_password(url: &Node) -> Option<Problem> {
    let (_, address) = url.text()?.split_once("://")?;
    let (login, _) = address.split('/').next()?.rsplit_once('@')?;
    let cause = "the Target Allocator hands out `xxxxx` in place of the password in `proxy_url`";
    let fix = "send it in `proxy_connect_header`, or use `proxy_from_environment`";
    login.contains(':').then(|| warning(cause, url).fix(fix))
}

fn warning(cause: impl Into<String>, setting: &Node) -> Problem {
    Problem::warning(cause)
        .named("allocator-secret")
        .at(setting.at)
}
