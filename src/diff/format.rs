//! A summary for a terminal, or for a pull request's comment.

use owo_colors::OwoColorize;

use super::summary::{Item, ObjectDiff, Summary};
use crate::problem::{one_line, shorten};

/// GitHub takes 65,536 characters in a comment.
const COMMENT_BYTES: usize = 60_000;
const ITEMS_IN_COMMENT: usize = 25;
const ITEM_BYTES: usize = 220;

struct Line {
    text: String,
    is_dangerous: bool,
}

/// The lists that have anything in them, each under its heading, the most important first.
fn sections(summary: &Summary) -> Vec<(&'static str, Vec<Line>)> {
    let kept = summary
        .kept
        .iter()
        .map(|kept| format!("{}: {}", kept.object, kept.reason));
    let mut sections = vec![
        ("Problems", plain_lines(&summary.problems)),
        ("The prune would be held", plain_lines(&summary.hold)),
        (
            "Permissions gained",
            item_lines(&summary.permissions_gained),
        ),
        ("Permissions lost", item_lines(&summary.permissions_lost)),
        ("Ports opened", item_lines(&summary.ports_opened)),
        ("Ports closed", item_lines(&summary.ports_closed)),
        ("Restarts", item_lines(&summary.restarts)),
        ("Replaced", item_lines(&summary.replaced)),
        ("Deleted", item_lines(&summary.deleted)),
        ("Kept", plain_lines(kept)),
    ];
    sections.retain(|(_, lines)| !lines.is_empty());
    sections
}

fn plain_lines(texts: impl IntoIterator<Item = impl ToString>) -> Vec<Line> {
    let mut lines = Vec::new();
    for text in texts {
        lines.push(Line {
            text: text.to_string(),
            is_dangerous: false,
        });
    }
    lines
}

/// The dangerous ones come first.
fn item_lines(items: &[Item]) -> Vec<Line> {
    let mut lines = Vec::new();
    for item in items {
        lines.push(Line {
            text: format!("{}: {}", item.unit, item.what),
            is_dangerous: item.dangerous,
        });
    }
    lines.sort_by_key(|line| !line.is_dangerous);
    lines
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
    let action = format!("{:?}", change.action).to_lowercase();
    one_line(&format!("{action} {}", change.object))
}

pub fn terminal(summary: &Summary) -> String {
    let mut text = format!("{}\n", headline(summary).bold());
    for (heading, lines) in sections(summary) {
        text += &format!("\n{}\n", heading.bold());
        for line in lines {
            text += &format!("  {}", one_line(&line.text));
            if line.is_dangerous {
                text += &" DANGEROUS".red().to_string();
            }
            text += "\n";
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

/// All of a user's text goes in code, where it is neither markup nor a mention.
pub fn markdown(summary: &Summary) -> String {
    let mut text = format!("### otelsync\n\n{}\n", headline(summary));
    for (heading, lines) in sections(summary) {
        text += &format!("\n**{heading}**\n\n");
        for line in lines.iter().take(ITEMS_IN_COMMENT) {
            text += &bullet(line);
        }
        if lines.len() > ITEMS_IN_COMMENT {
            text += &format!("- and {} more\n", lines.len() - ITEMS_IN_COMMENT);
        }
    }
    let mut left_out = 0;
    for change in &summary.changes {
        let block = folded_diff(change);
        if text.len() + block.len() <= COMMENT_BYTES {
            text += &block;
        } else {
            left_out += 1;
        }
    }
    if left_out > 0 {
        text += &format!(
            "\n{left_out} more diff(s) don't fit here. Run `otelsync diff` to see them.\n"
        );
    }
    text
}

fn bullet(line: &Line) -> String {
    let code = shorten(&one_line(&line.text), ITEM_BYTES).replace('`', "'");
    let mark = if line.is_dangerous {
        " **dangerous**"
    } else {
        ""
    };
    format!("- ` {code} `{mark}\n")
}

fn folded_diff(change: &ObjectDiff) -> String {
    let title = maud::html! { code { (title(change)) } }.into_string();
    let lines: String = change
        .diff
        .lines()
        .map(|line| one_line(line) + "\n")
        .collect();
    let ticks = backticks_around(&lines);
    format!("\n<details><summary>{title}</summary>\n\n{ticks}diff\n{lines}{ticks}\n\n</details>\n")
}

/// A run of backticks that opens a code block, and that `text` can't close.
fn backticks_around(text: &str) -> String {
    let runs = text.split(|character| character != '`');
    let longest = runs.map(str::len).max().unwrap_or(0);
    "`".repeat((longest + 1).max(3))
}
