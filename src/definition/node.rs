//! A parsed document in which every value knows where it was written.

use serde_json::{Number, Value};

use crate::problem::Position;

#[derive(Clone, Debug, Default)]
pub struct Node {
    /// For a map's entry this is the key's position, as that is what a reader looks for.
    pub at: Position,
    pub data: Data,
}

#[derive(Clone, Debug, Default)]
pub enum Data {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    Text(String),
    List(Vec<Node>),
    Map(Entries),
}

/// A map of more entries than this is searched by halves.
const FEW_ENTRIES: usize = 16;

/// A map's entries, in the order of the file.
#[derive(Clone, Debug, Default)]
pub struct Entries {
    list: Box<[(String, Node)]>,
    /// Indexes into `list`, in the order of their keys. Empty for few entries.
    by_key: Box<[u32]>,
}

impl From<Vec<(String, Node)>> for Entries {
    fn from(list: Vec<(String, Node)>) -> Self {
        let mut by_key = Vec::new();
        if list.len() > FEW_ENTRIES {
            by_key.extend(0..list.len() as u32);
            by_key.sort_by_key(|index| &list[*index as usize].0);
        }
        Self {
            list: list.into(),
            by_key: by_key.into(),
        }
    }
}

impl Entries {
    fn position(&self, key: &str) -> Option<usize> {
        if self.by_key.is_empty() {
            return self.list.iter().position(|(name, _)| name == key);
        }
        let key_at = |index: &u32| self.list[*index as usize].0.as_str();
        let rank = self.by_key.partition_point(|index| key_at(index) < key);
        let index = self.by_key.get(rank).filter(|index| key_at(index) == key)?;
        Some(*index as usize)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&str, &mut Node)> {
        self.list.iter_mut().map(|(key, node)| (key.as_str(), node))
    }

    pub fn retain(&mut self, keep: impl FnMut(&(String, Node)) -> bool) {
        self.edit(|list| list.retain(keep));
    }

    fn edit<T>(&mut self, change: impl FnOnce(&mut Vec<(String, Node)>) -> T) -> T {
        let mut list = std::mem::take(&mut self.list).into_vec();
        let result = change(&mut list);
        *self = list.into();
        result
    }
}

static ABSENT: Node = Node {
    at: Position::new(0, 0),
    data: Data::Null,
};

impl Node {
    pub fn of_text(text: &str, at: Position) -> Self {
        Self {
            at,
            data: Data::Text(text.to_owned()),
        }
    }

    /// It has no positions.
    pub fn of_json(value: &Value) -> Self {
        let data = match value {
            Value::Null => Data::Null,
            Value::Bool(flag) => Data::Bool(*flag),
            Value::Number(number) => Data::Number(number.clone()),
            Value::String(text) => Data::Text(text.clone()),
            Value::Array(items) => Data::List(items.iter().map(Self::of_json).collect()),
            Value::Object(entries) => {
                let entries = entries
                    .iter()
                    .map(|(key, value)| (key.clone(), Self::of_json(value)));
                Data::Map(Vec::from_iter(entries).into())
            }
        };
        Self {
            at: Position::default(),
            data,
        }
    }

    /// The entry `key`, even if its value is null.
    pub fn entry(&self, key: &str) -> Option<&Node> {
        let Data::Map(entries) = &self.data else {
            return None;
        };
        Some(&entries.list[entries.position(key)?].1)
    }

    /// The entry `key`, or a null.
    pub fn get(&self, key: &str) -> &Node {
        self.entry(key).unwrap_or(&ABSENT)
    }

    pub fn dig(&self, path: &[&str]) -> &Node {
        path.iter().fold(self, |node, key| node.get(key))
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        let Data::Map(entries) = &mut self.data else {
            return None;
        };
        let index = entries.position(key)?;
        Some(&mut entries.list[index].1)
    }

    pub fn take(&mut self, key: &str) -> Option<Node> {
        let Data::Map(entries) = &mut self.data else {
            return None;
        };
        let index = entries.position(key)?;
        Some(entries.edit(|list| list.remove(index)).1)
    }

    /// The entry `key`, which is made if need be. A null turns into a map; any other scalar has no entries.
    pub fn slot(&mut self, key: &str) -> Option<&mut Node> {
        if self.is_null() {
            self.data = Data::Map(Entries::default());
        }
        if self.entry(key).is_none()
            && let Data::Map(entries) = &mut self.data
        {
            let null = Node {
                at: self.at,
                data: Data::Null,
            };
            entries.edit(|list| list.push((key.to_owned(), null)));
        }
        self.get_mut(key)
    }

    /// As [`Self::slot`], for each key of `path` in turn.
    pub fn slot_at(&mut self, path: &[&str]) -> Option<&mut Node> {
        path.iter().try_fold(self, |node, key| node.slot(key))
    }

    /// The position of the deepest part of `path` that exists. List items are named by their index.
    pub fn locate<S: AsRef<str>>(&self, path: &[S]) -> Position {
        let Some((step, rest)) = path.split_first() else {
            return self.at;
        };
        let item = || self.items().get(step.as_ref().parse::<usize>().ok()?);
        self.entry(step.as_ref())
            .or_else(item)
            .map_or(self.at, |child| child.locate(rest))
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Node)> {
        let entries: &[_] = if let Data::Map(entries) = &self.data {
            &entries.list
        } else {
            &[]
        };
        entries.iter().map(|(key, node)| (key.as_str(), node))
    }

    pub fn items(&self) -> &[Node] {
        if let Data::List(items) = &self.data {
            items
        } else {
            &[]
        }
    }

    pub fn text(&self) -> Option<&str> {
        if let Data::Text(text) = &self.data {
            Some(text)
        } else {
            None
        }
    }

    /// The words of a text that lists them with commas or white space between them.
    pub fn words(&self) -> Option<Vec<&str>> {
        let pieces = self
            .text()?
            .split(|it: char| it == ',' || it.is_whitespace());
        Some(pieces.filter(|word| !word.is_empty()).collect())
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null)
    }

    pub fn is_map(&self) -> bool {
        matches!(self.data, Data::Map(_))
    }

    /// Whether a setting that takes one value or a list of them holds any.
    pub fn is_text_or_has_items(&self) -> bool {
        self.text().is_some() || !self.items().is_empty()
    }

    /// Whether this node or any below it passes `test`.
    pub fn any(&self, test: impl Fn(&Node) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |node| found |= test(node));
        found
    }

    /// Calls `visit` on this node and all below it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Node)) {
        visit(self);
        for item in self.items() {
            item.walk(visit);
        }
        for (_, node) in self.entries() {
            node.walk(visit);
        }
    }

    pub fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Node)) {
        visit(self);
        match &mut self.data {
            Data::List(items) => {
                for item in items {
                    item.walk_mut(visit);
                }
            }
            Data::Map(entries) => {
                for (_, node) in entries.iter_mut() {
                    node.walk_mut(visit);
                }
            }
            _ => {}
        }
    }

    pub fn to_json(&self) -> Value {
        self.convert(true)
    }

    /// To Kubernetes, a field with nothing after it is a field not set.
    pub fn to_json_without_nulls(&self) -> Value {
        self.convert(false)
    }

    fn convert(&self, keep_nulls: bool) -> Value {
        match &self.data {
            Data::Null => Value::Null,
            Data::Bool(flag) => Value::Bool(*flag),
            Data::Number(number) => Value::Number(number.clone()),
            Data::Text(text) => Value::String(text.clone()),
            Data::List(items) => items.iter().map(|item| item.convert(keep_nulls)).collect(),
            Data::Map(entries) => entries
                .list
                .iter()
                .filter(|(_, node)| keep_nulls || !node.is_null())
                .map(|(key, node)| (key.clone(), node.convert(keep_nulls)))
                .collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_map_of_any_size_finds_its_keys_and_keeps_their_order() {
        for count in [3, FEW_ENTRIES + 1, 200] {
            let keys: Vec<_> = (0..count)
                .rev()
                .map(|number| format!("k{number}"))
                .collect();
            let mut map = Node::default();
            for key in &keys {
                *map.slot(key).unwrap() = Node::of_text(key, Position::default());
            }
            assert_eq!(map.take(&keys[0]).unwrap().text(), Some(&*keys[0]));
            assert!(map.entries().map(|(key, _)| key).eq(&keys[1..]));
            assert!(keys[1..].iter().all(|key| map.get(key).text() == Some(key)));
            assert!(map.entry(&keys[0]).is_none() && map.entry("z").is_none());
        }
    }
}
