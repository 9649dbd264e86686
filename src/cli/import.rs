//! `otelsync import`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;

use super::flags::{self, Connection};
use super::output::{Outcome, complain, print};
use crate::import;
use crate::object::{text, to_yaml};
use crate::problem::Problem;

#[derive(Args)]
pub struct Import {
    /// Gets a file NAMESPACE/NAME.yaml for each collector. No file is overwritten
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
        if survey.collectors.is_empty() {
            problems.push(Problem::warning("the cluster holds no collector"));
        }
        for collector in &survey.collectors {
            let Some(definition) = survey.definition(collector, &mut problems) else {
                continue;
            };
            let metadata = &definition["metadata"];
            let folder = self.folder.join(text(&metadata["namespace"]));
            let file = folder.join(format!("{}.yaml", text(&metadata["name"])));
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

/// Never overwrites. A file that already holds `content` is no error, so an import can be repeated.
fn write_new(folder: &Path, file: &Path, content: &str) -> io::Result<()> {
    if fs::read_to_string(file).is_ok_and(|existing| existing == content) {
        return Ok(());
    }
    fs::create_dir_all(folder)?;
    File::create_new(file)?.write_all(content.as_bytes())
}
