//! `otelsync import`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::Value;

use super::flags::{self, Connection};
use super::output::{Outcome, complain, print};
use crate::definition::header::COLLECTOR_KIND;
use crate::import;
use crate::object::{text, to_yaml};
use crate::problem::Problem;

#[derive(Args)]
pub struct Import {
    /// Gets a file NAMESPACE/NAME.yaml for each collector, and NAMESPACE/NAME_KIND.yaml for each other resource. No file is overwritten
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Only from these namespaces
    #[arg(
        long,
        env = "OTELSYNC_NAMESPACES",
        value_name = "NAMESPACE",
        value_delimiter = ',',
        value_parser = flags::namespace
    )]
    namespaces: Vec<String>,
    #[command(flatten)]
    connection: Connection,
}

impl Import {
    pub async fn execute(self) -> Outcome {
        let api = self.connection.connect().await?;
        let survey = import::survey(&api, &self.namespaces).await?;
        let mut problems = Vec::new();
        if survey.resources.is_empty() {
            problems.push(Problem::warning("the cluster holds no collector"));
        }
        for resource in &survey.resources {
            let Some(definition) = survey.definition(resource, &mut problems) else {
                continue;
            };
            let metadata = &definition["metadata"];
            let folder = self.folder.join(text(&metadata["namespace"]));
            let file = folder.join(file_name(&definition));
            match write_new(&folder, &file, &to_yaml(&definition)) {
                Ok(()) => print(format!("{}\n", file.display()))?,
                Err(error) => {
                    let cause = format!("can't write {}: {error}", file.display());
                    problems.push(Problem::error(cause).fix("import into an empty folder"));
                }
            }
        }
        Ok(complain(&problems))
    }
}

/// No name holds a `_`, so two resources never get one file.
fn file_name(definition: &Value) -> String {
    let name = text(&definition["metadata"]["name"]);
    match text(&definition["kind"]) {
        COLLECTOR_KIND => format!("{name}.yaml"),
        kind => format!("{name}_{}.yaml", kind.to_lowercase()),
    }
}

/// Never overwrites. A file that already holds `content` is no error, so an import can be repeated.
fn write_new(folder: &Path, file: &Path, content: &str) -> io::Result<()> {
    if fs::read_to_string(file).is_ok_and(|existing| existing == content) {
        return Ok(());
    }
    fs::create_dir_all(folder)?;
    File::create_new(file)?.write_all(content.as_bytes())
}
