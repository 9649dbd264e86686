//! `otelsync explain`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;

use super::flags::{Pick, Policy, Reading};
use super::output::{Format, Outcome, print, print_json};
use super::table;
use crate::compile::Unit;
use crate::model::status::Permission;
use crate::problem::one_line;
use crate::source::kustomize::Origins;

#[derive(Args)]
pub struct Explain {
    /// A folder or a file
    path: PathBuf,
    /// Only this collector
    #[arg(value_name = "NAMESPACE/NAME")]
    unit: Option<String>,
    /// Text or JSON
    #[arg(long, env = "OTELSYNC_FORMAT", default_value = "text")]
    format: Format,
    #[command(flatten)]
    pick: Pick,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    policy: Policy,
}

impl Explain {
    pub fn execute(self) -> Outcome {
        let ceiling = self.policy.advisory_ceiling();
        let subject = self.pick.subject(&self.path)?;
        let compiled = subject.compile(
            self.reading.settings(Some(ceiling)),
            &self.reading.kustomize_binary,
        )?;
        let origins = Origins::of(&compiled.snapshot);
        let is_asked = |unit: &str| self.unit.as_ref().is_none_or(|asked| asked == unit);
        let is_fine = compiled.complain_about(self.unit.as_deref())?;
        let explained: BTreeMap<_, _> = compiled
            .definitions()
            .filter(|unit| {
                is_asked(&unit.id) && (unit.outline.is_some() || !unit.grants.is_empty())
            })
            .map(|unit| (&*unit.id, permissions(unit, &origins)))
            .collect();
        if self.format == Format::Json {
            print_json(&explained)?;
            return Ok(is_fine);
        }
        for (unit, permissions) in explained {
            let rows = if permissions.is_empty() {
                "  no permission is derived\n".to_owned()
            } else {
                table::permissions(&permissions)
            };
            print(format!("{}\n{rows}", one_line(unit)))?;
        }
        Ok(is_fine)
    }
}

/// Each with the line that a person wrote, where kustomize built the unit.
fn permissions(unit: &Unit, origins: &Origins) -> Vec<Permission> {
    let mut permissions = unit.permissions();
    for (permission, grant) in permissions.iter_mut().zip(&unit.grants) {
        if let Some((file, at)) = origins.place(unit.file_of(grant.at), grant.at) {
            permission.place = format!("{file}:{}", at.line);
        }
    }
    permissions
}
