//! `${env:NAME}` in a config, resolved as far as the definition tells.

use std::collections::BTreeMap;

use crate::definition::Definition;
use crate::definition::node::{Data, Node};

/// Variables that Kubernetes, the image or the rendered pod always set.
const ALWAYS_SET: [&str; 8] = [
    "POD_NAME",
    "GOMEMLIMIT",
    "GOMAXPROCS",
    "HOME",
    "HOSTNAME",
    "PATH",
    "KUBERNETES_SERVICE_HOST",
    "KUBERNETES_SERVICE_PORT",
];
pub const NODE_NAME: &str = "K8S_NODE_NAME";

#[derive(Debug, Default)]
pub struct Env {
    /// `None` for a variable that is set, but whose value only the running pod knows.
    values: BTreeMap<String, Option<String>>,
    /// With `envFrom`, any name may be set.
    open_ended: bool,
}

/// One `${…}` that reads a variable.
#[derive(Debug, PartialEq)]
pub struct Reference<'a> {
    pub span: std::ops::Range<usize>,
    pub name: &'a str,
    pub default: Option<&'a str>,
}

/// The references in `text`. `$$` escapes, and other schemes such as `${file:…}` are left out.
pub fn references(text: &str) -> Vec<Reference<'_>> {
    let mut found = Vec::new();
    let mut from = 0;
    while let Some(start) = text[from..].find('$').map(|offset| from + offset) {
        let rest = &text[start + 1..];
        from = start + if rest.starts_with('$') { 2 } else { 1 };
        let Some(braced) = rest.strip_prefix('{') else {
            continue;
        };
        let Some(end) = braced.find(['}', '{']) else {
            break;
        };
        let inside = &braced[..end];
        let (name, default) = match inside.strip_prefix("env:") {
            Some(named) => match named.split_once(":-") {
                Some((name, default)) => (name, Some(default)),
                None => (named, None),
            },
            None => (inside, None),
        };
        if is_variable_name(name) && braced[end..].starts_with('}') {
            from = start + end + 3;
            found.push(Reference {
                span: start..from,
                name,
                default,
            });
        }
    }
    found
}

fn is_variable_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    name.starts_with(|first: char| !first.is_ascii_digit()) && name.bytes().all(is_allowed)
}

impl Env {
    pub fn of(definition: &Definition, has_node_name: bool) -> Self {
        let mut values = BTreeMap::from(ALWAYS_SET.map(|name| (name.to_owned(), None)));
        if has_node_name {
            values.insert(NODE_NAME.to_owned(), None);
        }
        for variable in &definition.spec.env {
            let value = match &variable.value_from {
                Some(source) => match &source.field_ref {
                    Some(field) if field.field_path == "metadata.namespace" => {
                        Some(definition.namespace.clone())
                    }
                    _ => None,
                },
                None => literal(variable.value.as_deref().unwrap_or_default(), &values),
            };
            values.insert(variable.name.clone(), value);
        }
        Self {
            values,
            open_ended: !definition.spec.env_from.is_empty(),
        }
    }

    pub fn may_set(&self, name: &str) -> bool {
        self.open_ended || self.values.contains_key(name)
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.values.get(name)?.as_deref()
    }

    /// `text` with every known variable filled in. The others stay as they are written.
    pub fn expand(&self, text: &str) -> String {
        let mut expanded = String::new();
        let mut from = 0;
        for reference in references(text) {
            let value = if self.may_set(reference.name) {
                self.value(reference.name)
            } else {
                reference.default
            };
            if let Some(value) = value {
                expanded += &text[from..reference.span.start];
                expanded += value;
                from = reference.span.end;
            }
        }
        expanded + &text[from..]
    }

    /// A scalar as text, expanded. `None` for anything else.
    pub fn scalar(&self, node: &Node) -> Option<String> {
        match &node.data {
            Data::Text(text) => Some(self.expand(text)),
            Data::Bool(flag) => Some(flag.to_string()),
            Data::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }
}

/// Kubernetes fills `$(NAME)` from earlier variables. Only a value that is just that is followed.
fn literal(value: &str, earlier: &BTreeMap<String, Option<String>>) -> Option<String> {
    if !value.contains("$(") {
        return Some(value.to_owned());
    }
    let name = value.strip_prefix("$(")?.strip_suffix(')')?;
    earlier.get(name)?.clone()
}

/// Whether expanded text still holds something that only the running collector knows.
pub fn is_open(expanded: &str) -> bool {
    expanded.contains("${") || expanded.contains('`')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn env() -> Env {
        Env {
            values: [("PORT".into(), Some("4319".into())), ("IP".into(), None)].into(),
            open_ended: false,
        }
    }

    #[test]
    fn fills_what_it_knows_and_keeps_the_rest() {
        for (text, want) in [
            ("${env:IP}:${env:PORT}", "${env:IP}:4319"),
            ("${PORT}", "4319"),
            (
                "${env:UNSET:-80} ${env:IP:-x} ${env:PORT:-80}",
                "80 ${env:IP:-x} 4319",
            ),
            ("$${env:PORT} $$${env:PORT}", "$${env:PORT} $$4319"),
            (
                "${file:/x} ${1} ${env:} ${env:PORT",
                "${file:/x} ${1} ${env:} ${env:PORT",
            ),
            ("${file:${env:PORT}}", "${file:4319}"),
        ] {
            assert_eq!(env().expand(text), want, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]
        #[test]
        fn references_are_whole_and_in_order(text in r"(\$|\{|\}|\$\{env:|:-|PORT|é|:){0,14}") {
            let mut from = 0;
            for reference in references(&text) {
                let written = &text[reference.span.clone()];
                prop_assert!(from <= reference.span.start, "{}", written);
                prop_assert!(written.starts_with("${") && written.ends_with('}'), "{}", written);
                from = reference.span.end;
            }
            prop_assert_eq!(Env { open_ended: true, ..Env::default() }.expand(&text), text);
        }
    }
}
