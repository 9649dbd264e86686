//! From a place in an object that kustomize built, to the line of the base or the patch that wrote it.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::outline::{Document, Object, Outline, Role};
use super::patch_target::{Identity, text};
use crate::definition::Node;
use crate::definition::lines::Lines;
use crate::definition::yaml::{self, Dialect};
use crate::model::snapshot::{File, Snapshot};
use crate::problem::{Position, Problem};

/// Fields by which the items of a list are told apart.
const ITEM_KEYS: [&str; 5] = ["mountPath", "name", "job_name", "key", "topologyKey"];

pub struct Origins<'a> {
    snapshot: &'a Snapshot,
    outline: Outline,
    built: HashMap<&'a str, &'a File>,
    /// Indexes into the outline's objects, by kind and name.
    by_name: HashMap<(String, String), Vec<usize>>,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    /// An index into this list.
    Item(usize, &'a [Node]),
}

/// How far a path leads in one writer.
#[derive(Clone, Copy)]
struct Reach<'a> {
    depth: usize,
    node: &'a Node,
}

impl<'a> Origins<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let outline = snapshot.kustomized.as_deref().map(Outline::of);
        let outline = outline.and_then(Result::ok).unwrap_or_default();
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for (index, Object { identity, .. }) in outline.objects.iter().enumerate() {
            for name in &identity.names {
                let key = (identity.kind.clone(), name.clone());
                by_name.entry(key).or_default().push(index);
            }
        }
        let files = snapshot.files.iter();
        Self {
            snapshot,
            outline,
            built: files.map(|file| (&*file.path, file)).collect(),
            by_name,
        }
    }

    /// The files that people wrote, from which a line may be shown. Those that give a Secret its data are left out.
    pub fn quotable_files(&self) -> Vec<File> {
        let Some(kustomized) = &self.snapshot.kustomized else {
            return self.snapshot.files.clone();
        };
        let objects = self.outline.objects.iter();
        let secrets = objects.filter(|object| object.identity.kind == "Secret");
        let writers = secrets.flat_map(|secret| &secret.writers);
        let hidden: HashSet<_> = writers.map(|writer| &writer.text.shown).collect();
        let inputs = kustomized.inputs.values();
        let inputs = inputs.filter(|input| !hidden.contains(&input.shown));
        let by_path: BTreeMap<_, _> = inputs.map(|it| (&it.shown, &it.bytes)).collect();
        let file = |(path, bytes): (&String, &bytes::Bytes)| File {
            path: path.as_str().into(),
            content: Ok(bytes.clone()),
        };
        by_path.into_iter().map(file).collect()
    }

    /// `found` at files that exist, and the warnings of the build itself.
    pub fn problems(&self, found: impl Iterator<Item = Problem>) -> Vec<Problem> {
        let mut problems: Vec<_> = found.map(|problem| self.locate(problem)).collect();
        let builds = self.snapshot.kustomized.iter();
        problems.extend(builds.flat_map(|build| build.warnings.clone()));
        problems.sort();
        problems
    }

    /// `problem` at a file that exists.
    pub fn locate(&self, problem: Problem) -> Problem {
        let file = problem.file.as_deref();
        match file.and_then(|file| self.place(file, problem.position())) {
            Some((file, at)) => problem.in_file(file).at(at),
            None => problem,
        }
    }

    /// Where a place in a built object was written. If no writer is found, that is the kustomization as a whole.
    pub fn place(&self, file: &str, at: Position) -> Option<(&str, Position)> {
        let root = self.root()?;
        let parsed = parse(self.built.get(file)?);
        let writer = parsed.and_then(|(text, document)| self.writer_of(text, &document, at));
        writer.or(Some((root, Position::default())))
    }

    /// As [`Self::place`], for the keys on several lines of one built object. Empty if kustomize didn't build `file`.
    pub fn lines(&self, file: &str, numbers: impl Iterator<Item = u32>) -> Vec<(&str, u32)> {
        let parsed = self.built.get(file).and_then(|built| parse(built));
        let Some((root, (text, document))) = self.root().zip(parsed) else {
            return Vec::new();
        };
        let lines = Lines::new(text);
        let written = |line| {
            let content = lines.get(line)?;
            let column = (content.len() - content.trim_start().len()) as u32 + 1;
            let (file, at) = self.writer_of(text, &document, Position::new(line, column))?;
            Some((file, at.line))
        };
        numbers
            .map(|line| written(line).unwrap_or((root, 0)))
            .collect()
    }

    /// The kustomization that was built.
    fn root(&self) -> Option<&str> {
        let kustomized = self.snapshot.kustomized.as_ref()?;
        Some(&kustomized.inputs.get(&kustomized.root)?.shown)
    }

    fn writer_of(&self, built: &str, document: &Node, at: Position) -> Option<(&str, Position)> {
        let object = self.object(document)?;
        let (mut path, mut value) = path_to(document, at);
        // An object as a whole is where its first key is.
        if matches!(path[..], [Step::Key("apiVersion")]) {
            (path, value) = (Vec::new(), document);
        }
        let (writer, reach) = best_writer(object, &path, value)?;
        let is_as_written = reach.depth == path.len() && is_same(reach.node, value);
        if !is_as_written && let Some((kustomization, setting)) = setting(object, &path, value) {
            return Some((&kustomization.text.shown, setting.at));
        }
        let mut written_at = reach.node.at;
        if is_as_written && at.line > value.at.line {
            let built_lines = Lines::new(built);
            let inner = within_block(&built_lines, at, value, writer, reach.node);
            written_at = inner.unwrap_or(written_at);
        }
        Some((&writer.text.shown, writer.text.in_file(written_at)))
    }

    fn object(&self, document: &Node) -> Option<&Object> {
        let built = Identity::new(text(document.get("kind")), document.get("metadata"));
        let named = |name: &str| self.by_name.get(&(built.kind.clone(), name.to_owned()));
        let without_hash = || named(built.name().rsplit_once('-')?.0);
        let indexes = named(built.name()).or_else(without_hash)?.iter();
        let likeness = |object: &&Object| {
            let identity = &object.identity;
            (
                identity.name() == built.name(),
                identity.namespace() == built.namespace(),
            )
        };
        indexes
            .map(|index| &self.outline.objects[*index])
            .max_by_key(likeness)
    }
}

/// A built object's text and its one document.
fn parse(built: &File) -> Option<(&str, Node)> {
    let bytes = built.content.as_ref().ok()?;
    let document = yaml::parse(bytes, Dialect::Collector).ok()?.pop()?;
    Some((str::from_utf8(bytes).ok()?, document))
}

/// The path to the last value that starts at or before `at`, and that value.
fn path_to(document: &Node, at: Position) -> (Vec<Step<'_>>, &Node) {
    let mut path = Vec::new();
    let mut node = document;
    loop {
        let items = node.items();
        let indexed = (0..)
            .zip(items)
            .map(|(index, item)| (Step::Item(index, items), item));
        let keyed = node.entries().map(|(key, value)| (Step::Key(key), value));
        let before = indexed.chain(keyed).filter(|(_, child)| child.at <= at);
        let Some((step, child)) = before.max_by_key(|(_, child)| child.at) else {
            return (path, node);
        };
        path.push(step);
        node = child;
    }
}

fn is_same(one: &Node, other: &Node) -> bool {
    one.to_json() == other.to_json()
}

/// A map belongs to who first wrote it, and any other value to who last wrote it as it is now.
fn best_writer<'a>(
    object: &'a Object,
    path: &[Step],
    value: &Node,
) -> Option<(&'a Document, Reach<'a>)> {
    // Every patch repeats these.
    let is_identity = matches!(
        path,
        [Step::Key("kind")] | [Step::Key("metadata"), Step::Key("name" | "namespace")]
    );
    let mut reaches = Vec::new();
    for writer in &object.writers {
        if writer.role == Role::JsonPatch {
            let operations = writer.node.items().iter();
            let found = operations.filter_map(|operation| follow_operation(operation, path));
            reaches.extend(found.map(|reach| (&**writer, reach)));
        } else {
            reaches.push((&**writer, follow(&writer.node, path, 0)));
        }
    }
    let ranked = (0_isize..).zip(reaches).max_by_key(|(order, (_, reach))| {
        let is_leaf = reach.depth == path.len() && !value.is_map() && !is_identity;
        let is_current = is_leaf && is_same(reach.node, value);
        (
            reach.depth,
            is_current,
            if is_leaf { *order } else { -order },
        )
    });
    ranked.map(|(_, found)| found)
}

fn follow<'a>(node: &'a Node, path: &[Step], depth: usize) -> Reach<'a> {
    let child = path.get(depth).and_then(|step| match *step {
        Step::Key(key) => node.entry(key),
        Step::Item(index, built) => item(node.items(), index, built),
    });
    child.map_or(Reach { depth, node }, |child| {
        follow(child, path, depth + 1)
    })
}

fn has_same_key(written: &Node, built: &Node) -> bool {
    let key = ITEM_KEYS.iter().find(|key| built.entry(key).is_some());
    key.is_some_and(|key| is_same(written.get(key), built.get(key)))
}

/// The one of `written` that became the item `index` of `built`. Merging moves items about.
fn item<'a>(written: &'a [Node], index: usize, built: &[Node]) -> Option<&'a Node> {
    let wanted = &built[index];
    let in_place = written.get(index).filter(|_| written.len() == built.len());
    let mut candidates = in_place.into_iter().chain(written);
    let equal = candidates.clone().find(|it| is_same(it, wanted));
    let by_key = || candidates.find(|it| has_same_key(it, wanted));
    equal.or_else(by_key).or(in_place)
}

/// How far `path` leads in the value of an RFC 6902 operation, if that is written on the way.
fn follow_operation<'a>(operation: &'a Node, path: &[Step]) -> Option<Reach<'a>> {
    let value = operation.entry("value")?;
    if text(operation.get("op")) == "test" {
        return None;
    }
    let tokens: Vec<_> = text(operation.get("path")).split('/').skip(1).collect();
    for (token, step) in tokens.iter().zip(path.get(..tokens.len())?) {
        let is_on_the_way = match *step {
            Step::Key(key) => token.replace("~1", "/").replace("~0", "~") == key,
            Step::Item(index, built) if *token == "-" => {
                is_same(value, &built[index]) || has_same_key(value, &built[index])
            }
            Step::Item(index, _) => token.parse() == Ok(index),
        };
        if !is_on_the_way {
            return None;
        }
    }
    Some(follow(value, path, tokens.len()))
}

/// The field of a kustomization, such as an image's `newTag`, that `value` has come from.
fn setting<'a>(
    object: &'a Object,
    path: &[Step],
    value: &Node,
) -> Option<(&'a Document, &'a Node)> {
    let fields: &[&str] = match path {
        [.., Step::Key("image")] => &["images"],
        [.., Step::Key("replicas")] => &["replicas"],
        [.., Step::Key("namespace")] => &["namespace"],
        [Step::Key("metadata"), Step::Key("name")] => &["namePrefix", "nameSuffix"],
        [.., Step::Key("labels"), _] => &["labels", "commonLabels"],
        [.., Step::Key("annotations"), _] => &["commonAnnotations"],
        _ => return None,
    };
    let is_source = |node: &Node| match (node.text(), value.text()) {
        (Some(part), Some(whole)) => !part.is_empty() && whole.contains(part),
        _ => is_same(node, value),
    };
    object
        .kustomizations
        .iter()
        .rev()
        .find_map(|kustomization| {
            let mut found = None;
            for field in fields {
                let setting = kustomization.node.get(field);
                found = found.or(Some(setting).filter(|it| it.text().is_some() && is_source(it)));
                setting.walk(&mut |map| {
                    // `name` only picks what to change.
                    let mut values = map.entries().filter(|(key, _)| *key != "name");
                    found = found.or_else(|| Some(values.find(|(_, it)| is_source(it))?.1));
                });
            }
            Some((&**kustomization, found?))
        })
}

/// Where `at`, a place within the block of text `value`, is in the block `written`. A v1alpha1 config is such a block.
fn within_block(
    built_lines: &Lines,
    at: Position,
    value: &Node,
    writer: &Document,
    written: &Node,
) -> Option<Position> {
    let line = at.line - value.at.line;
    let inner = value.text()?.lines().nth(line as usize - 1)?;
    let indent = built_lines.get(at.line)?.len().checked_sub(inner.len())?;
    let column = at.column.checked_sub(indent.try_into().ok()?)?;
    let lines = Lines::new(&writer.text.content);
    let block = writer.text.within(&lines, written)?;
    writer
        .text
        .is_file()
        .then(|| block.in_file(Position::new(line, column)))
}
