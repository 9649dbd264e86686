//! `otelsync permissions`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use clap::Args;

use super::flags::{Connection, Pick, Policy, Reading};
use super::output::{Outcome, complain, print};
use crate::compile::{Desired, ReferenceHashes};
use crate::model::injection::Method;
use crate::object::{Kind, Object, ObjectId, Resource, marks, to_yaml_stream};
use crate::problem::Problem;
use crate::rbac::daemon::{self, Managed};
use crate::rbac::{self, Right};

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
    /// Adds what guarded rollouts need
    #[arg(long, env = "OTELSYNC_ROLLOUT")]
    rollout: bool,
    /// Adds what creating this Secret needs
    #[arg(long, env = "OTELSYNC_TOKEN_SECRET", value_name = "NAME")]
    token_secret: Option<String>,
    #[command(flatten)]
    pick: Pick,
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
        let home = match self.connection.connect().await {
            Ok(api) => api.default_namespace().to_owned(),
            Err(_) => "default".to_owned(),
        };
        let subject = self
            .pick
            .subject(self.path.as_deref().unwrap_or(".".as_ref()))?;
        let stated = &subject.cluster.stated;
        let ceiling = subject.cluster.ceiling(self.policy.ceiling(Some(&home)));
        let instance = stated.instance.as_ref().unwrap_or(&self.reading.instance);
        let state_namespace = stated.state_namespace.as_ref();
        let state_namespace = state_namespace.or(self.policy.state_namespace.as_ref());
        let state_namespace = state_namespace.unwrap_or(&home);
        let setup = daemon::Setup {
            instance,
            state_namespace,
            ceiling: &ceiling,
            adopts: !self.adopt.is_empty(),
            guards_rollouts: self.rollout,
            injection: self.reading.injection.unwrap_or(Method::Off),
            token_secret: self.token_secret.as_deref(),
        };
        let mut problems = Vec::new();
        let rights = match &self.path {
            None => setup.needs_in_general(),
            Some(_) => {
                let compiled = subject.compile(
                    self.reading.settings(Some(ceiling.clone())),
                    &self.reading.kustomize_binary,
                )?;
                problems.extend(compiled.problems().into_iter().filter(Problem::is_error));
                let mut setup = setup;
                if compiled
                    .desired
                    .units
                    .values()
                    .any(|unit| unit.role.is_some())
                {
                    setup.injection = self.reading.injection.unwrap_or_default();
                }
                needs_of(&compiled.desired, &setup, &mut problems)
            }
        };
        let manifests = daemon::manifests(
            &rights,
            &instance.manager(),
            state_namespace,
            &self.service_account,
        );
        print(to_yaml_stream(manifests))?;
        Ok(complain(&problems))
    }
}

/// The rights that the daemon needs to sync just `desired`.
fn needs_of(
    desired: &Desired,
    setup: &daemon::Setup,
    problems: &mut Vec<Problem>,
) -> BTreeSet<Right> {
    let granted = granted_rights(desired);
    for right in granted.iter().filter(|right| daemon::is_withheld(right)) {
        let cause =
            format!("`{right}` is left out, as it would let the daemon grant itself anything");
        problems.push(Problem::warning(cause).fix("add it by hand if you must"));
    }
    let resources = resources(desired, problems);
    let hashes_references = !ReferenceHashes::due(&desired.units).is_empty();
    let rights = setup.needs(&managed(desired, &resources), &granted, hashes_references);
    problems.extend(namespaces_to_create_first(&rights, desired));
    rights
}

fn applicable_objects(desired: &Desired) -> impl Iterator<Item = &Object> {
    let units = desired.units.values().filter(|unit| unit.is_applicable());
    // The method of injection brings the rights on its own kinds.
    units.flat_map(|unit| {
        let is_injected = |it: &&Object| unit.role.is_some() && it.id.kind.is_for_injection();
        unit.objects.iter().filter(move |it| !is_injected(it))
    })
}

/// The daemon can only grant what it holds itself.
fn granted_rights(desired: &Desired) -> Vec<Right> {
    let mut rights = Vec::new();
    for role in applicable_objects(desired).filter(|object| object.id.kind.is_role()) {
        let granted = rbac::granted_by(&role.body()).into_iter().flatten();
        rights.extend(granted.map(|(_, right)| right));
    }
    rights
}

/// The kinds in use.
fn resources(desired: &Desired, problems: &mut Vec<Problem>) -> BTreeMap<Kind, Resource> {
    let mut resources = BTreeMap::new();
    for object in applicable_objects(desired) {
        resources
            .entry(object.id.kind.clone())
            .or_insert_with(|| resource_of(object, desired, problems));
    }
    resources
}

fn managed<'a>(desired: &'a Desired, resources: &'a BTreeMap<Kind, Resource>) -> Vec<Managed<'a>> {
    let mut places = BTreeMap::<_, bool>::new();
    for object in applicable_objects(desired) {
        let kind = &object.id.kind;
        let namespace = object.id.namespace.as_deref();
        let namespace = namespace.filter(|_| !daemon::is_rendered(kind));
        let deletes =
            !kind.is_precious() || object.body()["metadata"]["annotations"][marks::PRUNE] == "true";
        *places.entry((kind, namespace)).or_default() |= deletes;
    }
    let manage = |((kind, namespace), deletes)| Managed {
        resource: &resources[kind],
        namespace,
        deletes,
    };
    places.into_iter().map(manage).collect()
}

/// Names the namespaces that get a Role, and that the daemon may not have made yet.
fn namespaces_to_create_first(rights: &BTreeSet<Right>, desired: &Desired) -> Option<Problem> {
    let mut names: BTreeSet<_> = rights
        .iter()
        .filter_map(|it| it.namespace.as_deref())
        .collect();
    names.retain(|name| {
        desired
            .owners
            .contains_key(&ObjectId::new(Kind::NAMESPACE, None, name))
    });
    if names.is_empty() {
        return None;
    }
    let names = Vec::from_iter(names).join(", ");
    let cause = format!("the Roles in {names} can be applied only once those namespaces exist");
    Some(Problem::warning(cause).fix("create them first, or apply this again after the first sync"))
}

/// There is no cluster to ask, so a kind that is neither known nor defined in `desired` is guessed at.
fn resource_of(object: &Object, desired: &Desired, problems: &mut Vec<Problem>) -> Resource {
    let kind = &object.id.kind;
    if let Some(resource) = kind.known() {
        return resource.clone();
    }
    let mut defined = desired
        .units
        .values()
        .filter_map(|unit| unit.defines.as_deref());
    if let Some(resource) = defined.find(|resource| resource.kind == *kind) {
        return resource.clone();
    }
    let plural = guess_plural(&kind.name);
    let cause = format!("the plural of {kind} is taken to be `{plural}`");
    problems.push(Problem::warning(cause).fix("check it with `kubectl api-resources`"));
    Resource {
        kind: kind.clone(),
        version: object.version.to_string().into(),
        plural: plural.into(),
        namespaced: object.id.namespace.is_some(),
    }
}

fn guess_plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    if let Some(stem) = kind.strip_suffix('y')
        && !stem.ends_with(['a', 'e', 'o', 'u'])
    {
        format!("{stem}ies")
    } else if kind.ends_with(['s', 'x']) || kind.ends_with("ch") || kind.ends_with("sh") {
        kind + "es"
    } else {
        kind + "s"
    }
}
