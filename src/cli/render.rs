//! `otelsync render`.

use std::path::PathBuf;

use clap::Args;

use super::flags::{Pick, Reading};
use super::output::{Outcome, complain, print};
use crate::object::to_yaml_stream;
use crate::plan::order;
use crate::problem::Problem;

#[derive(Args)]
pub struct Render {
    /// A folder or a file
    path: PathBuf,
    /// Print the documents with their layers merged in, as the operator would take them, and not their objects
    #[arg(long, env = "OTELSYNC_DEFINITIONS")]
    definitions: bool,
    #[command(flatten)]
    pick: Pick,
    #[command(flatten)]
    reading: Reading,
}

impl Render {
    pub fn execute(self) -> Outcome {
        let mut settings = self.reading.settings(None);
        settings.keeps_documents = self.definitions;
        let compiled = self
            .pick
            .subject(&self.path)?
            .compile(settings, &self.reading.kustomize_binary)?;
        let mut units: Vec<_> = compiled
            .desired
            .units
            .values()
            .filter(|unit| unit.error().is_none())
            .collect();
        units.sort_by_key(|unit| order::phase(unit));
        let mut problems = compiled.problems();
        if self.definitions {
            let documents = units.iter().filter_map(|unit| unit.plain.as_deref());
            print(to_yaml_stream(documents.cloned()))?;
        } else {
            for unit in units.extract_if(.., |unit| unit.is_sealed) {
                let problem = Problem::warning("it is encrypted, so it is left out");
                problems.push(unit.own(problem.fix("pass --sops-age-key-file to print it")));
            }
            let objects = units.iter().flat_map(|unit| &unit.objects);
            print(to_yaml_stream(objects.map(|object| object.body())))?;
        }
        Ok(complain(&problems))
    }
}
