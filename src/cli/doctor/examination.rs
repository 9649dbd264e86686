//! The order of the checks, and which of them can be made from here.

use super::daemon::Leader;
use super::installation::Installation;
use super::report::{Check, Report};
use super::{cluster, credentials, metrics};
use crate::cli::run::Run;
use crate::cluster::api::{Api, is_in_pod};
use crate::cluster::discovery::Discovery;
use crate::compile::Desired;
use crate::model::settings::{Operation, Settings};
use crate::model::status::{Status, short};
use crate::problem::Problem;
use crate::rbac::ceiling::Ceiling;

const NO_COMMIT: &str = "no commit was read";

pub struct Examination<'a> {
    pub run: &'a Run,
    pub url: Option<&'a str>,
    /// Absent if this process stands where the daemon does, with its files and its account.
    pub installation: Option<&'a Installation>,
}

impl Examination<'_> {
    pub async fn run(&self, api: Api, report: &mut Report) -> Result<(), Check> {
        let api = self.as_daemon(api).await?;
        let rebind = self.run.writing.rebind;
        let (settings, ceiling) = self.run.target.settings(&api, Operation::Once, rebind);
        let token = credentials::token(self.run, &api, &settings.state_namespace).await;
        let credentials = self.check_credentials(&token);
        let has_credentials = credentials.has_passed();
        report.add(credentials);

        let discovery = Discovery::new(api.clone());
        let mut desired = None;
        report.add(if has_credentials {
            let read = self.read(&api, &discovery, ceiling.clone()).await;
            desired = read.as_ref().ok().cloned();
            self.check_source(read)
        } else {
            Check::skipped("source", "it needs the credentials")
        });
        let desired = desired.as_ref();
        report.add(cluster::rights(&api, self.run, &ceiling, &settings, desired).await);
        report.add(cluster::state(&api, &settings).await);
        report.add(match desired {
            Some(desired) => cluster::served_apis(&discovery, desired).await,
            None => Check::skipped("apis", NO_COMMIT),
        });

        let leader = Leader::find(&api, &settings).await;
        let found = leader.as_ref().ok().and_then(Option::as_ref);
        let status = match found {
            Some(leader) => leader.status(self.url, token.unwrap_or_default()).await,
            None => None,
        };
        report.add(match &leader {
            Ok(Some(leader)) => leader.check(status.as_ref(), self.run.writing.lease_duration),
            Ok(None) => self.without_leader(),
            Err(problem) => Check::failed("daemon", problem.clone()),
        });
        let is_in_place =
            is_in_pod() || (self.installation.is_none() && found.is_none_or(Leader::is_near));
        let status = status.and_then(Result::ok);
        report.add(
            self.check_metrics(&api, &settings, desired.filter(|_| is_in_place), status)
                .await,
        );
        Ok(())
    }

    /// So that what is allowed here is what the daemon is allowed.
    async fn as_daemon(&self, api: Api) -> Result<Api, Check> {
        let Some(installation) = self.installation else {
            return Ok(api);
        };
        let (namespace, account) = (installation.namespace(), installation.account());
        let failed = |problem| Check::failed("rights", problem);
        let api = api.as_account(namespace, account).map_err(failed)?;
        match cluster::ask_version(&api).await {
            Ok(_) => Ok(api),
            Err(error) if error.code() == 403 => {
                let cause = format!(
                    "the other checks are made as the ServiceAccount {namespace}/{account}, which you may not impersonate"
                );
                Err(failed(Problem::error(cause).fix(installation.in_the_pod())))
            }
            Err(error) => Err(failed(error.problem("ask the API server"))),
        }
    }

    fn check_credentials(&self, token: &Result<Option<String>, Problem>) -> Check {
        let Some(installation) = self.installation else {
            return credentials::check(self.run, token);
        };
        let mounts = &installation.mounts;
        if !mounts.problems.is_empty() {
            Check::new("credentials", "", mounts.problems.clone())
        } else if let Some(gap) = mounts.gap {
            let why = format!("{gap}; {}", installation.in_the_pod());
            Check::skipped("credentials", why)
        } else {
            credentials::check(self.run, token).map_problems(|it| mounts.as_in_pod(it))
        }
    }

    async fn read(
        &self,
        api: &Api,
        discovery: &Discovery,
        ceiling: Ceiling,
    ) -> Result<Desired, Problem> {
        let target = &self.run.target;
        let reader = target.repository.reader(&target.reading, ceiling)?;
        let snapshot = reader.read(None).await?;
        reader.compile_for_cluster(&snapshot, discovery, api).await
    }

    fn check_source(&self, read: Result<Desired, Problem>) -> Check {
        let repository = &self.run.target.repository;
        let mut detail = repository.origin().repo;
        let problems = match read {
            Err(problem) => vec![problem],
            Ok(desired) => {
                let signed = repository
                    .verify_commits
                    .as_ref()
                    .map_or("", |_| ", signed,");
                let (commit, units) = (short(&desired.revision.id), desired.units.len());
                detail += &format!(" at {commit}{signed} holds {units} unit(s)");
                let errors = desired.problems().into_iter().filter(|it| it.is_error());
                errors.cloned().collect()
            }
        };
        let Some(installation) = self.installation else {
            return Check::new("source", detail, problems);
        };
        let check = Check::new("source", detail + " (asked from this machine)", problems);
        check.map_problems(|it| installation.mounts.as_in_pod(it))
    }

    fn without_leader(&self) -> Check {
        let problem = Problem::error("no replica holds the Lease");
        let fix = match self.installation {
            Some(installation) => format!(
                "mend what fails above, or see `{}`",
                installation.kubectl("logs")
            ),
            None if is_in_pod() => "mend what fails above, or see this pod's log".to_owned(),
            None => return Check::skipped("daemon", "none is running"),
        };
        Check::failed("daemon", problem.fix(fix))
    }

    /// `within_reach` is the commit, if its pods can be called from here.
    async fn check_metrics(
        &self,
        api: &Api,
        settings: &Settings,
        within_reach: Option<&Desired>,
        status: Option<Status>,
    ) -> Check {
        let skipped = |why| Check::skipped(metrics::NAME, why);
        if self.run.guarding.flow_interval().is_none() {
            return skipped("--flow-interval is 0".to_owned());
        }
        match (within_reach, status, self.installation) {
            (Some(desired), _, _) => metrics::read_pods(api, settings, desired).await,
            (None, Some(status), _) => metrics::as_told(&status),
            (None, None, Some(installation)) => skipped(format!(
                "pods can't be called from here; pass --url, or {}",
                installation.in_the_pod()
            )),
            (None, None, None) => {
                skipped("it needs a commit and a way to the pods, or --url".to_owned())
            }
        }
    }
}
