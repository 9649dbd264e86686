//! What a commit and a folder have in common, so that both are read by the same rules.

use bytes::Bytes;

use super::MAX_FILE_BYTES;
use crate::problem::Problem;

const MAX_LINKS: usize = 40;

pub enum Shape {
    File,
    Folder,
    Link(String),
    Submodule,
}

/// An error from one of these methods means that the tree as a whole can't be trusted.
pub trait Tree {
    type Node: Clone;

    fn root(&self) -> Self::Node;
    fn shape(&self, node: &Self::Node) -> Result<Shape, Problem>;
    fn children(&self, folder: &Self::Node) -> Result<Vec<(String, Self::Node)>, Problem>;
    fn child(&self, folder: &Self::Node, name: &str) -> Result<Option<Self::Node>, Problem>;
    /// The inner error concerns this file alone.
    fn read(&self, file: &Self::Node) -> Result<Result<Bytes, Problem>, Problem>;
}

pub fn too_large() -> Problem {
    Problem::error(format!(
        "the file is larger than {} MiB",
        MAX_FILE_BYTES >> 20
    ))
    .fix("split it, or name it in .otelsyncignore")
}

pub fn submodule() -> Problem {
    Problem::error("this is a submodule, whose files are not fetched")
        .fix("copy them into the repository, or name it in .otelsyncignore")
}

/// Where a path leads once its links are followed.
pub enum Found<N> {
    File(String, N),
    Folder(String, N),
    Nothing,
    Refused(Problem),
}

pub fn resolve<T: Tree>(tree: &T, path: &str) -> Result<Found<T::Node>, Problem> {
    let leaves = || {
        Problem::error("this path or link leads out of the repository")
            .fix("point it at something inside")
    };
    let steps = |path: &str| {
        path.rsplit('/')
            .filter(|step| !matches!(*step, "" | "."))
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let (mut pending, mut trail, mut links) = (steps(path), Vec::<(String, T::Node)>::new(), 0);
    let here = |trail: &[(String, T::Node)]| {
        trail
            .last()
            .map_or_else(|| tree.root(), |(_, node)| node.clone())
    };
    let mut is_file = false;
    while let Some(step) = pending.pop() {
        if is_file {
            return Ok(Found::Nothing);
        } else if step == ".." {
            if trail.pop().is_none() {
                return Ok(Found::Refused(leaves()));
            }
            continue;
        }
        let Some(node) = tree.child(&here(&trail), &step)? else {
            return Ok(Found::Nothing);
        };
        match tree.shape(&node)? {
            Shape::Submodule => return Ok(Found::Refused(submodule())),
            Shape::Link(target) if target.starts_with('/') => return Ok(Found::Refused(leaves())),
            Shape::Link(_) if links == MAX_LINKS => {
                return Ok(Found::Refused(
                    Problem::error("this link leads round in a circle").fix("remove it"),
                ));
            }
            Shape::Link(target) => {
                links += 1;
                pending.extend(steps(&target));
            }
            shape => {
                is_file = matches!(shape, Shape::File);
                trail.push((step, node));
            }
        }
    }
    let real = trail
        .iter()
        .map(|(name, _)| name.as_str())
        .collect::<Vec<_>>()
        .join("/");
    Ok(if is_file {
        Found::File(real, here(&trail))
    } else {
        Found::Folder(real, here(&trail))
    })
}
