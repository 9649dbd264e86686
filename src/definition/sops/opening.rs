//! Decrypts the documents that SOPS wrote together, and checks that they are as it left them.

use std::collections::HashMap;

use sha2::{Digest, Sha256, Sha512};

use super::keys::AgeKeys;
use super::value::{self, DataKey};
use crate::definition::node::{Data, Node};
use crate::problem::Problem;

pub const METADATA: &str = "sops";
/// Each costs a key exchange for each of our keys.
const MAX_RECIPIENTS: usize = 64;

/// Each encrypted value as it is written, and its plain text.
pub type PlainTexts = HashMap<String, String>;

struct Walk<'a> {
    key: DataKey,
    /// Of all values in their order, or of only the encrypted ones.
    hash: Sha512,
    hashes_all: bool,
    path: Vec<&'a str>,
    found: PlainTexts,
}

/// All of `documents` have the same `sops`.
pub fn open(documents: &[&Node], keys: &AgeKeys) -> Result<PlainTexts, Problem> {
    let metadata = documents[0].get(METADATA);
    let mut walk = Walk {
        key: data_key(metadata, keys)?,
        hash: Sha512::new(),
        hashes_all: metadata.get("mac_only_encrypted").to_json() != true,
        path: Vec::new(),
        found: PlainTexts::new(),
    };
    if !walk.hashes_all {
        walk.hash.update(Sha256::digest(b"sops"));
    }
    let entries = documents.iter().flat_map(|document| document.entries());
    let is_readable = entries
        .filter(|(key, _)| *key != METADATA)
        .all(|(key, node)| walk.entry(key, node));
    let field = |name| metadata.get(name).text().unwrap_or_default();
    let recorded = value::decrypt(field("mac"), &walk.key, field("lastmodified"));
    if is_readable && recorded == Some(hex::encode_upper(walk.hash.finalize())) {
        return Ok(walk.found);
    }
    let problem = Problem::error("the file has changed since SOPS encrypted it");
    Err(problem.fix("restore it, and make the change with `sops edit`"))
}

fn data_key(metadata: &Node, keys: &AgeKeys) -> Result<DataKey, Problem> {
    let recipients = metadata.get("age").items();
    if recipients.is_empty() {
        let problem = Problem::error(
            "the file is not encrypted for an age key, or needs several keys at once",
        );
        return Err(problem.fix("encrypt it with `sops encrypt --age RECIPIENT`"));
    }
    let mut sealed = recipients
        .iter()
        .take(MAX_RECIPIENTS)
        .filter_map(|it| it.get("enc").text());
    sealed
        .find_map(|armored| keys.open(armored))
        .ok_or_else(|| {
            let problem = Problem::error("none of the keys in --sops-age-key-file opens this file");
            problem.fix("add one of them to .sops.yaml, and run `sops updatekeys`")
        })
}

impl<'a> Walk<'a> {
    /// False if a value can't be decrypted.
    fn entry(&mut self, key: &'a str, node: &'a Node) -> bool {
        self.path.push(key);
        let is_readable = self.value(node);
        self.path.pop();
        is_readable
    }

    fn value(&mut self, node: &'a Node) -> bool {
        let plain = match &node.data {
            Data::Map(_) => return node.entries().all(|(key, node)| self.entry(key, node)),
            Data::List(items) => {
                // A comment among a list's items is written as one of them, and the MAC leaves it out.
                let mut values = items
                    .iter()
                    .filter(|it| !it.text().is_some_and(value::is_comment));
                return values.all(|item| self.value(item));
            }
            Data::Text(text) if value::is_encrypted(text) => {
                return self.encrypted(text);
            }
            Data::Text(text) => text.clone(),
            Data::Null => String::new(),
            Data::Bool(flag) => if *flag { "True" } else { "False" }.to_owned(),
            // Go writes 1.0 as 1, and never an exponent.
            Data::Number(number) if number.is_f64() => {
                number.as_f64().unwrap_or_default().to_string()
            }
            Data::Number(number) => number.to_string(),
        };
        if self.hashes_all {
            self.hash.update(plain);
        }
        true
    }

    fn encrypted(&mut self, text: &str) -> bool {
        let Some(mut plain) = value::decrypt(text, &self.key, &format!("{}:", self.path.join(":")))
        else {
            return false;
        };
        self.hash.update(&plain);
        if text.ends_with(",type:bool]") {
            plain.make_ascii_lowercase();
        }
        self.found.insert(text.to_owned(), plain);
        true
    }
}
