//! How much of the daemon's memory a commit may take. Compiling stops as soon as that is spent.

use super::unit::Unit;
use crate::problem::{MAX_PROBLEMS, Problem};

/// The chart's limit.
pub const DEFAULT_MEMORY_MIB: usize = 256;
/// What the program takes with no commit, and the room to compile one object.
const RESERVED_MIB: usize = 32;

/// What is kept of each thing besides its text, here and by the controller and the watches.
const FILE_BYTES: usize = 256;
const UNIT_BYTES: usize = 512;
const OBJECT_BYTES: usize = 704;
const PROBLEM_BYTES: usize = 256;
const NAME_BYTES: usize = 64;

/// Past this many problems in a commit, a unit or a file reports only its first.
const MAX_PROBLEMS_IN_ALL: usize = 10_000;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub bytes: usize,
    pub problems: usize,
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.bytes += other.bytes;
        self.problems += other.problems;
    }
}

impl Cost {
    pub fn of_text(bytes: usize) -> Self {
        Self { bytes, problems: 0 }
    }

    pub fn of_file(path: &str, length: usize) -> Self {
        Self::of_text(FILE_BYTES + path.len() + length)
    }

    pub fn of_problems(problems: &[Problem]) -> Self {
        let bytes = problems
            .iter()
            .map(|it| PROBLEM_BYTES + it.to_string().len());
        Self {
            bytes: bytes.sum(),
            problems: problems.len(),
        }
    }

    pub fn of_unit(unit: &Unit) -> Self {
        let mut cost = Self::of_problems(&unit.problems);
        cost.bytes += UNIT_BYTES + unit.id.len() + NAME_BYTES * names_in(unit);
        cost.bytes += unit.links.bytes();
        for object in &unit.objects {
            cost.bytes += OBJECT_BYTES + object.stored_bytes();
        }
        cost
    }
}

/// How many objects, components and rights the unit lists.
fn names_in(unit: &Unit) -> usize {
    let mut names = unit.refers_to.len();
    if let Some(outline) = &unit.outline {
        names += outline.components.len();
        for pipeline in &outline.pipelines {
            names +=
                2 + pipeline.receivers.len() + pipeline.processors.len() + pipeline.exporters.len();
        }
    }
    for grant in &unit.grants {
        names += 2 * grant.rights.len();
    }
    names
}

pub struct Budget {
    memory_mib: usize,
    spent: Cost,
}

impl Budget {
    pub fn new(memory_mib: usize) -> Self {
        Self {
            memory_mib: memory_mib.max(DEFAULT_MEMORY_MIB),
            spent: Cost::default(),
        }
    }

    /// Half of the memory must hold two commits, as the last stays until the next is compiled.
    fn limit_mib(&self) -> usize {
        (self.memory_mib / 2 - RESERVED_MIB) / 2
    }

    pub fn spend(&mut self, cost: Cost, file: &str) -> Result<(), Problem> {
        self.spent += cost;
        if self.spent.bytes <= self.limit_mib().saturating_mul(1 << 20) {
            return Ok(());
        }
        let cause = format!(
            "with this file the path takes over {} MiB, which is all that a daemon with {} MiB can hold",
            self.limit_mib(),
            self.memory_mib
        );
        let fix = "raise the chart's `resources.limits.memory`, or --memory; or split the path between instances";
        Err(Problem::error(cause).fix(fix).in_file(file))
    }

    pub fn refund(&mut self, cost: Cost) {
        self.spent.bytes -= cost.bytes;
        self.spent.problems -= cost.problems;
    }

    /// How many problems the next unit or file may report.
    pub fn problems_allowed(&self) -> usize {
        if self.spent.problems < MAX_PROBLEMS_IN_ALL {
            MAX_PROBLEMS
        } else {
            1
        }
    }
}
