//! `otelsync inject --dry-run`. The API server itself answers, so what is shown is what a pod would get.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::{Value, json};

use super::flags::{self, Connection};
use super::output::{Outcome, complain, print};
use crate::cluster::api::Api;
use crate::cluster::applications::list_parameters;
use crate::cluster::call::Call;
use crate::cluster::discovery::Discovery;
use crate::cluster::error::ApiError;
use crate::cluster::objects::built_in;
use crate::definition::yaml::{self, Dialect};
use crate::definition::{header, unlist};
use crate::engine::policy_api;
use crate::model::applications::{Applications, Metadata, Watched};
use crate::model::injection::{Gap, GapState, Policies};
use crate::object::injection::{self, Payload};
use crate::object::{names, remove, text, to_yaml_stream, workload_pod};
use crate::plan;
use crate::problem::{Position, Problem, one_line};
use crate::source::folder;

#[derive(Args)]
pub struct Inject {
    /// Holds Pods, or workloads such as Deployments
    file: PathBuf,
    /// Creates nothing. It is required, as only the API server ever injects
    #[arg(long, env = "OTELSYNC_DRY_RUN", required = true)]
    dry_run: bool,
    /// The namespace of workloads that name none [default: the kubeconfig's]
    #[arg(long, env = "OTELSYNC_DEFAULT_NAMESPACE", value_name = "NAMESPACE", value_parser = flags::namespace)]
    default_namespace: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

struct Workload {
    /// Such as `Deployment/shop`.
    title: String,
    at: Position,
    namespace: Option<String>,
    pod: Value,
}

impl Inject {
    pub async fn execute(self) -> Outcome {
        let file = folder::shown(&self.file);
        let workloads = read(&self.file).map_err(|problem| problem.in_file(&file))?;
        let api = self.connection.connect().await?;
        let fallback = self
            .default_namespace
            .as_deref()
            .unwrap_or(api.default_namespace());
        let mut pods = Vec::new();
        let mut problems = Vec::new();
        for workload in workloads {
            let namespace = workload.namespace.as_deref().unwrap_or(fallback);
            let found = match admit(&api, namespace, workload.pod).await {
                Ok(pod) => {
                    tell_what_it_got(&workload.title, &pod);
                    let found = shortfalls(&api, namespace, &pod).await;
                    pods.push(pod);
                    found
                }
                Err(error) => vec![refusal(&error)],
            };
            let place = |problem: Problem| {
                problem
                    .in_file(&file)
                    .at(workload.at)
                    .of_unit(&workload.title)
            };
            problems.extend(found.into_iter().map(place));
        }
        print(to_yaml_stream(pods))?;
        Ok(complain(&problems))
    }
}

fn read(path: &Path) -> Result<Vec<Workload>, Problem> {
    let bytes = folder::read_one_file(path).content?;
    let mut workloads = Vec::new();
    for mut document in yaml::parse(&bytes, Dialect::Kubernetes)?
        .into_iter()
        .flat_map(unlist)
    {
        header::drop_server_fields(&mut document);
        let body = document.to_json_without_nulls();
        let Some(pod) = workload_pod::of(&body) else {
            continue;
        };
        let name = header::name(&document, names::is_subdomain);
        let prefix = body["metadata"]["generateName"].as_str();
        let name = name.or_else(|problem| prefix.ok_or(problem))?;
        workloads.push(Workload {
            title: format!("{}/{name}", text(&body["kind"])),
            at: document.at,
            namespace: header::namespace(&document, None)?.map(str::to_owned),
            pod,
        });
    }
    if workloads.is_empty() {
        let fix = "name a file with a Pod, Deployment, StatefulSet, DaemonSet, ReplicaSet, Job or CronJob";
        return Err(Problem::error("the file holds no workload").fix(fix));
    }
    Ok(workloads)
}

async fn admit(api: &Api, namespace: &str, mut pod: Value) -> Result<Value, ApiError> {
    let create = |pod: &Value| {
        Call::on("create", built_in("v1", "Pod"), Some(namespace), None)
            .json(pod)
            .dry_run()
    };
    let mut reply = api.call(&create(&pod)).await;
    if reply.as_ref().is_err_and(|error| error.code() == 409) {
        // Even a dry run can't take the name of a pod that exists.
        let name = remove(&mut pod["metadata"], "name").unwrap_or_default();
        pod["metadata"]["name"] =
            names::object_name(text(&name), "-dry-run", names::SUBDOMAIN_LIMIT).into();
        reply = api.call(&create(&pod)).await;
    }
    let mut admitted: Value = reply?.parse()?;
    remove(&mut admitted, "status");
    for field in ["creationTimestamp", "generation", "managedFields", "uid"] {
        remove(&mut admitted["metadata"], field);
    }
    Ok(admitted)
}

fn refusal(error: &ApiError) -> Problem {
    match error {
        ApiError::Denied(right) => {
            Problem::error(format!("you may not {right}, which a dry run needs too"))
                .fix("use an account that may")
        }
        ApiError::Status { .. } => {
            Problem::error(format!("the API server refuses the pod: {error}"))
        }
        _ => error.problem("try the pod"),
    }
}

fn tell_what_it_got(title: &str, pod: &Value) {
    for payload in Payload::ALL {
        if let Some(source) =
            pod["metadata"]["annotations"][payload.key(injection::INJECTED)].as_str()
        {
            let definition = source.split('@').next().unwrap_or_default();
            eprintln!(
                "{}",
                one_line(&format!("{title} gets {payload} from {definition}"))
            );
        }
    }
}

/// What the admitted pod asks for and lacks, for the reasons that the daemon's status would give.
async fn shortfalls(api: &Api, namespace: &str, pod: &Value) -> Vec<Problem> {
    let mut known = Applications::default();
    let add = |known: &mut Applications, kind, object: &Value| {
        if let Ok(metadata) = Metadata::parse(object.to_string().as_bytes()) {
            known.add(kind, &metadata);
        }
    };
    let mut pod = json!({"metadata": pod["metadata"]});
    pod["metadata"]["creationTimestamp"] = jiff::Timestamp::MAX.to_string().into();
    add(&mut known, Watched::Pods, &pod);
    // Without the right to read it, only the pod's own annotations are known.
    let read = api
        .call(&Call::on(
            "get",
            built_in("v1", "Namespace"),
            None,
            Some(namespace),
        ))
        .await;
    let of_namespace: Value = read.and_then(|reply| reply.parse()).unwrap_or_default();
    add(&mut known, Watched::Namespaces, &of_namespace);

    let mut sources = std::collections::BTreeSet::from([namespace]);
    for (object, payload) in [&pod, &of_namespace]
        .into_iter()
        .flat_map(|it| Payload::ALL.map(|payload| (it, payload)))
    {
        let ask = text(&object["metadata"]["annotations"][payload.annotation()]);
        sources.extend(
            ask.split_once('/')
                .map(|(source, _)| source)
                .filter(|it| names::is_dns_label(it)),
        );
    }
    let mut may_know_why = true;
    for source in sources {
        may_know_why &= list_parameters(api, Some(source), &mut known).await.is_ok();
    }
    let status = plan::injection::status(&known, &Policies::default(), true);
    if status.missing + status.outdated + status.current == 0 {
        return vec![Problem::warning(
            "neither the pod nor its Namespace asks for injection",
        )];
    }
    if status.missing > 0 && policy_api::is_missing(&Discovery::new(api.clone())).await {
        return vec![policy_api::missing()];
    }
    let gaps = status
        .gaps
        .iter()
        .filter(|gap| may_know_why || gap.state == GapState::Missing);
    gaps.map(|gap| lack(gap, may_know_why)).collect()
}

fn lack(gap: &Gap, knows_why: bool) -> Problem {
    let lack = |reason: &str| Problem::error(format!("it lacks {}: {reason}", gap.asks));
    if !knows_why {
        lack("the reason can't be told").fix("use an account that may list podtemplates")
    } else if gap.fix.as_deref() == Some(plan::injection::TRY_A_POD) {
        lack("the definition is there, and no policy has injected it")
            .fix("check the chart's `injection.enabled`, `injection.sharedNamespaces` and `rbac.namespaces`")
    } else {
        Problem {
            fix: gap.fix.clone(),
            ..lack(&gap.reason)
        }
    }
}
