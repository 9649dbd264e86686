//! `otelsync import`.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::Value;

use super::flags::{self, Connection};
use super::output::{Outcome, complain, print};
use crate::definition::header::{COLLECTOR_KIND, invalid_name};
use crate::import;
use crate::object::{names, text, to_yaml};
use crate::problem::{Problem, one_line};
use crate::source::folder;

const MAX_INPUT_BYTES: usize = 16 << 20;

#[derive(Args)]
pub struct Import {
    /// Gets a file NAMESPACE/NAME.yaml for each collector, and NAMESPACE/NAME_KIND.yaml for each other object. No file is overwritten
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Read rendered manifests, as Helm prints them, and not the cluster. `-` is standard input
    #[arg(long, env = "OTELSYNC_FROM", value_name = "FILE")]
    from: Option<PathBuf>,
    /// With --from, the namespace of manifests that name none
    #[arg(long, env = "OTELSYNC_DEFAULT_NAMESPACE", value_name = "NAMESPACE", value_parser = flags::namespace)]
    default_namespace: Option<String>,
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
        match &self.from {
            Some(file) => self.of_manifests(file),
            None => self.of_cluster().await,
        }
    }

    async fn of_cluster(&self) -> Outcome {
        let api = self.connection.connect().await?;
        let survey = import::survey(&api, &self.namespaces).await?;
        let mut problems = Vec::new();
        if survey.resources.is_empty() {
            problems.push(Problem::warning("the cluster holds no collector"));
        }
        let resources = survey.resources.iter();
        let documents: Vec<_> = resources
            .filter_map(|it| survey.definition(it, &mut problems))
            .collect();
        self.write(&documents, &mut problems)?;
        Ok(complain(&problems))
    }

    fn of_manifests(&self, file: &Path) -> Outcome {
        let in_file = |problem: Problem| problem.in_file(&folder::shown(file));
        let bytes = read(file).map_err(in_file)?;
        let mut imported =
            import::from_manifests(&bytes, self.default_namespace.as_deref()).map_err(in_file)?;
        let is_asked = |it: &Value| {
            self.namespaces
                .iter()
                .any(|asked| it["metadata"]["namespace"] == **asked)
        };
        imported
            .documents
            .retain(|it| self.namespaces.is_empty() || is_asked(it));
        self.write(&imported.documents, &mut imported.problems)?;
        if !imported.documents.is_empty() {
            let adopted = Vec::from_iter(imported.adopted()).join(",");
            print(format!(
                "\nTo take them over, run the daemon with: --adopt {}\n",
                one_line(&adopted)
            ))?;
        }
        let mut sections = vec![(
            "Replaced by what is rendered, and to be deleted afterwards:".to_owned(),
            imported.replaced,
        )];
        for (unit, rights) in imported.unneeded_rights {
            sections.push((
                format!("Granted to {unit}, and needed by none of its components:"),
                rights,
            ));
        }
        for (heading, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
            let lines: String = lines
                .iter()
                .map(|line| format!("  {}\n", one_line(line)))
                .collect();
            print(format!("\n{}\n{lines}", one_line(heading)))?;
        }
        Ok(complain(&imported.problems))
    }

    fn write(&self, documents: &[Value], problems: &mut Vec<Problem>) -> Result<(), Problem> {
        for document in documents {
            let metadata = &document["metadata"];
            let name = text(&metadata["name"]);
            if !names::is_subdomain(name) {
                problems.push(invalid_name("name", name));
                continue;
            }
            let folder = self.folder.join(text(&metadata["namespace"]));
            let file = folder.join(file_name(document));
            match write_new(&folder, &file, &to_yaml(document)) {
                Ok(()) => print(format!("{}\n", file.display()))?,
                Err(error) => {
                    let cause = format!("can't write {}: {error}", file.display());
                    problems.push(Problem::error(cause).fix("import into an empty folder"));
                }
            }
        }
        Ok(())
    }
}

fn read(file: &Path) -> Result<Vec<u8>, Problem> {
    let source: io::Result<Box<dyn Read>> = match file.to_str() {
        Some("-") => Ok(Box::new(io::stdin())),
        _ => File::open(file).map(|it| Box::new(it) as _),
    };
    let mut bytes = Vec::new();
    let read = source.and_then(|it| it.take(MAX_INPUT_BYTES as u64 + 1).read_to_end(&mut bytes));
    match read {
        Ok(length) if length <= MAX_INPUT_BYTES => Ok(bytes),
        Ok(_) => Err(
            Problem::error(format!("the input is over {} MiB", MAX_INPUT_BYTES >> 20))
                .fix("leave out the CRDs, or import one release at a time"),
        ),
        Err(error) => {
            Err(Problem::error(format!("it can't be read: {error}")).fix("check the path"))
        }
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
