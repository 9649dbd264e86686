//! `otelsync permissions`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;

use super::flags::{Connection, Policy, Reading};
use super::output::{Outcome, complain, print};
use crate::compile::{Desired, ReferenceHashes};
use crate::object::{Kind, Resource, marks, to_yaml_stream};
use crate::problem::Problem;
use crate::rbac::{self, daemon};

#[derive(Args)]
pub struct Permissions {
    /// Just what this folder needs [default: what any definition under the ceiling may need]
    path: Option<PathBuf>,
    /// The daemon's ServiceAccount, in the state namespace
    #[arg(
        long,
        env = "OTELSYNC_SERVICE_ACCOUNT",
        value_name = "NAME",
        default_value = "otelsync"
    )]
    service_account: String,
    /// Adds what adoption needs
    #[arg(
        long,
        env = "OTELSYNC_ADOPT",
        value_name = "NAMESPACE/NAME",
        value_delimiter = ','
    )]
    adopt: Vec<String>,
    /// Adds what creating this Secret needs
    #[arg(long, env = "OTELSYNC_TOKEN_SECRET", value_name = "NAME")]
    token_secret: Option<String>,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    policy: Policy,
    #[command(flatten)]
    connection: Connection,
}

impl Permissions {
    pub async fn execute(self) -> Outcome {
        // The kubeconfig is read for its namespace alone. No call is made.
        let home = self
            .connection
            .connect()
            .await
            .map_or("default".to_owned(), |api| {
                api.default_namespace().to_owned()
            });
        let (ceiling, instance) = (self.policy.ceiling(Some(&home)), &self.reading.instance);
        let state_namespace = self.policy.state_namespace.as_deref().unwrap_or(&home);
        let setup = daemon::Setup {
            instance,
            state_namespace,
            ceiling: &ceiling,
            adopts: !self.adopt.is_empty(),
            token_secret: self.token_secret.as_deref(),
        };
        let mut problems = Vec::new();
        let rights = match &self.path {
            None => setup.needs_in_general(),
            Some(path) => {
                let (_, desired) = self.reading.compile(path, Some(ceiling.clone()))?;
                problems.extend(
                    desired
                        .problems()
                        .into_iter()
                        .filter(|problem| problem.is_error())
                        .cloned(),
                );
                let objects = || {
                    desired
                        .units
                        .values()
                        .filter(|unit| unit.is_applicable())
                        .flat_map(|unit| &unit.objects)
                };
                let roles = objects().filter(|object| object.id.kind.is_role());
                let granted: Vec<_> = roles
                    .flat_map(|role| rbac::granted_by(&role.body()))
                    .flatten()
                    .map(|(_, right)| right)
                    .collect();
                for right in granted.iter().filter(|right| daemon::is_withheld(right)) {
                    problems.push(
                        Problem::warning(format!(
                            "`{right}` is left out, as it would let the daemon grant itself anything"
                        ))
                        .fix("add it by hand if you must"),
                    );
                }
                let kinds = kinds(&desired, &mut problems);
                let stamps = !ReferenceHashes::due(&desired.units).is_empty();
                setup.needs(
                    &kinds
                        .values()
                        .map(|(resource, deletes)| (resource, *deletes))
                        .collect::<Vec<_>>(),
                    &granted,
                    stamps,
                )
            }
        };
        print(to_yaml_stream(daemon::manifests(
            &rights,
            &instance.manager(),
            state_namespace,
            &self.service_account,
        )))?;
        Ok(complain(&problems))
    }
}

/// The kinds in use, each with whether its objects may be deleted.
fn kinds(desired: &Desired, problems: &mut Vec<Problem>) -> BTreeMap<Kind, (Resource, bool)> {
    let mut kinds = BTreeMap::new();
    for object in desired
        .units
        .values()
        .filter(|unit| unit.is_applicable())
        .flat_map(|unit| &unit.objects)
    {
        let kind = &object.id.kind;
        let (_, deletes) = kinds.entry(kind.clone()).or_insert_with(|| {
            let defined = || {
                desired
                    .units
                    .values()
                    .filter_map(|unit| unit.defines.as_deref())
                    .find(|defined| defined.kind == *kind)
            };
            let resource = kind.known().or_else(defined).cloned().unwrap_or_else(|| {
                let plural = guess_plural(&kind.name);
                problems.push(
                    Problem::warning(format!("the plural of {kind} is taken to be `{plural}`"))
                        .fix("check it with `kubectl api-resources`"),
                );
                Resource {
                    kind: kind.clone(),
                    version: object.version.to_string().into(),
                    plural: plural.into(),
                    namespaced: object.id.namespace.is_some(),
                }
            });
            (resource, !kind.is_precious())
        });
        *deletes = *deletes || object.body()["metadata"]["annotations"][marks::PRUNE] == "true";
    }
    kinds
}

fn guess_plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind
        .strip_suffix('y')
        .filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u']))
    {
        Some(stem) => format!("{stem}ies"),
        None if kind.ends_with(['s', 'x']) || kind.ends_with("ch") || kind.ends_with("sh") => {
            kind + "es"
        }
        None => kind + "s",
    }
}
