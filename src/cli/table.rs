//! The status as text.

use jiff::Timestamp;
use owo_colors::{AnsiColors, OwoColorize};

use super::output::labelled;
use crate::model::flow::{Flow, FlowVerdict};
use crate::model::health::Health;
use crate::model::injection::{Gap, InjectionStatus};
use crate::model::pipeline::Pipeline;
use crate::model::status::{Permission, Status, UnitStatus, short};
use crate::overview::notices::{self, Kind};
use crate::overview::time::ago;
use crate::overview::{order, wording};
use crate::problem::{one_line, printable};

pub fn status(status: &Status) -> String {
    let now = Timestamp::now();
    let units = order::worst_first(&status.units);
    let mut sections = vec![heading(status, now)];
    let notices = notice_lines(status, now);
    if !notices.is_empty() {
        sections.push(notices.join("\n") + "\n");
    }
    if !units.is_empty() {
        sections.push(unit_table(&units, notices::is_current(status), now));
    }
    if !status.kept.is_empty() {
        sections.push(kept_table(status));
    }
    sections.extend(status.injection.as_ref().map(injection));
    let problems = problem_lines(status, &units);
    if !problems.is_empty() {
        sections.push(problems.join("\n") + "\n");
    }
    sections.join("\n")
}

fn injection(pods: &InjectionStatus) -> String {
    let mut lines = Vec::from_iter(pods.problem.iter().map(labelled));
    for gap in &pods.gaps {
        let Gap {
            state,
            namespace,
            workload,
            asks,
            reason,
            ..
        } = gap;
        lines.push(one_line(&format!(
            "{state:?}: {asks} in {namespace} {workload}: {reason}"
        )));
        lines.push(format!("  pods: {}", one_line(&gap.pod_names())));
        lines.push(format!("  fix: {}", one_line(&gap.remedy())));
    }
    if pods.more_gaps > 0 {
        lines.push(format!("and {} more, which --detail lists", pods.more_gaps));
    }
    format!("{}\n{}", wording::injection(pods), indented(&lines))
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
        } else if permission.holder == "application" {
            reason += " (not granted: the application's ServiceAccount must have it)";
        }
        rows.push([rule, permission.place.clone(), reason]);
    }
    indented(&columns(&rows))
}

fn heading(status: &Status, now: Timestamp) -> String {
    let source = format!("{} {}", status.repo, status.path);
    let mut rows = vec![["Source".to_owned(), source]];
    if let Some(at) = status.source.read_at {
        rows.push(["Read".to_owned(), ago(at, now)]);
    }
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

/// The heading tells of a pause, and the lines on problems give each cause, and the hold.
fn notice_lines(status: &Status, now: Timestamp) -> Vec<String> {
    let mut lines = Vec::new();
    for notice in notices::of(status, now) {
        if !matches!(notice.kind, Kind::Paused | Kind::Hold) {
            let text = format!("{}. {} {}", notice.title, notice.text, notice.names());
            lines.push(one_line(text.trim_end()));
        }
    }
    lines
}

fn unit_table(units: &[&UnitStatus], is_current: bool, now: Timestamp) -> String {
    // `sync` reads no flow.
    let mut flows = units.iter().flat_map(|unit| &unit.flow);
    let has_flow = flows.any(|flow| flow.read_at.is_some());
    let flow_title = if has_flow { "FLOW" } else { "" };
    let mut rows = vec![["STATE", "UNIT", "FILE", flow_title, "DETAIL"].map(str::to_owned)];
    for unit in units {
        let flow = unit.flow.as_ref().filter(|_| has_flow);
        rows.push([
            wording::state(unit.state, is_current),
            unit.id.clone(),
            unit.file.clone(),
            flow.map(flow_cell).unwrap_or_default(),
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
        text += &format!("{}\n{}", line.color(colour), details(unit, now));
    }
    text
}

fn flow_cell(flow: &Flow) -> String {
    match flow.verdict {
        FlowVerdict::Unknown | FlowVerdict::Idle => format!("{:?}", flow.verdict),
        verdict => format!("{verdict:?}: {}", wording::rates(flow.rates)),
    }
}

/// Trouble is always explained, and the rest only with the unit's detail.
fn flow_lines(unit: &UnitStatus, flow: &Flow, now: Timestamp) -> Vec<String> {
    let mut lines = Vec::new();
    if !flow.verdict.is_trouble() && unit.objects.is_empty() {
        return lines;
    }
    if !unit.detail.contains(&flow.cause) {
        lines.push(format!("flow: {}", flow.cause));
    }
    let last_error = flow.last_error.iter();
    lines.extend(last_error.map(|error| format!("last error: {error}")));
    lines.extend(flow.fix.iter().map(|fix| format!("fix: {fix}")));
    if flow.verdict != FlowVerdict::Unknown {
        lines.push(format!("rates are {}", wording::origin(flow, now)));
    }
    lines.iter().map(|line| one_line(line)).collect()
}

fn details(unit: &UnitStatus, now: Timestamp) -> String {
    let flow = unit.flow.as_ref();
    let mut lines = flow.map_or_else(Vec::new, |flow| flow_lines(unit, flow, now));
    lines.extend(unit.teams.iter().map(|team| one_line(&wording::team(team))));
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

/// A line for each row, with the columns lined up. An empty column takes no room.
pub fn columns<const N: usize>(rows: &[[String; N]]) -> Vec<String> {
    let mut widths = [0; N];
    for row in rows {
        for (cell, width) in row.iter().zip(&mut widths) {
            *width = one_line(cell).chars().count().max(*width);
        }
    }
    let mut lines = Vec::new();
    for row in rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(widths).filter(|(_, width)| *width > 0) {
            line += &format!("{:width$}  ", one_line(cell));
        }
        lines.push(line.trim_end().to_owned());
    }
    lines
}

pub fn indented(lines: &[String]) -> String {
    lines.iter().map(|line| format!("  {line}\n")).collect()
}
