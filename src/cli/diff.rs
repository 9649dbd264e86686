//! `otelsync diff`.

use clap::{Args, ValueEnum};

use super::flags::Target;
use super::output::{Outcome, print, print_json};
use crate::definition::Catalog;
use crate::diff::{self, Forecast, Summary, format};
use crate::engine;
use crate::model::settings::Operation;
use crate::problem::Problem;
use crate::source::Source;

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    /// Fits in a pull request's comment
    Markdown,
}

#[derive(Args)]
#[command(mut_arg("repo", |repo| repo.required(false).default_value(".")))]
pub struct Diff {
    /// Compares with this ref, and needs no cluster [default: compare with the cluster]
    #[arg(long, env = "OTELSYNC_BASE", value_name = "REF")]
    base: Option<String>,
    /// The form of the report
    #[arg(long, env = "OTELSYNC_FORMAT", default_value = "text")]
    format: Format,
    /// Exits with 1 if anything would change
    #[arg(long, env = "OTELSYNC_EXIT_CODE")]
    exit_code: bool,
    #[command(flatten)]
    target: Target,
}

impl Diff {
    pub async fn execute(self) -> Outcome {
        let summary = Summary::from(match &self.base {
            Some(base) => self.against_commit(base).await?,
            None => self.against_cluster().await?,
        });
        match self.format {
            Format::Text => print(format::terminal(&summary))?,
            Format::Json => print_json(&summary)?,
            Format::Markdown => print(format::markdown(&summary))?,
        }
        Ok(!summary.problems.iter().any(Problem::is_error)
            && (!self.exit_code || summary.changes.is_empty()))
    }

    async fn against_commit(&self, base: &str) -> Result<Forecast, Problem> {
        let Target {
            repository,
            reading,
            policy,
            applying,
            ..
        } = &self.target;
        let reader = repository.reader(reading, policy.ceiling(None))?;
        if reader.with_source(|source| matches!(source, Source::Folder(_))) {
            return Err(Problem::error("--base needs a Git repository")
                .fix("give its root as --repo, and the folder as --path"));
        }
        let snapshot = reader.read(Some(base.to_owned())).await?;
        let before = reader.compile(&snapshot, Catalog::default()).await;
        let snapshot = reader.read(None).await?;
        let after = reader.compile(&snapshot, Catalog::default()).await;
        Ok(diff::between(
            before,
            after,
            &reading.instance,
            applying.limits(),
        ))
    }

    async fn against_cluster(&self) -> Result<Forecast, Problem> {
        // A clone is as good as the instance's own source, since nothing is written.
        let (api, reader, settings) = self.target.open(Operation::Once, true).await?;
        engine::preview(api, &reader, settings).await
    }
}
