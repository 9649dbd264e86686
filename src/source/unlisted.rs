//! Finds the overlays and definitions on the disk that no listed cluster reads.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use super::folder::read_one_file;
use super::kustomize::{self, NAMES};
use super::selection::MANIFEST_ENDINGS;
use crate::clusters::{ClusterList, LIST_FILE};
use crate::definition::header::COLLECTOR_KIND;
use crate::definition::yaml::{self, Dialect};
use crate::definition::{Node, Silenced};
use crate::problem::{Position, Problem};

const FIRST_LINE: Position = Position::new(1, 1);

struct Kustomization {
    file: PathBuf,
    is_component: bool,
    /// The real paths of what it includes.
    includes: Vec<PathBuf>,
}

/// `read` names the files that the clusters were read from. It is absent if one of them couldn't be read.
pub fn warnings(root: &Path, list: &ClusterList, read: Option<&HashSet<String>>) -> Vec<Problem> {
    let files = files_in(root);
    let kustomizations = kustomizations(&files);
    let real_in_root = |path: &String| real(&root.join(path));
    let listed = list.clusters.iter().map(|cluster| &cluster.path);
    let listed: HashSet<_> = listed.map(real_in_root).collect();
    let exempt: HashSet<_> = list.unlisted.iter().map(real_in_root).collect();
    let is_exempt = |path: &Path| path.ancestors().any(|above| exempt.contains(above));
    let included: HashSet<_> = kustomizations
        .values()
        .flat_map(|it| &it.includes)
        .collect();

    let mut warnings = Vec::new();
    let mut unused_folders = HashSet::new();
    for (folder, kustomization) in &kustomizations {
        if listed.contains(folder) || included.contains(folder) {
            continue;
        }
        mark_with_includes(folder, &kustomizations, &mut unused_folders);
        if !kustomization.is_component && !is_exempt(folder) {
            warnings.extend(unlisted("overlay", &kustomization.file));
        }
    }
    let Some(read) = read else {
        return warnings;
    };
    let read: HashSet<_> = read.iter().map(|path| real(path.as_ref())).collect();
    let read_kustomizations = kustomizations
        .iter()
        .filter(|(_, it)| read.contains(&real(&it.file)));
    for (folder, _) in read_kustomizations {
        unused_folders.remove(folder.as_path());
    }
    for file in &files {
        let path = real(file);
        let mut above = path.ancestors();
        let owner = above.find(|folder| kustomizations.contains_key(*folder));
        // One warning for an overlay covers its files.
        let is_covered = owner.is_some_and(|folder| unused_folders.contains(folder));
        if !read.contains(&path) && !is_covered && !is_exempt(&path) && holds_collector(file) {
            warnings.extend(unlisted("file", file));
        }
    }
    warnings
}

fn unlisted(what: &str, file: &Path) -> Option<Problem> {
    let problem = Problem::warning(format!(
        "no cluster reads this {what}, so it is not checked"
    ));
    let fix = format!("list its cluster in {LIST_FILE}, or name it there under `unlisted`");
    let problem = problem.named("unlisted").fix(fix);
    let file = read_one_file(file);
    let bytes = file.content.unwrap_or_default();
    let silenced = Silenced::by_comments(&String::from_utf8_lossy(&bytes));
    (!silenced.covers(&problem)).then(|| problem.in_file(&file.path).at(FIRST_LINE))
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Heeds .gitignore, but not .otelsyncignore, which is where overlays are hidden from a daemon at the root.
fn files_in(root: &Path) -> Vec<PathBuf> {
    let walk = WalkBuilder::new(root)
        .ignore(false)
        .git_global(false)
        .build();
    let files = walk.flatten().map(ignore::DirEntry::into_path);
    files.filter(|path| path.is_file()).collect()
}

fn documents(file: &Path) -> Vec<Node> {
    let bytes = read_one_file(file).content;
    let parsed = bytes.and_then(|bytes| yaml::parse(&bytes, Dialect::Kubernetes));
    parsed.unwrap_or_default()
}

/// Told by its text, as a broken file matters most.
fn holds_collector(file: &Path) -> bool {
    let ending = file.extension().unwrap_or_default();
    if !MANIFEST_ENDINGS.iter().any(|known| ending == *known) {
        return false;
    }
    let bytes = read_one_file(file).content.unwrap_or_default();
    let names_the_kind = |line: &str| {
        let field = line.trim_start_matches('\u{feff}');
        let is_top_level = field.starts_with("kind:") || field.contains("\"kind\":");
        is_top_level && field.contains(COLLECTOR_KIND)
    };
    let text = String::from_utf8_lossy(&bytes);
    text.contains("apiVersion") && text.lines().any(names_the_kind)
}

/// By their real folders.
fn kustomizations(files: &[PathBuf]) -> HashMap<PathBuf, Kustomization> {
    let mut found = HashMap::new();
    for file in files {
        let is_kustomization = NAMES.iter().any(|name| file.ends_with(name));
        let Some(folder) = file.parent().filter(|_| is_kustomization) else {
            continue;
        };
        let document = documents(file).pop().unwrap_or_default();
        let entries = kustomize::REFERENCES.iter();
        let entries = entries.flat_map(|field| document.get(field).items());
        let paths = entries.filter_map(Node::text);
        let kustomization = Kustomization {
            file: file.clone(),
            is_component: document.get("kind").text() == Some("Component"),
            includes: paths.map(|path| real(&folder.join(path))).collect(),
        };
        found.insert(real(folder), kustomization);
    }
    found
}

fn mark_with_includes<'a>(
    folder: &'a Path,
    kustomizations: &'a HashMap<PathBuf, Kustomization>,
    marked: &mut HashSet<&'a Path>,
) {
    let mut pending = vec![folder];
    while let Some(folder) = pending.pop() {
        if let Some(kustomization) = kustomizations.get(folder)
            && marked.insert(folder)
        {
            pending.extend(kustomization.includes.iter().map(PathBuf::as_path));
        }
    }
}
