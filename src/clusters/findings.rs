//! The problems of several clusters, each said once.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::problem::Problem;

const MAX_NAMED: usize = 10;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    #[serde(flatten)]
    pub problem: Problem,
    /// Empty for a problem of no cluster.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clusters: Vec<String>,
    /// The unit's name in each cluster where it is not the problem's, since an overlay may rename it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub unit_in: BTreeMap<String, Box<str>>,
}

impl Finding {
    /// The problem, with the clusters that have it after its cause.
    pub fn naming_clusters(&self) -> Problem {
        let name = |cluster: &String| match self.unit_in.get(cluster) {
            Some(unit) => format!("{cluster} as {unit}"),
            None => cluster.clone(),
        };
        let mut names: Vec<_> = self.clusters.iter().take(MAX_NAMED).map(name).collect();
        if self.clusters.len() > MAX_NAMED {
            names.push(format!("and {} more", self.clusters.len() - MAX_NAMED));
        }
        let mut problem = self.problem.clone();
        if !names.is_empty() {
            problem.cause += &format!(" (in {})", names.join(", "));
        }
        problem
    }
}

#[derive(Default)]
pub struct Findings {
    /// By the problem without its unit, and by how often one cluster has had that before.
    found: BTreeMap<(Problem, usize), Finding>,
    of_no_cluster: Vec<Problem>,
}

impl Findings {
    pub fn add(&mut self, problems: impl IntoIterator<Item = Problem>) {
        self.of_no_cluster.extend(problems);
    }

    /// Takes all of one cluster's problems at once.
    pub fn add_for(&mut self, cluster: &str, problems: impl IntoIterator<Item = Problem>) {
        let mut counts = BTreeMap::new();
        for problem in problems {
            let mut key = problem.clone();
            // With no line, only the unit tells what a problem is about.
            if key.line > 0 {
                key.unit = None;
            }
            let count = counts.entry(key.clone()).or_insert(0);
            *count += 1;
            let unit = problem.unit.clone();
            let entry = self.found.entry((key, *count));
            let finding = entry.or_insert_with(|| of_no_cluster(problem));
            finding.clusters.push(cluster.to_owned());
            if let Some(unit) = unit.filter(|unit| finding.problem.unit.as_ref() != Some(unit)) {
                finding.unit_in.insert(cluster.to_owned(), unit);
            }
        }
    }

    pub fn into_sorted(self) -> Vec<Finding> {
        let mut all: Vec<_> = self.found.into_values().collect();
        all.extend(self.of_no_cluster.into_iter().map(of_no_cluster));
        all.sort_by(|a, b| a.problem.cmp(&b.problem));
        all
    }
}

fn of_no_cluster(problem: Problem) -> Finding {
    Finding {
        problem,
        clusters: Vec::new(),
        unit_in: BTreeMap::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::problem::Position;

    #[test]
    fn clusters_share_a_problem_and_the_units_of_one_cluster_do_not() {
        let of = |unit| {
            let problem = Problem::error("wrong").in_file("a.yaml").of_unit(unit);
            problem.at(Position::new(3, 1))
        };
        let mut findings = Findings::default();
        findings.add_for("eu", [of("n/a"), of("n/b")]);
        findings.add_for("us", [of("n/a")]);
        findings.add_for("asia", [of("n/asia-a")]);
        let found = findings.into_sorted().into_iter();
        let said: Vec<_> = found.map(|it| it.naming_clusters().to_string()).collect();
        assert_eq!(
            said,
            [
                "a.yaml:3:1: n/a: wrong (in eu, us, asia as n/asia-a)",
                "a.yaml:3:1: n/b: wrong (in eu)"
            ]
        );
    }
}
