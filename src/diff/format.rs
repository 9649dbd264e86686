//! A summary for a terminal, or for a pull request's comment.

use owo_colors::OwoColorize;

use super::Summary;
use super::summary::ObjectDiff;
use crate::problem::{one_line, shorten};

/// GitHub takes 65,536 characters in a comment.
const COMMENT_BYTES: usize = 60_000;
const ITEMS_IN_COMMENT: usize = 25;
const ITEM_BYTES: usize = 220;

/// The lists that have anything in them, the most important first. Each line comes with whether it is alarming.
fn sections(summary: &Summary) -> Vec<(&'static str, Vec<(String, bool)>)> {
    let lines = |items: &[super::summary::Item]| {
        let mut lines: Vec<_> = items
            .iter()
            .map(|item| (format!("{}: {}", item.unit, item.what), item.dangerous))
            .collect();
        lines.sort_by_key(|(_, dangerous)| !dangerous);
        lines
    };
    let mut sections = vec![
        (
            "Problems",
            summary
                .problems
                .iter()
                .map(|problem| (problem.to_string(), false))
                .collect(),
        ),
        (
            "The prune would be held",
            summary
                .hold
                .iter()
                .map(|reason| (reason.clone(), false))
                .collect(),
        ),
        ("Permissions gained", lines(&summary.permissions_gained)),
        ("Permissions lost", lines(&summary.permissions_lost)),
        ("Ports opened", lines(&summary.ports_opened)),
        ("Ports closed", lines(&summary.ports_closed)),
        ("Restarts", lines(&summary.restarts)),
        ("Replaced", lines(&summary.replaced)),
        ("Deleted", lines(&summary.deleted)),
        (
            "Kept",
            summary
                .kept
                .iter()
                .map(|kept| (format!("{}: {}", kept.object, kept.reason), false))
                .collect(),
        ),
    ];
    sections.retain(|(_, lines): &(_, Vec<_>)| !lines.is_empty());
    sections
}

fn headline(summary: &Summary) -> String {
    let count = if summary.changes.is_empty() {
        "no change".to_owned()
    } else {
        format!("{} object(s) change", summary.changes.len())
    };
    format!("From {} to {}: {count}", summary.from, summary.to)
}

fn title(change: &ObjectDiff) -> String {
    one_line(&format!(
        "{} {}",
        format!("{:?}", change.action).to_lowercase(),
        change.object
    ))
}

pub fn terminal(summary: &Summary) -> String {
    let mut text = format!("{}\n", headline(summary).bold());
    for (heading, lines) in sections(summary) {
        text += &format!("\n{}\n", heading.bold());
        for (line, dangerous) in lines {
            text += &format!(
                "  {}{}\n",
                one_line(&line),
                if dangerous {
                    " DANGEROUS".red().to_string()
                } else {
                    String::new()
                }
            );
        }
    }
    for change in &summary.changes {
        text += &format!("\n{}\n", title(change).bold());
        for line in change.diff.lines().map(one_line) {
            text += &match line.chars().next() {
                Some('+') => format!("{}\n", line.green()),
                Some('-') => format!("{}\n", line.red()),
                Some('@') => format!("{}\n", line.cyan()),
                _ => format!("{line}\n"),
            };
        }
    }
    text
}

/// A run of backticks that `text` can't close.
fn fence(text: &str, least: usize) -> String {
    "`".repeat(
        text.split(|character| character != '`')
            .map(|run| run.len() + 1)
            .max()
            .unwrap_or(0)
            .max(least),
    )
}

/// All of a user's text goes in code, where it is neither markup nor a mention.
pub fn markdown(summary: &Summary) -> String {
    let mut text = format!("### otelsync\n\n{}\n", headline(summary));
    for (heading, lines) in sections(summary) {
        text += &format!("\n**{heading}**\n\n");
        for (line, dangerous) in lines.iter().take(ITEMS_IN_COMMENT) {
            let line = shorten(&one_line(line), ITEM_BYTES).replace('`', "'");
            text += &format!(
                "- ` {line} `{}\n",
                if *dangerous { " **dangerous**" } else { "" }
            );
        }
        if lines.len() > ITEMS_IN_COMMENT {
            text += &format!("- and {} more\n", lines.len() - ITEMS_IN_COMMENT);
        }
    }
    let mut left_out = 0;
    for change in &summary.changes {
        let lines: String = change
            .diff
            .lines()
            .map(|line| one_line(line) + "\n")
            .collect();
        let (fence, title) = (
            fence(&lines, 3),
            maud::html! { code { (title(change)) } }.into_string(),
        );
        let block = format!(
            "\n<details><summary>{title}</summary>\n\n{fence}diff\n{lines}{fence}\n\n</details>\n"
        );
        if text.len() + block.len() <= COMMENT_BYTES {
            text += &block
        } else {
            left_out += 1
        }
    }
    if left_out > 0 {
        text += &format!(
            "\n{left_out} more diff(s) don't fit here. Run `otelsync diff` to see them.\n"
        );
    }
    text
}
