//! `otelsync doctor`. It takes no Lease, so the write gate stays closed.

mod cluster;
mod credentials;
mod daemon;
mod examination;
mod installation;
mod metrics;
mod mounts;
mod replicas;
mod report;

use clap::builder::Resettable;
use clap::error::{ContextKind, ErrorKind};
use clap::{Args, FromArgMatches};

use self::examination::Examination;
use self::installation::Installation;
use self::report::{Check, Report};
use super::output::{Format, Outcome, print, print_json};
use super::run::Run;
use super::signals::shutdown_signal;
use crate::cluster::api::{Api, is_in_pod};
use crate::problem::Problem;
use crate::source::address::Address;

const NAME: &str = "doctor";

#[derive(Args)]
#[command(
    mut_arg("repo", |repo| repo.required(false).default_value("").hide_default_value(true)),
    after_help = "Without --repo, it takes the flags of the daemon in this pod, or of the one that the chart installed."
)]
pub struct Doctor {
    /// Where the daemon can be reached from here, as through a port-forward
    #[arg(long, env = "OTELSYNC_URL", hide_env_values = true)]
    url: Option<String>,
    /// A table or JSON
    #[arg(long, env = "OTELSYNC_FORMAT", default_value = "text")]
    format: Format,
    #[command(flatten)]
    run: Run,
}

impl Doctor {
    /// `cli` is the whole program's, with which the daemon's own arguments are read.
    pub async fn execute(self, cli: clap::Command) -> Outcome {
        let format = self.format;
        let mut report = Report::default();
        // An interruption must unwind, so that the copies of credentials are removed.
        let shutdown = shutdown_signal()?;
        let examining = Box::pin(self.examine(cli, &mut report));
        let ended = shutdown.run_until_cancelled(examining).await;
        if let Err(check) = ended.ok_or_else(|| Problem::error("it was interrupted"))? {
            report.add(check);
        }
        match format {
            Format::Json => print_json(&report)?,
            Format::Text => print(report.to_string())?,
        }
        Ok(report.is_fine())
    }

    /// Ends early with a check whose failure leaves nothing else to look at.
    async fn examine(self, cli: clap::Command, report: &mut Report) -> Result<(), Check> {
        let connection = self.run.target.connection.connect().await;
        let api = connection.map_err(|problem| Check::failed("cluster", problem))?;
        report.add(cluster::version(&api).await?);
        let not_found = |problem| Check::failed("installation", problem);
        let (mut doctor, installation) = self.complete(&api, cli).await.map_err(not_found)?;
        if let Some(installation) = &installation {
            report.add(replicas::check(&api, installation).await);
        }
        let repository = &mut doctor.run.target.repository;
        if let Err(cause) = Address::parse(&repository.repo) {
            let problem =
                Problem::error(cause.to_string()).fix("correct --repo, or the chart's repo.url");
            return Err(Check::failed("source", problem));
        }
        // A running daemon's cache is left to it.
        repository.cache_dir = None;
        let examination = Examination {
            run: &doctor.run,
            url: doctor.url.as_deref(),
            installation: installation.as_ref(),
        };
        examination.run(api, report).await
    }

    /// Fills in the daemon's flags, unless they were given.
    async fn complete(
        self,
        api: &Api,
        cli: clap::Command,
    ) -> Result<(Self, Option<Installation>), Problem> {
        let target = &self.run.target;
        if !target.repository.repo.is_empty() {
            return Ok((self, None));
        }
        if let Some(arguments) = arguments_of_first_process() {
            return Ok((Self::on_top_of(cli, arguments, Vec::new())?, None));
        }
        let namespace = target.policy.state_namespace.as_deref();
        let installation = Installation::find(api, namespace, &target.reading.instance).await?;
        let doctor = Self::on_top_of(cli, installation.arguments(), installation.variables())?;
        Ok((doctor, Some(installation)))
    }

    /// This process's own flags and variables come before the daemon's.
    fn on_top_of(
        cli: clap::Command,
        arguments: Vec<String>,
        variables: Vec<(String, String)>,
    ) -> Result<Self, Problem> {
        let mut own: Vec<_> = std::env::args_os().skip(1).collect();
        let name = own.iter().position(|it| it == NAME);
        own.remove(name.expect("this command was named"));
        let with_variable = |flag: clap::Arg| {
            let mut variables = variables.iter();
            match variables.rfind(|(name, _)| flag.get_env() == Some(name.as_ref())) {
                Some((_, value)) => flag.default_value(value),
                None => flag,
            }
        };
        let cli = cli.mut_subcommand(NAME, |doctor| {
            // A token that is given here stands in for the daemon's Secret.
            let beside_token_file = |it: clap::Arg| it.conflicts_with(Resettable::Reset);
            doctor
                .mut_args(with_variable)
                .mut_arg("token_secret", beside_token_file)
        });
        let theirs = ["otelsync".to_owned(), NAME.to_owned()]
            .into_iter()
            .chain(arguments);
        // By themselves first, as the daemon exits on a flag that it is given twice.
        cli.clone()
            .try_get_matches_from(theirs.clone())
            .map_err(unreadable_flags)?;
        let cli = cli.mut_subcommand(NAME, |doctor| doctor.args_override_self(true));
        let matches = cli.try_get_matches_from(theirs.map(Into::into).chain(own));
        let matches = matches.map_err(unreadable_flags)?;
        let (_, matches) = matches.subcommand().expect("a command is required");
        Self::from_arg_matches(matches).map_err(unreadable_flags)
    }
}

/// Names the flag alone, as its value may be a credential.
fn unreadable_flags(error: clap::Error) -> Problem {
    let flag = error.get(ContextKind::InvalidArg);
    let flag = flag.map(ToString::to_string).unwrap_or_default();
    let name = flag.split([' ', '=']).next().unwrap_or_default();
    let is_repeated = error.get(ContextKind::PriorArg) == error.get(ContextKind::InvalidArg);
    let reason = match std::error::Error::source(&error) {
        Some(reason) => reason.to_string(),
        None if is_repeated => "it is given twice".to_owned(),
        None => error.kind().to_string(),
    };
    let fix = match error.kind() {
        ErrorKind::UnknownArgument => {
            "correct the chart's extraArgs, or run the daemon's own version of otelsync"
        }
        _ => "correct the chart's values",
    };
    Problem::error(format!(
        "the daemon's flag `{name}` is not accepted: {reason}"
    ))
    .fix(fix)
}

/// In the chart's pod that is the daemon, and `kubectl exec` passes its variables on.
fn arguments_of_first_process() -> Option<Vec<String>> {
    let line = std::fs::read_to_string("/proc/1/cmdline").ok()?;
    let mut words = line.split_terminator('\0');
    let is_daemon = words.next()?.ends_with("otelsync") && words.next()? == "run";
    (is_daemon && is_in_pod()).then(|| words.map(str::to_owned).collect())
}
