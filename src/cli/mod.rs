//! The commands.

mod check;
mod client;
mod diff;
mod explain;
mod flags;
mod import;
mod once;
mod permissions;
mod render;
mod run;
mod table;
mod validate;

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand, ValueEnum};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::problem::{Problem, printable};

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

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    #[value(alias = "table")]
    Text,
    Json,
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
    /// Print the RBAC that the daemon itself needs
    Permissions(permissions::Permissions),
    /// Show what a commit would change, against another commit or the cluster
    Diff(Box<diff::Diff>),
    /// Show a daemon's status
    Status(client::ShowStatus),
    /// Ask a daemon to sync
    Trigger(client::Trigger),
    /// Stop all of a daemon's writes, across restarts
    Pause(client::Daemon),
    /// Let a paused daemon write again
    Resume(client::Daemon),
    /// Write the OpenTelemetry Operator's collectors in a cluster to a folder
    Import(import::Import),
    /// Print the JSON Schema of a definition, for editors
    Schema,
    /// Print a completion script
    Completions { shell: clap_complete::Shell },
}

/// Whether all went well. A problem that ends a command early is the error.
type Outcome = Result<bool, Problem>;

/// Runs the command on the process's arguments.
pub fn main() -> ExitCode {
    crate::heap::share_between_threads();
    let cli = Cli::parse();
    start_log(cli.log_format, cli.log_level);
    // The HTTP clients share one TLS library, and it takes its cryptography from here.
    #[expect(
        deprecated,
        reason = "kube uses ring too, and a second provider would double the size of this part"
    )]
    rustls::crypto::ring::default_provider()
        .install_default()
        .ok();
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
        Command::Permissions(command) => block_on(command.execute()),
        Command::Diff(command) => block_on(command.execute()),
        Command::Status(command) => block_on(command.execute()),
        Command::Trigger(command) => block_on(command.execute()),
        Command::Pause(daemon) => block_on(daemon.set_paused(true)),
        Command::Resume(daemon) => block_on(daemon.set_paused(false)),
        Command::Import(command) => block_on(command.execute()),
        Command::Schema => {
            print(format!("{:#}\n", crate::definition::schema::collector())).map(|()| true)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "otelsync", &mut script);
            print(String::from_utf8_lossy(&script)).map(|()| true)
        }
    }
}

fn block_on(command: impl Future<Output = Outcome>) -> Outcome {
    // The work is waiting for the API server, and a second thread would cost more in wake-ups than it gains.
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    // Reading YAML recurses as deep as a file may nest. A stack's pages cost nothing until they are used.
    let runtime = runtime.thread_stack_size(16 << 20).enable_all().build();
    let runtime =
        runtime.map_err(|error| Problem::error(format!("can't start threads: {error}")))?;
    let outcome = runtime.block_on(command);
    // A fetch that hangs can't be interrupted, and must not keep the process alive.
    runtime.shutdown_timeout(std::time::Duration::from_millis(200));
    outcome
}

fn start_log(format: Format, level: LevelFilter) {
    // Other crates log requests with their headers, and errors that we report ourselves.
    let ours = tracing_subscriber::registry().with(Targets::new().with_target("otelsync", level));
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false);
    match format {
        Format::Text => ours
            .with(lines.with_ansi(std::io::stderr().is_terminal()))
            .init(),
        Format::Json => ours.with(lines.json().flatten_event(true)).init(),
    }
}

/// Cancelled by SIGTERM or SIGINT.
fn shutdown_signal() -> Result<CancellationToken, Problem> {
    let token = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut stream, token) = (
            signal(kind)
                .map_err(|error| Problem::error(format!("can't handle signals: {error}")))?,
            token.clone(),
        );
        tokio::spawn(async move {
            stream.recv().await;
            token.cancel();
        });
    }
    Ok(token)
}

/// Writes a result to stdout, with colours only on a terminal. A reader that has gone away is no error.
fn print(text: impl AsRef<str>) -> Result<(), Problem> {
    match anstream::stdout().write_all(text.as_ref().as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Problem::error(format!("can't write the output: {error}")))
        }
        _ => Ok(()),
    }
}

fn print_json(value: &impl serde::Serialize) -> Result<(), Problem> {
    print(
        serde_json::to_string_pretty(value).map_err(|error| Problem::error(error.to_string()))?
            + "\n",
    )
}

/// Writes problems to stderr, and tells whether none of them is an error.
fn complain<'a>(problems: impl IntoIterator<Item = &'a Problem>) -> bool {
    let mut is_fine = true;
    for problem in problems {
        is_fine &= !problem.is_error();
        writeln!(std::io::stderr(), "{}", labelled(problem)).ok();
    }
    is_fine
}

fn labelled(problem: &Problem) -> String {
    // Only our own fixes have several lines.
    let head = crate::problem::one_line(
        &Problem {
            fix: None,
            ..problem.clone()
        }
        .to_string(),
    );
    let fix = problem
        .fix
        .as_deref()
        .map(|fix| format!("; {}", printable(fix)))
        .unwrap_or_default();
    format!(
        "{}: {head}{fix}",
        if problem.is_error() {
            "error"
        } else {
            "warning"
        }
    )
}

/// Ends the process with status 2.
fn wrong_usage(message: impl std::fmt::Display) -> ! {
    Cli::command()
        .error(clap::error::ErrorKind::ValueValidation, message)
        .exit()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_flag_has_its_variable() {
        let mut cli = Cli::command();
        cli.build();
        for command in cli.get_subcommands() {
            for (flag, long) in command
                .get_arguments()
                .filter_map(|flag| Some((flag, flag.get_long()?)))
                .filter(|(_, long)| *long != "help")
            {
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
