//! `diff --base`: two versions of the repository, for each cluster that it lists.

use std::sync::Arc;

use super::overlays;
use super::version::{Version, selection};
use crate::cli::flags::Target;
use crate::clusters::{Cluster, ClusterList};
use crate::compile::{Compiler, Desired, Running, Settings, teams_in_doubt};
use crate::definition::Catalog;
use crate::diff::{self, Forecast, Listing, Summary};
use crate::engine::Reader;
use crate::model::status::short;
use crate::problem::Problem;
use crate::source::{Snapshot, Source};

/// One cluster in one version.
#[derive(Default)]
struct Compiled {
    snapshot: Arc<Snapshot>,
    desired: Desired,
}

struct Comparison<'a> {
    target: &'a Target,
    reader: Reader,
    flags: Settings,
    before: Version,
    after: Version,
}

pub async fn compare(
    target: &Target,
    base: &str,
    chosen: Option<&str>,
) -> Result<Summary, Problem> {
    let ceiling = target.policy.ceiling(None);
    let reader = target.repository.reader(&target.reading, ceiling.clone())?;
    if reader.with_source(|source| matches!(source, Source::Folder(_))) {
        return Err(Problem::error("--base needs a Git repository")
            .fix("give its root as --repo, and the folder as --path"));
    }
    let comparison = Comparison {
        target,
        flags: target.reading.settings(Some(ceiling)),
        before: Version::at(&reader, target, Some(base)).await?,
        after: Version::newest(&reader, target).await?,
        reader,
    };
    comparison.summarize(chosen).await
}

fn clusters_of(version: &Version) -> Option<&[Cluster]> {
    version.list.as_ref().map(|list| &*list.clusters)
}

impl Comparison<'_> {
    async fn summarize(&self, chosen: Option<&str>) -> Result<Summary, Problem> {
        let mut summary = self.after.summary_from(short(&self.before.id));
        if summary.errors() > 0 {
            return Ok(summary);
        }
        let listed = clusters_of(&self.after).unwrap_or_default();
        let mut listings = diff::listings(clusters_of(&self.before), listed);
        if let Some(name) = chosen {
            self.check_listed(name, &listings)?;
            listings.retain(|listing| listing.after().name == name);
        }
        for listing in listings {
            self.add_cluster(listing, &mut summary).await;
        }
        if self.after.list.is_none() && chosen.is_none() {
            let whole = Cluster::default();
            summary.add(None, &self.forecast(Listing::Both(&whole, &whole)).await?);
        }
        Ok(summary)
    }

    fn check_listed(&self, name: &str, listings: &[Listing]) -> Result<(), Problem> {
        if listings.is_empty() {
            return Err(self.after.lacks_list());
        }
        let on_either_side = ClusterList {
            clusters: listings.iter().map(|it| it.after().clone()).collect(),
            ..ClusterList::default()
        };
        on_either_side.named(name).map(drop)
    }

    /// One cluster that can't be read doesn't keep the others from being compared.
    async fn add_cluster(&self, listing: Listing<'_>, summary: &mut Summary) {
        let name = Some(&*listing.after().name);
        for finding in listing.findings(&self.flags) {
            summary.add_finding(name, &self.after.list_file, finding);
        }
        let forecast = self
            .forecast(listing)
            .await
            .unwrap_or_else(|problem| Forecast {
                problems: vec![problem],
                ..Forecast::default()
            });
        summary.add(name, &forecast);
        // A daemon that can't read its path changes nothing.
        if let Some(former) = listing.former(&self.flags)
            && let Ok(forecast) = self.forecast(Listing::Removed(former)).await
        {
            summary.add_by_former_flags(name, &forecast);
        }
    }

    async fn forecast(&self, listing: Listing<'_>) -> Result<Forecast, Problem> {
        let settings = listing.after().settings(self.flags.clone());
        let instance = settings.instance.clone();
        let mut after = self
            .compile(
                &self.after,
                listing.after(),
                settings.clone(),
                Running::default(),
            )
            .await?;
        if matches!(listing, Listing::Removed(_)) && after.desired.missing.is_some() {
            // A daemon whose path is gone leaves all as it is.
            return Ok(Forecast::default());
        }
        let mut before = Compiled::default();
        let mut unreadable = None;
        if let Some(cluster) = listing.before() {
            // Under another instance's name, every object would be a stranger's.
            let settings = Settings {
                instance: instance.clone(),
                ..cluster.settings(self.flags.clone())
            };
            match self
                .compile(&self.before, cluster, settings, Running::default())
                .await
            {
                Ok(compiled) => before = compiled,
                Err(problem) => unreadable = Some(base_unreadable(problem)),
            }
        }
        if let Some(running) = running_at(&before.desired, &after.desired) {
            after = self
                .compile(&self.after, listing.after(), settings, running)
                .await?;
        }
        let limits = self.target.applying.limits();
        let mut forecast = diff::between(before.desired, after.desired, &instance, limits);
        overlays::complete(&mut forecast, &before.snapshot, &after.snapshot);
        forecast.problems.extend(unreadable);
        Ok(forecast)
    }

    async fn compile(
        &self,
        version: &Version,
        cluster: &Cluster,
        settings: Settings,
        running: Running,
    ) -> Result<Compiled, Problem> {
        let part = selection(self.target, cluster);
        let reader = self.reader.of_part(part, Compiler::new(settings));
        let snapshot = reader.read(Some(version.id.clone())).await?;
        let desired = reader
            .compile_knowing(&snapshot, Catalog::default(), running)
            .await?;
        Ok(Compiled { snapshot, desired })
    }
}

/// The base stands for the cluster, so a team's layer that is broken stays as the base has it.
fn running_at(base: &Desired, after: &Desired) -> Option<Running> {
    let (collectors, mut running) = teams_in_doubt(after);
    for unit in collectors.iter().filter_map(|id| base.units.get(id)) {
        let mut mounted = unit
            .objects
            .iter()
            .filter_map(|it| diff::mounted_config(&it.body()));
        if let Some(config_map) = mounted.next().and_then(|id| unit.object(&id)) {
            running
                .configs
                .insert(unit.id.clone(), Ok(diff::config_in(&config_map.body())));
        }
    }
    (!running.configs.is_empty()).then_some(running)
}

/// The change that mends a broken overlay must be able to pass.
fn base_unreadable(problem: Problem) -> Problem {
    let cause = format!(
        "the base can't be read, so all is shown as new: {}",
        problem.cause
    );
    Problem {
        cause,
        fix: None,
        ..problem.into_warning()
    }
}
