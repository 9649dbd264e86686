//! Measures otelsync beside its peers, each on a fresh control plane, and prints the table of docs/performance.md.
//!
//! `cargo bench -- 100 1000` picks the sizes, and `--alone` leaves out kubectl and Flux. `--flow` measures
//! what it costs to read the flow instead, and `--injection` what injection costs.

#[path = "../../tests/harness/mod.rs"]
mod harness;

mod fleet;
mod floor;
mod flow;
mod injection;
mod ours;
mod peers;
mod pods;
mod report;
mod samples;
mod usage;

use std::path::Path;

use self::fleet::{Fleet, HEADLINE};
use self::harness::plane::{Controllers, Plane};
use self::samples::Samples;

fn on_fresh_plane<T>(size: usize, measure: impl FnOnce(&Fleet) -> T) -> T {
    let plane = Plane::start(Controllers::None);
    measure(&Fleet::new(&plane, size))
}

fn main() {
    let mut sizes: Vec<usize> = std::env::args()
        .filter_map(|argument| argument.parse().ok())
        .collect();
    if std::env::args().any(|argument| argument == "--flow") {
        return flow::measure(sizes.first().copied().unwrap_or(HEADLINE));
    }
    if std::env::args().any(|argument| argument == "--injection") {
        return injection::measure(sizes.first().copied().unwrap_or(injection::PODS));
    }
    if sizes.is_empty() {
        sizes = vec![100, HEADLINE, 3000];
    }
    let is_alone = std::env::args().any(|argument| argument == "--alone");
    let flux = if is_alone {
        None
    } else {
        Some(harness::tools::build_go("benches/flux-apply", "", &[]))
    };
    let width = best_width();
    let mut results = Vec::new();
    for size in sizes {
        results.push((size, measure(size, width, flux.as_deref())));
        // The largest fleet takes longest, and a run that is stopped there still has the others.
        report::print(&results);
        println!();
    }
}

/// How many requests at once make the floor fastest.
fn best_width() -> usize {
    const WIDTHS: [usize; 5] = [4, 8, 16, 32, 64];
    let mut samples = Samples::default();
    for width in WIDTHS.repeat(3) {
        let seconds = on_fresh_plane(100, |fleet| {
            floor::measure(fleet, floor::BARE, width, &mut Samples::default())
        });
        samples.add(&width.to_string(), seconds);
    }
    let trials = WIDTHS.map(|width| (width, samples.median(&width.to_string()).unwrap()));
    let (width, _) = trials
        .into_iter()
        .min_by(|a, b| a.1.total_cmp(&b.1))
        .unwrap();
    println!(
        "The floor is fastest with {width} requests at once (seconds at 100 collectors: {trials:.2?}).\n"
    );
    width
}

fn measure(size: usize, width: usize, flux: Option<&Path>) -> Samples {
    eprintln!("{size} collectors");
    let mut samples = Samples::default();
    let rounds = if size > HEADLINE { 2 } else { 5 };
    // A machine's speed drifts, so each first sync is compared with the floors just before and after it.
    for round in 1..=rounds {
        let bare = on_fresh_plane(size, |fleet| {
            floor::measure(fleet, floor::BARE, width, &mut samples)
        });
        let ours = on_fresh_plane(size, |fleet| {
            let (daemon, seconds) = ours::first_sync(fleet, &mut samples);
            // This comes between the first sync and a floor, so it is done once.
            if round == rounds {
                ours::afterwards(fleet, daemon, &mut samples);
            }
            seconds
        });
        let lean = on_fresh_plane(size, |fleet| {
            floor::measure(fleet, floor::LEAN, width, &mut samples)
        });
        samples.add("first sync, otelsync ÷ floor", ours / bare);
        samples.add("first sync, otelsync ÷ lean floor", ours / lean);
    }
    if let Some(flux) = flux {
        on_fresh_plane(size, |fleet| {
            peers::measure(fleet, "kubectl", &mut samples, |file| {
                peers::kubectl(fleet, file)
            })
        });
        on_fresh_plane(size, |fleet| {
            peers::measure(fleet, "Flux's engine", &mut samples, |file| {
                peers::flux(fleet, flux, file)
            })
        });
    }
    samples
}
