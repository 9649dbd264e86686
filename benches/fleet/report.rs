//! The samples and their ratios, as a Markdown table with a column for each size.

use std::collections::BTreeSet;

use crate::samples::{Samples, figure};

pub fn print(results: &[(usize, Samples)]) {
    let row = |name: &str, cell: &dyn Fn(usize, &Samples) -> Option<String>| {
        let cells: Vec<_> = results
            .iter()
            .map(|(size, samples)| cell(*size, samples).unwrap_or_default())
            .collect();
        println!("| {name} | {} |", cells.join(" | "));
    };
    row("collectors", &|size, _| Some(size.to_string()));
    row("---", &|_, _| Some("---".to_owned()));
    let names: BTreeSet<_> = results
        .iter()
        .flat_map(|(_, samples)| samples.names())
        .collect();
    for name in names {
        row(name, &|_, samples| samples.cell(name));
    }

    let ratio = |name: &str, above: &str, below: &str, scale: f64| {
        row(&format!("**{name}**"), &|_, samples| {
            Some(times(
                scale * samples.median(above)? / samples.median(below)?,
            ))
        });
    };
    for peer in ["kubectl", "Flux's engine"] {
        ratio(
            &format!("first sync, {peer} ÷ otelsync"),
            &format!("first sync, {peer} (s)"),
            "first sync, otelsync (s)",
            1.0,
        );
        // A peer keeps nothing between runs, so its restart is a run with nothing changed.
        for (ours, theirs) in [
            ("nothing changed", "nothing changed"),
            ("one changed", "one changed"),
            ("restart", "nothing changed"),
        ] {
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
    let Some((least, base)) = results.first() else {
        return;
    };
    for name in [
        "first sync, floor (s)",
        "first sync, otelsync (s)",
        "one changed, otelsync (ms)",
        "restart, otelsync (ms)",
        "memory, peak in the first sync (MiB)",
    ] {
        let without_unit = name.split(" (").next().unwrap();
        row(
            &format!("**{without_unit} ÷ at {least}**"),
            &|_, samples| Some(times(samples.median(name)? / base.median(name)?)),
        );
    }
}

fn times(ratio: f64) -> String {
    format!("{}×", figure(ratio))
}
