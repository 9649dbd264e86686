//! `otelsync import`.

use std::path::PathBuf;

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
    #[arg(long, env = "OTELSYNC_NAMESPACES", value_name = "NAMESPACE", value_delimiter = ',', value_parser = flags::namespace)]
    namespaces: Vec<String>,
    #[command(flatten)]
    connection: Connection,
}

impl Import {
    pub async fn execute(self) -> Outcome {
        let survey = import::survey(&self.connection.connect().await?, &self.namespaces).await?;
        let mut problems = Vec::from_iter(
            survey
                .collectors
                .is_empty()
                .then(|| Problem::warning("the cluster holds no collector")),
        );
        for collector in &survey.collectors {
            let Some(definition) = survey.definition(collector, &mut problems) else {
                continue;
            };
            let folder = self.folder.join(text(&definition["metadata"]["namespace"]));
            let (file, yaml) = (
                folder.join(format!("{}.yaml", text(&definition["metadata"]["name"]))),
                to_yaml(&definition),
            );
            let write = || {
                std::io::Write::write_all(&mut std::fs::File::create_new(&file)?, yaml.as_bytes())
            };
            match std::fs::create_dir_all(&folder).and_then(|()| write()) {
                Err(error) if std::fs::read_to_string(&file).ok() != Some(yaml.clone()) => {
                    problems.push(
                        Problem::error(format!("can't write {}: {error}", file.display()))
                            .fix("import into an empty folder"),
                    );
                }
                _ => print(format!("{}\n", file.display()))?,
            }
        }
        Ok(complain(&problems))
    }
}
