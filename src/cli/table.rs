//! The status as text.

use owo_colors::{AnsiColors, OwoColorize};

use super::output::labelled;
use crate::model::health::Health;
use crate::model::pipeline::Pipeline;
use crate::model::status::{Permission, Status, UnitStatus, short};
use crate::problem::{one_line, printable};

pub fn status(status: &Status) -> String {
    let mut units: Vec<_> = status.units.iter().collect();
    units.sort_by_key(|unit| (std::cmp::Reverse(unit.state), &unit.id));
    let mut sections = vec![heading(status)];
    if !units.is_empty() {
        sections.push(unit_table(&units));
    }
    if !status.kept.is_empty() {
        sections.push(kept_table(status));
    }
    let problems = problem_lines(status, &units);
    if !problems.is_empty() {
        sections.push(problems.join("\n") + "\n");
    }
    sections.join("\n")
}

pub fn permissions(permissions: &[Permission]) -> String {
    let mut rows = Vec::new();
    for permission in permissions {
        let mut rule = permission.rule.clone();
        if permission.dangerous {
            rule += " DANGEROUS";
        }
        let mut reason = format!("{} {}", permission.component, permission.why);
        if permission.holder == "allocator" {
            reason += " (for the Target Allocator)";
        }
        rows.push([rule, permission.place.clone(), reason]);
    }
    indented(&columns(&rows))
}

fn heading(status: &Status) -> String {
    let source = format!("{} {}", status.repo, status.path);
    let mut rows = vec![["Source".to_owned(), source]];
    if let Some(commit) = &status.commit {
        let commit = format!("{} {}", short(commit), status.message);
        rows.push(["Commit".to_owned(), commit]);
    }
    if let Some(last) = &status.last_sync {
        let result = format!("{:.0}, {}", last.started, last.summary());
        rows.push(["Last sync".to_owned(), result]);
    }
    if status.paused {
        rows.push(["Paused", "nothing is written until `otelsync resume`"].map(str::to_owned));
    }
    columns(&rows).join("\n") + "\n"
}

fn unit_table(units: &[&UnitStatus]) -> String {
    let mut rows = vec![["STATE", "UNIT", "FILE", "DETAIL"].map(str::to_owned)];
    for unit in units {
        rows.push([
            format!("{:?}", unit.state),
            unit.id.clone(),
            unit.file.clone(),
            unit.detail.clone(),
        ]);
    }
    let lines = columns(&rows);
    let mut text = format!("{}\n", lines[0]);
    for (unit, line) in units.iter().zip(&lines[1..]) {
        let colour = match unit.state {
            Health::Failed => AnsiColors::Red,
            Health::Degraded => AnsiColors::Yellow,
            _ => AnsiColors::Default,
        };
        text += &format!("{}\n{}", line.color(colour), details(unit));
    }
    text
}

fn details(unit: &UnitStatus) -> String {
    let mut lines = Vec::new();
    // Every collector's status has pipelines, but only a detailed one has objects.
    if !unit.objects.is_empty() {
        lines.extend(unit.pipelines.iter().map(pipeline_line));
    }
    let mut objects = Vec::new();
    for object in &unit.objects {
        objects.push([object.object.clone(), object.state.clone()]);
    }
    lines.extend(columns(&objects));
    let mut text = indented(&lines) + &permissions(&unit.permissions);
    if let Some(words) = &unit.last_words {
        for line in words.lines() {
            text += &format!("  | {}\n", printable(line));
        }
    }
    text
}

fn pipeline_line(pipeline: &Pipeline) -> String {
    let mut steps = vec![pipeline.receivers.join(", ")];
    steps.extend_from_slice(&pipeline.processors);
    steps.push(pipeline.exporters.join(", "));
    one_line(&format!("{}: {}", pipeline.name, steps.join(" -> ")))
}

fn kept_table(status: &Status) -> String {
    let mut rows = Vec::new();
    for kept in &status.kept {
        rows.push([kept.object.clone(), kept.reason.clone()]);
    }
    let table = indented(&columns(&rows));
    format!("No longer in Git, and still there:\n{table}")
}

/// The errors, the hold, and then the warnings in the order of `units`.
fn problem_lines(status: &Status, units: &[&UnitStatus]) -> Vec<String> {
    let mut lines: Vec<_> = status.errors().iter().map(labelled).collect();
    if let Some(hold) = &status.hold {
        lines.push(labelled(&hold.problem()));
    }
    let of_units = units.iter().flat_map(|unit| &unit.warnings);
    for problem in status.problems.iter().chain(of_units) {
        if !problem.is_error() {
            lines.push(labelled(problem));
        }
    }
    lines
}

/// A line for each row, with the columns lined up.
fn columns<const N: usize>(rows: &[[String; N]]) -> Vec<String> {
    let mut widths = [0; N];
    for row in rows {
        for (cell, width) in row.iter().zip(&mut widths) {
            *width = one_line(cell).chars().count().max(*width);
        }
    }
    let mut lines = Vec::new();
    for row in rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(widths) {
            line += &format!("{:width$}  ", one_line(cell));
        }
        lines.push(line.trim_end().to_owned());
    }
    lines
}

fn indented(lines: &[String]) -> String {
    lines.iter().map(|line| format!("  {line}\n")).collect()
}
