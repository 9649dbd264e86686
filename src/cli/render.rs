//! `otelsync render`.

use std::path::PathBuf;

use clap::Args;

use super::flags::Reading;
use super::output::{Outcome, complain, print};
use crate::object::to_yaml_stream;
use crate::plan::order;

#[derive(Args)]
pub struct Render {
    /// A folder or a file
    path: PathBuf,
    #[command(flatten)]
    reading: Reading,
}

impl Render {
    pub fn execute(self) -> Outcome {
        let (_, desired) = self.reading.compile(&self.path, None)?;
        let mut units: Vec<_> = desired
            .units
            .values()
            .filter(|unit| unit.is_applicable())
            .collect();
        units.sort_by_key(|unit| order::phase(unit));
        let objects = units.iter().flat_map(|unit| &unit.objects);
        print(to_yaml_stream(objects.map(|object| object.body())))?;
        Ok(complain(desired.problems()))
    }
}
