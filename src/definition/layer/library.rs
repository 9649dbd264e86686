//! All the layers of a commit, and which of them a name means.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;

use super::built_in;
use super::written::{Attachment, Written};
use crate::definition::node::Node;
use crate::definition::silence::Silenced;
use crate::definition::yaml::{self, Dialect};
use crate::model::component::BUILT_IN_FILE;
use crate::object::{Digest, Kind, ObjectId, UnitId};
use crate::problem::Problem;

#[derive(Debug)]
pub struct Layer {
    pub id: UnitId,
    pub file: Arc<str>,
    pub spec: Node,
    pub attachment: Option<Attachment>,
    pub is_broken: bool,
    pub silenced: Silenced,
    /// Stands for all of the above, lines included.
    pub digest: Digest,
}

impl Layer {
    pub fn new(
        id: UnitId,
        file: Arc<str>,
        written: Written,
        is_broken: bool,
        silenced: Silenced,
    ) -> Self {
        let all = format!("{:?}", (&id, &file, &written, is_broken, &silenced));
        Self {
            id,
            file,
            spec: written.spec,
            attachment: written.attachment,
            is_broken,
            silenced,
            digest: Digest::of(all.as_bytes()),
        }
    }

    /// Stands in for one that no file which can be read has.
    pub fn absent(id: &UnitId) -> Self {
        let written = Written {
            spec: Node::default(),
            attachment: None,
        };
        Self::new(
            id.clone(),
            Arc::default(),
            written,
            true,
            Silenced::default(),
        )
    }

    /// The collector that a team's layer is for.
    pub fn attached_to(&self) -> Option<&UnitId> {
        self.attachment.as_ref()?.collector.as_ref()
    }
}

static BUILT_IN: LazyLock<BTreeMap<&str, Arc<Layer>>> = LazyLock::new(|| {
    let read = |(name, text): (&'static str, &str)| {
        let documents =
            yaml::parse(text.as_bytes(), Dialect::Kubernetes).expect("a test reads each");
        let written = Written {
            spec: documents[0].get("spec").clone(),
            attachment: None,
        };
        let id = UnitId::manifest(&ObjectId::new(Kind::LAYER, None, name));
        let file = format!("{BUILT_IN_FILE}{name}").into();
        (
            name,
            Layer::new(id, file, written, false, Silenced::by_comments(text)).into(),
        )
    };
    built_in::ALL.into_iter().map(read).collect()
});

#[derive(Default)]
pub struct Library {
    by_name: BTreeMap<String, Vec<Arc<Layer>>>,
    by_collector: BTreeMap<UnitId, Vec<Arc<Layer>>>,
    /// Files that speak of layers and can't be read.
    unreadable: Vec<(Arc<str>, Bytes)>,
}

impl Library {
    pub fn add(&mut self, layer: &Arc<Layer>) {
        let namesakes = self.by_name.entry(layer.id.name().to_owned()).or_default();
        namesakes.push(layer.clone());
        if let Some(collector) = layer.attached_to() {
            let attached = self.by_collector.entry(collector.clone()).or_default();
            attached.push(layer.clone());
        }
    }

    pub fn add_unreadable(&mut self, file: &Arc<str>, bytes: &Bytes) {
        self.unreadable.push((file.clone(), bytes.clone()));
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Layer>> {
        self.by_name.values().flatten()
    }

    pub fn attached_to(&self, collector: &UnitId) -> &[Arc<Layer>] {
        self.by_collector.get(collector).map_or(&[], Vec::as_slice)
    }

    pub fn is_defined_twice(&self, layer: &Layer) -> bool {
        let namesakes = self.by_name.get(layer.id.name()).into_iter().flatten();
        namesakes.filter(|other| other.id == layer.id).count() > 1
    }

    /// The layer that a definition in `namespace` means by `written`, if that is fit to be taken.
    pub fn find(&self, written: &str, namespace: &str) -> Result<&Arc<Layer>, Problem> {
        if written.contains('@') {
            return BUILT_IN.get(written).ok_or_else(|| self.unknown(written));
        }
        let layer = self.choose(written, namespace)?;
        let cause = if layer.attachment.is_some() {
            let cause = format!("`{written}` is a team's layer, which attaches itself");
            return Err(Problem::error(cause).fix("remove it here"));
        } else if self.is_defined_twice(layer) {
            format!("its layer `{written}` is defined twice")
        } else if layer.is_broken {
            format!("its layer `{written}` has an error in {}", layer.file)
        } else {
            return Ok(layer);
        };
        Err(Problem::error(cause).fix("mend that first"))
    }

    fn choose(&self, written: &str, own_namespace: &str) -> Result<&Arc<Layer>, Problem> {
        let (namespace, name) = written.split_once('/').unwrap_or((own_namespace, written));
        let namesakes = || self.by_name.get(name).into_iter().flatten();
        let placed = |wanted| namesakes().find(move |layer| layer.id.namespace() == wanted);
        if let Some(layer) = placed(Some(namespace)) {
            return Ok(layer);
        }
        // One that is nearer would win, so none from farther away may stand in for it.
        let mentions = |(_, bytes): &&(_, Bytes)| may_define(&String::from_utf8_lossy(bytes), name);
        if let Some((file, _)) = self.unreadable.iter().find(mentions) {
            let cause = format!("its layer `{written}` may be in {file}, which can't be read");
            return Err(Problem::error(cause).fix("mend that first"));
        }
        if written.contains('/') {
            return Err(self.unknown(written));
        }
        if let Some(layer) = placed(None) {
            return Ok(layer);
        }
        let mut elsewhere = namesakes().filter(|layer| layer.attachment.is_none());
        match (elsewhere.next(), elsewhere.next()) {
            (Some(only), None) => Ok(only),
            (Some(one), Some(other)) => {
                let cause = format!(
                    "`{written}` could mean {} or {}",
                    one.id.path(),
                    other.id.path()
                );
                Err(Problem::error(cause).fix("write NAMESPACE/NAME"))
            }
            (None, _) => Err(self.unknown(written)),
        }
    }

    fn unknown(&self, written: &str) -> Problem {
        let problem = Problem::error(format!("there is no layer `{written}`"));
        let is_unversioned = |name: &&&str| name.split('@').next() == Some(written);
        if let Some(versioned) = BUILT_IN.keys().rfind(is_unversioned) {
            return problem.fix(format!("the built-in one is `{versioned}`"));
        }
        let known = self
            .by_name
            .keys()
            .map(String::as_str)
            .chain(BUILT_IN.keys().copied());
        problem.suggest(written, known, "add it, or remove it here")
    }
}

/// Whether a text that doesn't parse may have a layer of this name for definitions to take.
fn may_define(text: &str, name: &str) -> bool {
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && !".-_".contains(it));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let count = |word| words.iter().filter(|it| **it == word).count();
    let are_all_teams = count("attachTo") >= count("apiVersion").max(1);
    !are_all_teams && words.windows(2).any(|pair| pair == ["name", name])
}
