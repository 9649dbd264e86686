//! Measures otelsync beside its peers, each on a fresh control plane, and prints the table of docs/performance.md.
//!
//! `cargo bench -- 100 1000` picks the sizes, and `--alone` leaves out kubectl and Flux.

#[path = "../../tests/harness/mod.rs"]
mod harness;

mod fleet;
mod ours;
mod peers;

use std::collections::BTreeMap;

use self::fleet::Fleet;
use self::harness::plane::{Controllers, Plane};

/// The size that the targets are set for, and that gets the longer measurements.
const HEADLINE: usize = 1000;
/// Of the floor and of the first sync, up to that size.
const ROUNDS: usize = 2;

/// Samples by the name of what was measured.
#[derive(Default)]
pub struct Samples(BTreeMap<String, Vec<f64>>);

impl Samples {
    pub fn add(&mut self, name: &str, value: f64) {
        if !self.0.contains_key(name) {
            eprintln!("{name}: {}", figure(value));
        }
        self.0.entry(name.to_owned()).or_default().push(value);
    }

    fn median(&self, name: &str) -> Option<f64> {
        let mut values = self.0.get(name)?.clone();
        values.sort_by(f64::total_cmp);
        Some((values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0)
    }

    fn cell(&self, name: &str) -> Option<String> {
        let (values, median) = (self.0.get(name)?, self.median(name)?);
        let [least, most] = [f64::min, f64::max].map(|pick| figure(values.iter().copied().reduce(pick).unwrap()));
        Some(if values.len() > 1 { format!("{} ({least}–{most})", figure(median)) } else { figure(median) })
    }
}

fn figure(value: f64) -> String {
    format!(
        "{value:.*}",
        if value >= 100.0 || value.fract() == 0.0 {
            0
        } else if value >= 10.0 {
            1
        } else {
            2
        }
    )
}

fn on_fresh_plane<T>(size: usize, measure: impl FnOnce(&Fleet) -> T) -> T {
    let plane = Plane::start(Controllers::None);
    measure(&Fleet::new(&plane, size))
}

fn main() {
    let mut sizes: Vec<usize> = std::env::args().filter_map(|argument| argument.parse().ok()).collect();
    if sizes.is_empty() {
        sizes = vec![100, HEADLINE, 3000];
    }
    let flux = (!std::env::args().any(|argument| argument == "--alone"))
        .then(|| harness::tools::build_go("benches/flux-apply", ""));
    let trials = [4, 8, 16, 32].map(|width| (on_fresh_plane(100, |fleet| peers::floor(fleet, width)), width));
    let width = trials.iter().min_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1;
    println!("The floor is fastest with {width} requests at once (seconds at 100 collectors: {trials:.2?}).\n");

    let mut results = Vec::new();
    for size in sizes {
        let mut samples = Samples::default();
        for round in 0..if size > HEADLINE { 1 } else { ROUNDS } {
            samples.add("first sync, floor (s)", on_fresh_plane(size, |fleet| peers::floor(fleet, width)));
            on_fresh_plane(size, |fleet| ours::measure(fleet, round == 0, &mut samples));
        }
        if let Some(flux) = &flux {
            on_fresh_plane(size, |fleet| {
                peers::measure(fleet, "kubectl", &mut samples, |file| peers::kubectl(fleet, file))
            });
            on_fresh_plane(size, |fleet| {
                peers::measure(fleet, "Flux's engine", &mut samples, |file| peers::flux(fleet, flux, file))
            });
        }
        eprintln!(
            "{size}: {:.2?}",
            samples.0.keys().map(|name| (name, samples.median(name).unwrap())).collect::<Vec<_>>()
        );
        results.push((size, samples));
    }
    report(&results);
}

fn report(results: &[(usize, Samples)]) {
    let row = |name: &str, cell: &dyn Fn(usize, &Samples) -> Option<String>| {
        let cells: Vec<_> = results.iter().map(|(size, samples)| cell(*size, samples).unwrap_or_default()).collect();
        println!("| {name} | {} |", cells.join(" | "));
    };
    row("collectors", &|size, _| Some(size.to_string()));
    row("---", &|_, _| Some("---".to_owned()));
    let names: std::collections::BTreeSet<_> = results.iter().flat_map(|(_, samples)| samples.0.keys()).collect();
    names.into_iter().for_each(|name| row(name, &|_, samples| samples.cell(name)));

    let ratio = |name: &str, above: &str, below: &str, scale: f64| {
        row(&format!("**{name}**"), &|_, samples| {
            Some(format!("{}×", figure(scale * samples.median(above)? / samples.median(below)?)))
        });
    };
    ratio("first sync, otelsync ÷ floor", "first sync, otelsync (s)", "first sync, floor (s)", 1.0);
    for peer in ["kubectl", "Flux's engine"] {
        ratio(
            &format!("first sync, {peer} ÷ otelsync"),
            &format!("first sync, {peer} (s)"),
            "first sync, otelsync (s)",
            1.0,
        );
        // A peer keeps nothing between runs, so its restart is a run with nothing changed.
        for (ours, theirs) in
            [("nothing changed", "nothing changed"), ("one changed", "one changed"), ("restart", "nothing changed")]
        {
            ratio(
                &format!("{ours}, {peer} ÷ otelsync"),
                &format!("{theirs}, {peer} (s)"),
                &format!("{ours}, otelsync (ms)"),
                1000.0,
            );
        }
    }
    for when in ["at rest", "during a large sync"] {
        ratio(
            &format!("repair ÷ bare PATCH, {when}"),
            &format!("repair {when} (ms)"),
            &format!("bare PATCH {when} (ms)"),
            1.0,
        );
    }
}
