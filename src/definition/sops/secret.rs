//! Puts the plain texts into a Secret.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use memchr::memmem;

use super::keys::AgeKeys;
use super::opening::{self, METADATA, PlainTexts};
use super::value::{self, is_encrypted};
use crate::definition::node::{Data, Node};
use crate::definition::yaml::{self, Dialect};
use crate::model::snapshot::Kustomized;
use crate::problem::Problem;

const SECTIONS: [&str; 2] = ["data", "stringData"];
const ONLY_DATA: &str =
    "encrypt only a Secret's data, with `--encrypted-regex '^(data|stringData)$'`";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Seal {
    /// It was never encrypted, or is decrypted.
    #[default]
    Open,
    /// There is no key, so the encrypted texts stand in for its values.
    Closed,
}

/// Decrypts the documents of one file.
pub struct Opener<'a> {
    keys: Option<&'a AgeKeys>,
    file: &'a [u8],
    /// kustomize changes what the MAC covers, so it is checked in the files that it was given.
    built_from: Option<&'a Kustomized>,
    known: HashMap<String, Result<String, Problem>>,
}

/// Such a document doesn't even say what it is.
pub fn is_encrypted_whole(document: &Node) -> Option<Problem> {
    let header = [
        &["apiVersion"][..],
        &["kind"],
        &["metadata", "name"],
        &["metadata", "namespace"],
    ];
    let hidden = header
        .map(|path| document.dig(path))
        .into_iter()
        .find(|it| it.text().is_some_and(is_encrypted))?;
    Some(
        Problem::error("this is encrypted, and must be read without a key")
            .fix(ONLY_DATA)
            .at(hidden.at),
    )
}

/// SOPS puts its own part on a `List`, and each item needs to know of it.
pub fn hand_down(list: &mut Node) {
    let mac = list.dig(&[METADATA, "mac"]).clone();
    let items = list.get_mut("items").map(|it| &mut it.data);
    let (Some(Data::List(items)), Some(_)) = (items, mac.text()) else {
        return;
    };
    for slot in items
        .iter_mut()
        .filter_map(|item| item.slot(METADATA)?.slot("mac"))
    {
        *slot = mac.clone();
    }
}

fn has_encrypted_value(secret: &Node) -> bool {
    let mut values = SECTIONS
        .iter()
        .flat_map(|section| secret.get(section).entries());
    values.any(|(_, node)| node.text().is_some_and(is_encrypted))
}

fn has_metadata(document: &Node) -> bool {
    document.dig(&[METADATA, "mac"]).text().is_some()
}

impl<'a> Opener<'a> {
    pub fn new(
        keys: Option<&'a AgeKeys>,
        file: &'a [u8],
        built_from: Option<&'a Kustomized>,
    ) -> Self {
        Self {
            keys,
            file,
            built_from,
            known: HashMap::new(),
        }
    }

    /// Takes SOPS' own part out of `document`.
    pub fn open(
        &mut self,
        document: &mut Node,
        is_secret: bool,
        problems: &mut Vec<Problem>,
    ) -> Result<Seal, Problem> {
        let is_from_sops = has_metadata(document) || (is_secret && has_encrypted_value(document));
        if !is_from_sops {
            problems.extend(is_secret.then(|| left_encrypted(document)).flatten());
            return Ok(Seal::Open);
        }
        let metadata = document.take(METADATA);
        let at = metadata.as_ref().unwrap_or(document).at;
        let mut misplaced = None;
        for (_, node) in document
            .entries()
            .filter(|(key, _)| !is_secret || !SECTIONS.contains(key))
        {
            node.walk(&mut |node| {
                misplaced = misplaced.or(node.text().filter(|it| is_encrypted(it)).map(|_| node.at))
            });
        }
        if let Some(at) = misplaced {
            return Err(
                Problem::error("this is encrypted, and is not the data of a Secret")
                    .fix(ONLY_DATA)
                    .at(at),
            );
        }
        // Even if every encrypted value has been written over.
        if let Some((mac, keys)) = metadata
            .as_ref()
            .and_then(|it| it.get("mac").text())
            .zip(self.keys)
        {
            self.plain_text(mac, keys)
                .map_err(|problem| problem.at(at))?;
        }
        for section in SECTIONS {
            let Some(Data::Map(entries)) = document.get_mut(section).map(|it| &mut it.data) else {
                continue;
            };
            for (_, node) in entries.iter_mut() {
                let Some(text) = node.text().filter(|text| is_encrypted(text)) else {
                    continue;
                };
                node.data = Data::Text(match self.keys {
                    Some(keys) => self
                        .plain_text(text, keys)
                        .map_err(|problem| problem.at(at))?,
                    None if section == "data" => BASE64_STANDARD.encode(text),
                    None => text.to_owned(),
                });
            }
        }
        Ok(if is_secret && self.keys.is_none() {
            Seal::Closed
        } else {
            Seal::Open
        })
    }

    fn plain_text(&mut self, encrypted: &str, keys: &AgeKeys) -> Result<String, Problem> {
        if !self.known.contains_key(encrypted) {
            let inputs = self
                .built_from
                .into_iter()
                .flat_map(|built| built.inputs.values());
            let mut holders = inputs
                .map(|input| &*input.bytes)
                .filter(|bytes| memmem::find(bytes, encrypted.as_bytes()).is_some());
            let written = holders.next().unwrap_or(self.file);
            self.learn(
                &yaml::parse(written, Dialect::Collector).unwrap_or_default(),
                keys,
            );
        }
        let unknown = || {
            Err(
                Problem::error("a value is encrypted, but not in a file that SOPS wrote")
                    .fix("encrypt the file anew"),
            )
        };
        self.known.get(encrypted).cloned().unwrap_or_else(unknown)
    }

    fn learn(&mut self, documents: &[Node], keys: &AgeKeys) {
        let documents: Vec<_> = documents.iter().filter(|it| has_metadata(it)).collect();
        let mac = |document: &Node| document.dig(&[METADATA, "mac"]).text().map(str::to_owned);
        // Files that were encrypted one by one may have been joined.
        for together in documents.chunk_by(|one, next| mac(one) == mac(next)) {
            let opened = opening::open(together, keys);
            for document in together {
                document.walk(&mut |node| {
                    let Some(text) = node.text().filter(|text| is_encrypted(text)) else {
                        return;
                    };
                    let plain = |all: &PlainTexts| all.get(text).cloned().unwrap_or_default();
                    let outcome = opened.as_ref().map(plain).map_err(Problem::clone);
                    // A value that was copied to a second document must not open that one too.
                    if outcome.is_err() || !self.known.contains_key(text) {
                        self.known.insert(text.to_owned(), outcome);
                    }
                });
            }
        }
    }
}

/// As when a `secretGenerator` reads an encrypted file, or the part `sops` was cut off.
fn left_encrypted(secret: &Node) -> Option<Problem> {
    let holds_encrypted = |section: &str, node: &Node| {
        let text = node.text().unwrap_or_default();
        match section {
            "data" => BASE64_STANDARD
                .decode(text.replace('\n', ""))
                .is_ok_and(|it| memmem::find(&it, value::OPENING.as_bytes()).is_some()),
            _ => text.contains(value::OPENING),
        }
    };
    let mut values = SECTIONS.into_iter().flat_map(|section| {
        secret
            .get(section)
            .entries()
            .map(move |(_, node)| (section, node))
    });
    let (_, node) = values.find(|(section, node)| holds_encrypted(section, node))?;
    let problem =
        Problem::warning("this value is applied as SOPS encrypted it").named("still-encrypted");
    Some(
        problem
            .fix("encrypt a Secret's own manifest, and keep its part `sops`")
            .at(node.at),
    )
}
