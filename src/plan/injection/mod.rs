//! Which pods are short of what they ask for, and why. It reads annotations as the policies do.

use std::collections::BTreeMap;

use crate::model::applications::{Applications, ByPayload, Parameter, Pods, Traits};
use crate::model::injection::{Gap, GapState, InjectionStatus, Policies};
use crate::object::injection::{Payload, Role};
use crate::object::names;

/// The fix where the reason is not known.
pub const TRY_A_POD: &str = "see with `otelsync inject --dry-run` that a new pod would get it";
const MEND_THE_POD: &str = "change that in the pod or in the definition";
const MAX_GAPS: usize = 200;
const MAX_PODS: usize = 5;
/// The API server takes a moment to learn of a new parameter, and times are in whole seconds.
const LAG_SECONDS: i64 = 2;
const RESTARTABLE: [&str; 3] = ["deployment", "statefulset", "daemonset"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Shortfall {
    state: GapState,
    reason: String,
    fix: Option<String>,
    /// Whether a new pod is sure to get nothing.
    is_certain: bool,
}

impl Shortfall {
    fn missing(reason: impl Into<String>, fix: Option<&str>) -> Self {
        Self {
            state: GapState::Missing,
            reason: reason.into(),
            fix: fix.map(str::to_owned),
            is_certain: true,
        }
    }

    /// One of them has left Git and was not pruned, or is another instance's.
    fn contested(namespace: &str, both: [&Parameter; 2]) -> Self {
        let [one, other] = both.map(|it| &it.definition);
        let reason = format!("`true` means both {one} and {other} in {namespace}");
        let fix =
            "delete the PodTemplate of the one that is not wanted, or name one in the annotation";
        Self {
            is_certain: false,
            ..Self::missing(reason, Some(fix))
        }
    }
}

/// The pods of one namespace.
struct Place<'a> {
    namespace: &'a str,
    /// `None` where the daemon may not read the Namespace.
    asks: Option<&'a ByPayload>,
    applications: &'a Applications,
    policies: &'a Policies,
}

/// With `lists_all`, no gap and no pod is left out.
pub fn status(
    applications: &Applications,
    policies: &Policies,
    lists_all: bool,
) -> InjectionStatus {
    let mut status = InjectionStatus::default();
    let mut found = BTreeMap::<_, Vec<&str>>::new();
    for (namespace, groups) in &applications.pods {
        let asks = applications.namespaces.get(namespace);
        let place = Place {
            namespace,
            asks,
            applications,
            policies,
        };
        for (traits, pods) in groups {
            let mut worst = BTreeMap::new();
            for (payload, shortfall, names) in place.shortfalls(traits, pods) {
                for name in &names {
                    let state = worst.entry(*name).or_insert(shortfall.state);
                    *state = shortfall.state.min(*state);
                }
                for (workload, names) in by_workload(traits, names) {
                    let key = (
                        shortfall.state,
                        namespace,
                        workload,
                        payload,
                        shortfall.clone(),
                    );
                    found.entry(key).or_default().extend(names);
                }
            }
            let missing = worst
                .values()
                .filter(|it| **it == GapState::Missing)
                .count();
            status.missing += missing;
            status.outdated += worst.len() - missing;
            if Payload::ALL
                .iter()
                .any(|it| place.ask(*it, traits).is_some())
            {
                status.current += pods.len() - worst.len();
            }
        }
    }
    let limit = |most| if lists_all { usize::MAX } else { most };
    status.more_gaps = found.len().saturating_sub(limit(MAX_GAPS));
    for ((state, namespace, workload, payload, shortfall), mut pods) in
        found.into_iter().take(limit(MAX_GAPS))
    {
        pods.sort_unstable();
        status.gaps.push(Gap {
            state,
            namespace: namespace.clone(),
            restart: restart(namespace, &workload),
            workload,
            asks: payload.to_string(),
            reason: shortfall.reason,
            fix: shortfall.fix,
            count: pods.len(),
            pods: pods
                .into_iter()
                .take(limit(MAX_PODS))
                .map(str::to_owned)
                .collect(),
        });
    }
    status
}

fn by_workload<'a>(traits: &Traits, pods: Vec<&'a str>) -> Vec<(String, Vec<&'a str>)> {
    match &traits.workload {
        Some(workload) => vec![(workload.to_string(), pods)],
        None => pods
            .into_iter()
            .map(|pod| (format!("pod/{pod}"), vec![pod]))
            .collect(),
    }
}

/// The API server doesn't check an owner's name, and people paste this command into a shell.
fn restart(namespace: &str, workload: &str) -> Option<String> {
    let (kind, name) = workload.split_once('/')?;
    let can_restart = RESTARTABLE.contains(&kind) && names::is_subdomain(name);
    can_restart.then(|| format!("kubectl rollout restart {workload} -n {namespace}"))
}

fn is(value: &str, word: &str) -> bool {
    value.eq_ignore_ascii_case(word)
}

impl<'a> Place<'a> {
    /// `true`, `NAME` or `NAMESPACE/NAME`. `None` if the pod doesn't ask for it.
    fn ask(&self, payload: Payload, traits: &'a Traits) -> Option<&'a str> {
        let of_namespace = match self.asks {
            Some(asks) => asks.get(payload),
            // What the pod was given is the best guess at what its Namespace asks for.
            None => traits
                .injected
                .get(payload)
                .and_then(|it| it.split('@').next()),
        };
        let value = match traits.asks.get(payload) {
            Some(own) if is(own, "true") => {
                of_namespace.filter(|it| !is(it, "false")).or(Some(own))
            }
            own => own.or(of_namespace),
        };
        value.filter(|it| !is(it, "false"))
    }

    fn shortfalls(
        &self,
        traits: &'a Traits,
        pods: &'a Pods,
    ) -> Vec<(Payload, Shortfall, Vec<&'a str>)> {
        let mut found = Vec::new();
        for payload in Payload::ALL {
            let Some(ask) = self.ask(payload, traits) else {
                continue;
            };
            if self.is_out_of_sight(ask) {
                let names = pods.keys().map(|name| &**name).collect();
                found.extend(unseen(payload, traits, ask).map(|it| (payload, it, names)));
                continue;
            }
            let meant = self.resolve(payload, ask);
            let applied = meant.as_ref().map_or(0, |(_, it)| it.created + LAG_SECONDS);
            for is_older in [true, false] {
                let Some(shortfall) = shortfall(payload, traits, &meant, is_older) else {
                    continue;
                };
                let pods = pods
                    .iter()
                    .filter(|(_, created)| (**created < applied) == is_older);
                let names: Vec<_> = pods.map(|(name, _)| &**name).collect();
                if !names.is_empty() {
                    found.push((payload, shortfall, names));
                }
            }
        }
        found
    }

    /// Whether it names a shared namespace that a confined instance may not look into.
    fn is_out_of_sight(&self, ask: &str) -> bool {
        let namespace = ask.split_once('/').map(|(namespace, _)| namespace);
        let is_among = |all: &Vec<String>| all.iter().any(|it| Some(&**it) == namespace);
        let watched = &self.policies.watched_namespaces;
        let is_shared = self
            .policies
            .shared_namespaces
            .as_ref()
            .is_some_and(is_among);
        is_shared && !watched.is_empty() && !is_among(watched)
    }

    /// The parameter that a new pod would get, with its definition's `NAMESPACE/NAME`.
    fn resolve(&self, payload: Payload, ask: &str) -> Result<(String, &'a Parameter), Shortfall> {
        let own = self.namespace;
        if own.starts_with("kube-")
            || self
                .policies
                .untouched_namespaces
                .iter()
                .any(|it| it == own)
        {
            let fix = "move it to another namespace";
            return Err(Shortfall::missing(
                format!("nothing is ever injected in {own}"),
                Some(fix),
            ));
        }
        let (namespace, name) = ask.split_once('/').unwrap_or((own, ask));
        let shared = self.policies.shared_namespaces.as_ref();
        if namespace != own && shared.is_some_and(|all| !all.iter().any(|it| it == namespace)) {
            let fix = "have the admin add it to the chart's `injection.sharedNamespaces`";
            return Err(Shortfall::missing(
                format!("it asks for {ask}, and that namespace is not shared"),
                Some(fix),
            ));
        }
        let parameters = self
            .applications
            .parameters
            .get(namespace)
            .into_iter()
            .flat_map(BTreeMap::values);
        let candidates: Vec<_> = parameters.filter(|it| it.role == payload.role()).collect();
        let is_meant = |it: &&&Parameter| {
            if is(ask, "true") {
                it.is_only
            } else {
                it.definition == name
            }
        };
        let mut meant = candidates.iter().filter(is_meant);
        let Some(parameter) = meant.next() else {
            return Err(unresolved(payload.role(), ask, namespace, &candidates));
        };
        if let Some(other) = meant.next() {
            return Err(Shortfall::contested(namespace, [parameter, other]));
        }
        match parameter.withheld.get(payload) {
            Some(reason) => Err(Shortfall::missing(reason, Some("settle that"))),
            None => Ok((format!("{namespace}/{}", parameter.definition), parameter)),
        }
    }
}

fn unresolved(role: Role, ask: &str, namespace: &str, candidates: &[&Parameter]) -> Shortfall {
    let kind = match role {
        Role::Sidecar => "sidecar",
        Role::Instrumentation => "Instrumentation",
    };
    if !is(ask, "true") {
        let name = ask.split_once('/').map_or(ask, |(_, name)| name);
        let reason = format!("{namespace} has no {kind} named `{name}`");
        return Shortfall::missing(
            reason,
            Some("correct the annotation, or add that definition"),
        );
    }
    if candidates.is_empty() {
        return Shortfall::missing(format!("{namespace} has no {kind}"), Some("add one"));
    }
    let names: Vec<_> = candidates
        .iter()
        .take(MAX_PODS)
        .map(|it| &*it.definition)
        .collect();
    let reason = format!(
        "`true` could mean more than one {kind} in {namespace}, such as {}",
        names.join(" or ")
    );
    Shortfall::missing(reason, Some("name one in the annotation"))
}

/// All that the pod itself tells, where its definition can't be seen.
fn unseen(payload: Payload, traits: &Traits, ask: &str) -> Option<Shortfall> {
    match (traits.complaints.get(payload), traits.injected.get(payload)) {
        (Some(complaint), _) => Some(Shortfall::missing(complaint, Some(MEND_THE_POD))),
        (None, Some(_)) => None,
        (None, None) => {
            let reason = format!("it was admitted without {ask}, which this instance can't see");
            Some(Shortfall::missing(reason, Some(TRY_A_POD)))
        }
    }
}

/// `is_older` says that the pods were created before the definition that they ask for was first applied.
fn shortfall(
    payload: Payload,
    traits: &Traits,
    meant: &Result<(String, &Parameter), Shortfall>,
    is_older: bool,
) -> Option<Shortfall> {
    let carried = traits
        .injected
        .get(payload)
        .map(|it| it.split_once('@').unwrap_or((it, "")));
    let outdated = |reason, fix| {
        Some(Shortfall {
            state: GapState::Outdated,
            reason,
            fix,
            is_certain: true,
        })
    };
    let (definition, parameter) = match (meant, carried) {
        (Ok(meant), _) => meant,
        (Err(obstacle), None) => return Some(obstacle.clone()),
        (Err(obstacle), Some((carried, _))) => {
            let outlook = if obstacle.is_certain {
                "would get nothing"
            } else {
                "may not"
            };
            let reason = format!(
                "it carries {carried}, but a new pod {outlook}: {}",
                obstacle.reason
            );
            return outdated(reason, obstacle.fix.clone());
        }
    };
    if let Some(complaint) = traits.complaints.get(payload) {
        return Some(Shortfall::missing(complaint, Some(MEND_THE_POD)));
    }
    match carried {
        Some((carried, _)) if carried != definition => outdated(
            format!("it carries {carried}, and now asks for {definition}"),
            None,
        ),
        Some((_, revision)) if Some(revision) == parameter.revisions.get(payload) => None,
        Some(_) => outdated(
            format!("{definition} has changed since it was created"),
            None,
        ),
        None if is_older => Some(Shortfall::missing(
            format!("it was created before {definition} was applied"),
            None,
        )),
        None => Some(Shortfall::missing(
            format!(
                "it was admitted without {definition}: it didn't yet ask for just that, or the policy was not installed or met an error"
            ),
            Some(TRY_A_POD),
        )),
    }
}

#[cfg(test)]
mod tests;
