//! The status as text.

use owo_colors::{AnsiColors, OwoColorize};

use super::output::labelled;
use crate::model::health::Health;
use crate::model::state::Hold;
use crate::model::status::{Permission, Status, UnitStatus, short};
use crate::problem::{one_line, printable};

/// Rows with their columns lined up.
pub fn columns(rows: &[Vec<String>]) -> Vec<String> {
    let rows: Vec<Vec<_>> = rows
        .iter()
        .map(|row| row.iter().map(|cell| one_line(cell)).collect())
        .collect();
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| cell.chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        row.iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell:width$}  "))
            .collect::<String>()
            .trim_end()
            .to_owned()
    };
    rows.iter().map(line).collect()
}

pub fn permissions(permissions: &[Permission]) -> String {
    let row = |permission: &Permission| {
        let holder = if permission.holder == "allocator" {
            " (for the Target Allocator)"
        } else {
            ""
        };
        let mark = if permission.dangerous {
            " DANGEROUS"
        } else {
            ""
        };
        vec![
            format!("{}{mark}", permission.rule),
            permission.place.clone(),
            format!("{} {}{holder}", permission.component, permission.why),
        ]
    };
    columns(&permissions.iter().map(row).collect::<Vec<_>>())
        .iter()
        .map(|line| format!("  {line}\n"))
        .collect()
}

fn details(unit: &UnitStatus) -> String {
    let mut text = String::new();
    for pipeline in unit.pipelines.iter().filter(|_| !unit.objects.is_empty()) {
        let steps = [pipeline.receivers.join(", ")]
            .into_iter()
            .chain(pipeline.processors.clone())
            .chain([pipeline.exporters.join(", ")]);
        text += &format!(
            "  {}\n",
            one_line(&format!(
                "{}: {}",
                pipeline.name,
                steps.collect::<Vec<_>>().join(" -> ")
            ))
        );
    }
    let objects: Vec<_> = unit
        .objects
        .iter()
        .map(|object| vec![object.object.clone(), object.state.clone()])
        .collect();
    text.extend(columns(&objects).iter().map(|line| format!("  {line}\n")));
    text += &permissions(&unit.permissions);
    text.extend(
        unit.last_words
            .iter()
            .flat_map(|words| words.lines())
            .map(|line| format!("  | {}\n", printable(line))),
    );
    text
}

pub fn status(status: &Status) -> String {
    let mut head = vec![vec![
        "Source".to_owned(),
        format!("{} {}", status.repo, status.path),
    ]];
    head.extend(status.commit.iter().map(|commit| {
        vec![
            "Commit".to_owned(),
            format!("{} {}", short(commit), status.message),
        ]
    }));
    head.extend(status.last_sync.iter().map(|last| {
        vec![
            "Last sync".to_owned(),
            format!("{:.0}, {}", last.started, last.summary()),
        ]
    }));
    head.extend(status.paused.then(|| {
        vec![
            "Paused".to_owned(),
            "nothing is written until `otelsync resume`".to_owned(),
        ]
    }));
    let mut text = columns(&head).join("\n") + "\n";

    let mut units: Vec<_> = status.units.iter().collect();
    units.sort_by_key(|unit| (std::cmp::Reverse(unit.state), &unit.id));
    let mut rows = vec![
        ["STATE", "UNIT", "FILE", "DETAIL"]
            .map(str::to_owned)
            .to_vec(),
    ];
    rows.extend(units.iter().map(|unit| {
        vec![
            format!("{:?}", unit.state),
            unit.id.clone(),
            unit.file.clone(),
            unit.detail.clone(),
        ]
    }));
    let lines = columns(&rows);
    text += &if units.is_empty() {
        String::new()
    } else {
        format!("\n{}\n", lines[0])
    };
    for (unit, line) in units.iter().zip(&lines[1..]) {
        let colour = match unit.state {
            Health::Failed => AnsiColors::Red,
            Health::Degraded => AnsiColors::Yellow,
            _ => AnsiColors::Default,
        };
        text += &format!("{}\n{}", line.color(colour), details(unit));
    }
    if !status.kept.is_empty() {
        let kept: Vec<_> = status
            .kept
            .iter()
            .map(|kept| vec![format!("  {}", kept.object), kept.reason.clone()])
            .collect();
        text += &format!(
            "\nNo longer in Git, and still there:\n{}\n",
            columns(&kept).join("\n")
        );
    }
    let warnings = status
        .problems
        .iter()
        .chain(units.iter().flat_map(|unit| &unit.warnings))
        .filter(|problem| !problem.is_error());
    let problems: Vec<_> = status
        .errors()
        .iter()
        .chain(&status.hold.as_ref().map(Hold::problem))
        .chain(warnings)
        .map(labelled)
        .collect();
    if problems.is_empty() {
        text
    } else {
        format!("{text}\n{}\n", problems.join("\n"))
    }
}
