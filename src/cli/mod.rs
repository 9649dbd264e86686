//! The commands.

mod annotation;
mod check;
mod client;
mod diff;
mod doctor;
mod explain;
mod flags;
mod graph;
mod history;
mod import;
mod inject;
mod kustomize_config;
mod logging;
mod needs;
mod once;
mod output;
mod permissions;
mod render;
mod rollout;
mod run;
mod signals;
mod snippet;
mod subject;
mod table;
mod top;
mod usage;
mod validate;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use tracing::level_filters::LevelFilter;

use self::output::{Format, Outcome, complain, print};
use crate::problem::Problem;

/// GitOps for OpenTelemetry Collectors
#[derive(Parser)]
#[command(name = "otelsync", version, max_term_width = 120)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The form of the log on stderr
    #[arg(
        long,
        env = "OTELSYNC_LOG_FORMAT",
        global = true,
        default_value = "text",
        help_heading = "Logging"
    )]
    log_format: Format,
    /// error, warn, info or debug
    #[arg(
        long,
        env = "OTELSYNC_LOG_LEVEL",
        global = true,
        default_value = "info",
        help_heading = "Logging"
    )]
    log_level: LevelFilter,
}

#[derive(Subcommand)]
enum Command {
    /// Keep a cluster in line with a repository
    Run(Box<run::Run>),
    /// Sync once, then exit
    Sync(Box<once::Sync>),
    /// Print the objects that a folder or a file stands for
    Render(render::Render),
    /// Report every error and warning, with no cluster
    Check(check::Check),
    /// Print each derived permission with the line that needs it
    Explain(explain::Explain),
    /// Draw the pipelines and who sends to whom, as Mermaid
    Graph(graph::Graph),
    /// Print the RBAC that the daemon itself needs
    Permissions(permissions::Permissions),
    /// Show what a commit would change, against another commit or the cluster
    Diff(Box<diff::Diff>),
    /// Show the pod that a workload would get, with its sidecar and agents
    Inject(inject::Inject),
    /// Check an installation from end to end, and print the fix for each failure
    Doctor(Box<doctor::Doctor>),
    /// Show a daemon's status
    Status(client::ShowStatus),
    /// Watch a daemon's units and their flow, live
    Top(top::Top),
    /// Ask a daemon to sync
    Trigger(client::Trigger),
    /// Follow or steer a daemon's guarded rollouts
    #[command(subcommand)]
    Rollout(rollout::Rollout),
    /// List a unit's last ten forms, and what became of each
    History(history::ShowHistory),
    /// Stop all of a daemon's writes, across restarts
    Pause(client::Daemon),
    /// Let a paused daemon write again
    Resume(client::Daemon),
    /// Write the operator's resources in a cluster, or the collectors of a Helm release, to a folder
    Import(import::Import),
    /// Print the JSON Schema of a definition, for editors
    Schema,
    /// Write a folder that lets your own `kustomize build` treat collectors as otelsync does
    KustomizeConfig(kustomize_config::KustomizeConfig),
    /// Print a completion script
    Completions { shell: clap_complete::Shell },
}

/// Runs the command on the process's arguments.
pub fn main() -> ExitCode {
    crate::heap::share_between_threads();
    let cli = Cli::parse();
    logging::start(cli.log_format, cli.log_level);
    // The HTTP clients share one TLS library, and it takes its cryptography from here.
    crate::http::tls::provider().install_default().ok();
    match execute(cli.command) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(problem) if cli.log_format == Format::Json => {
            tracing::error!("{problem}");
            ExitCode::FAILURE
        }
        Err(problem) => {
            complain([&problem]);
            ExitCode::FAILURE
        }
    }
}

fn execute(command: Command) -> Outcome {
    match command {
        Command::Run(command) => block_on(command.execute()),
        Command::Sync(command) => block_on(command.execute()),
        Command::Render(command) => command.execute(),
        Command::Check(command) => command.execute(),
        Command::Explain(command) => command.execute(),
        Command::Graph(command) => command.execute(),
        Command::Permissions(command) => block_on(command.execute()),
        Command::Diff(command) => block_on(command.execute()),
        Command::Inject(command) => block_on(command.execute()),
        Command::Doctor(command) => block_on(command.execute(Cli::command())),
        Command::Status(command) => block_on(command.execute()),
        Command::Top(command) => block_on(command.execute()),
        Command::Trigger(command) => block_on(command.execute()),
        Command::Rollout(command) => block_on(command.execute()),
        Command::History(command) => block_on(command.execute()),
        Command::Pause(daemon) => block_on(daemon.set_paused(true)),
        Command::Resume(daemon) => block_on(daemon.set_paused(false)),
        Command::Import(command) => block_on(command.execute()),
        Command::Schema => print_schema(),
        Command::KustomizeConfig(command) => command.execute(),
        Command::Completions { shell } => print_completions(shell),
    }
}

fn print_schema() -> Outcome {
    let schema = crate::definition::schema::of_all_kinds();
    print(format!("{schema:#}\n"))?;
    Ok(true)
}

fn print_completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "otelsync", &mut script);
    print(String::from_utf8_lossy(&script))?;
    Ok(true)
}

fn block_on(command: impl Future<Output = Outcome>) -> Outcome {
    let runtime = crate::task::runtime()
        .map_err(|error| Problem::error(format!("can't start threads: {error}")))?;
    let outcome = runtime.block_on(command);
    // A fetch that hangs can't be interrupted, and must not keep the process alive.
    runtime.shutdown_timeout(std::time::Duration::from_millis(200));
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrong_usage_reads_like_an_error_of_claps_own() {
        let kind = clap::error::ErrorKind::ValueValidation;
        let claps = Cli::command().error(kind, "wrong").render();
        let ours = usage::error("wrong").render();
        assert_eq!(ours.to_string(), claps.to_string());
    }

    #[test]
    fn every_flag_has_its_variable() {
        let mut cli = Cli::command();
        cli.build();
        let nested = cli.get_subcommands().flat_map(|it| it.get_subcommands());
        for command in cli.get_subcommands().chain(nested) {
            for flag in command.get_arguments() {
                let long = match flag.get_long() {
                    None | Some("help") => continue,
                    Some(long) => long,
                };
                let want = format!("OTELSYNC_{}", long.to_uppercase().replace('-', "_"));
                assert_eq!(
                    flag.get_env().and_then(|name| name.to_str()),
                    Some(&*want),
                    "{} --{long}",
                    command.get_name()
                );
            }
        }
    }
}
