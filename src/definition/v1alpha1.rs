//! Rewrites a v1alpha1 `spec` as v1beta1, keeping every value's position.

use super::node::{Data, Node};
use super::yaml::{self, Dialect};
use crate::problem::{Position, Problem};

pub fn convert(spec: &mut Node, source: &[u8]) -> Result<(), Problem> {
    if let Some(config) = spec.get_mut("config") {
        parse_config(config, source)?;
    }
    relocate(spec, "updateStrategy", &["daemonSetUpdateStrategy"]);
    relocate(spec, "minReplicas", &["autoscaler", "minReplicas"]);
    relocate(spec, "maxReplicas", &["autoscaler", "maxReplicas"]);
    if let Some(allocator) = spec.get_mut("targetAllocator")
        && let Some(monitors) = allocator.get_mut("prometheusCR")
    {
        for selector in ["podMonitorSelector", "serviceMonitorSelector"] {
            relocate(monitors, selector, &[selector, "matchLabels"]);
            // In v1alpha1 no selector meant every monitor; in v1beta1 it means none.
            if let Some(selector) = monitors.slot(selector) {
                selector.slot("matchLabels");
            }
        }
    }
    Ok(())
}

/// Moves the entry `from` to the path `to`, unless something is there already.
fn relocate(parent: &mut Node, from: &str, to: &[&str]) {
    let Some(moved) = parent.take(from) else {
        return;
    };
    let slot = to.iter().try_fold(parent, |node, key| node.slot(key));
    if let Some(slot) = slot
        && slot.is_null()
    {
        *slot = moved;
    }
}

fn parse_config(config: &mut Node, source: &[u8]) -> Result<(), Problem> {
    let Some(text) = config.text() else {
        return Ok(());
    };
    let key = config.at;
    let indent = block_indent(source, key, text);
    let in_file = |inner: Position| match indent {
        Some(indent) if inner.line > 0 => Position {
            line: key.line + inner.line,
            column: indent + inner.column,
        },
        _ => key,
    };
    let documents = yaml::parse(text.as_bytes(), Dialect::Collector).map_err(|problem| {
        let inner = Position {
            line: problem.line,
            column: problem.column,
        };
        problem.at(in_file(inner))
    })?;
    if documents.len() > 1 {
        return Err(Problem::error("`spec.config` holds several YAML documents")
            .fix("merge them into one")
            .at(key));
    }
    let mut parsed = documents.into_iter().next().unwrap_or_default();
    parsed.walk_mut(&mut |node| node.at = in_file(node.at));
    *config = Node {
        at: key,
        data: if parsed.is_null() {
            Data::Map(Vec::new())
        } else {
            parsed.data
        },
    };
    Ok(())
}

/// How far the config's lines are indented in the file, if they stand there line for line below their key.
fn block_indent(source: &[u8], key: Position, text: &str) -> Option<u32> {
    let (index, inner) = text
        .lines()
        .enumerate()
        .find(|(_, line)| !line.trim().is_empty())?;
    let file = str::from_utf8(source).ok()?;
    let outer = file.lines().nth(key.line as usize + index)?;
    let indent = outer.strip_suffix(inner)?;
    u32::try_from(indent.len()).ok()
}
