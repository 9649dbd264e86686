//! The file of allowed keys: lines for SSH, and armoured blocks for OpenPGP, in any order.

use std::path::Path;

use pgp::composed::SignedPublicKey;

use super::{openpgp_keys, ssh};
use crate::problem::{Position, Problem};
use crate::secret;

/// As much as a Secret can hold.
const MAX_BYTES: u64 = 1 << 20;
const BLOCK_START: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----";
const BLOCK_END: &str = "-----END PGP PUBLIC KEY BLOCK-----";

#[derive(Debug, Default)]
pub struct AllowedSigners {
    pub(super) ssh: Vec<ssh::Signer>,
    pub(super) openpgp: Vec<SignedPublicKey>,
}

impl AllowedSigners {
    pub fn read(file: &Path) -> Result<Self, Problem> {
        let name = file.display().to_string();
        if file.metadata().is_ok_and(|it| it.len() > MAX_BYTES) {
            let problem = Problem::error(format!("{name} is larger than 1 MiB"));
            return Err(problem.fix("export OpenPGP keys with `--export-options export-minimal`"));
        }
        let bytes = std::fs::read(file).map_err(|error| secret::unreadable(file, &error))?;
        let text = String::from_utf8_lossy(&bytes);
        Self::parse(&text).map_err(|problem| problem.in_file(&name))
    }

    /// A line that can't be read fails the file, as it may have been meant to restrict a key.
    fn parse(text: &str) -> Result<Self, Problem> {
        if text.contains('\0') {
            let problem = Problem::error("the file is not text in UTF-8");
            return Err(problem.fix("export OpenPGP keys with `--armor`, and save it as UTF-8"));
        }
        let mut signers = Self::default();
        let text = text.trim_start_matches('\u{feff}');
        let mut lines = (1..).zip(text.lines().map(str::trim));
        while let Some((number, line)) = lines.next() {
            let here = |problem: Problem| problem.at(Position::new(number, 1));
            if line == BLOCK_START {
                let rest = lines.by_ref().map(|(_, line)| line);
                let block = take_block(rest).map_err(here)?;
                for key in openpgp_keys::parse(&block).map_err(here)? {
                    openpgp_keys::merge(&mut signers.openpgp, key);
                }
            } else if line.contains("PRIVATE KEY") && line.starts_with("-----") {
                let problem = Problem::error("this is a private key");
                return Err(here(problem.fix("put the public key in its place")));
            } else if !line.is_empty() && !line.starts_with('#') {
                signers.ssh.push(ssh::Signer::parse(line).map_err(here)?);
            }
        }
        if signers.ssh.is_empty() && signers.openpgp.is_empty() {
            return Err(Problem::error("the file holds no key").fix(ssh::HOW_TO_LIST));
        }
        Ok(signers)
    }
}

/// The block whose first line has just been read.
fn take_block<'a>(lines: impl Iterator<Item = &'a str>) -> Result<String, Problem> {
    let mut block = vec![BLOCK_START];
    for line in lines {
        block.push(line);
        if line == BLOCK_END {
            return Ok(block.join("\n"));
        }
        // What follows on that line would be lost, and may be a revocation.
        if line.contains("-----") {
            let problem = Problem::error("this OpenPGP block runs into what follows it");
            return Err(problem.fix("give each `-----` marker a line of its own"));
        }
    }
    Err(Problem::error("this OpenPGP block has no end").fix(openpgp_keys::HOW_TO_EXPORT))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::git::signatures::ssh::tests::KEY;

    #[test]
    fn a_file_as_editors_save_it_reads_as_a_clean_one() {
        for text in [
            format!("a@example.com {KEY}"),
            format!("\u{feff}a@example.com {KEY}\r\n"),
            format!("# The team\r\n\r\n  a@example.com\t{KEY} laptop \r\n"),
        ] {
            assert_eq!(AllowedSigners::parse(&text).unwrap().ssh.len(), 1, "{text}");
        }
    }

    #[test]
    fn a_mistake_is_told_with_its_line_and_without_its_text() {
        for (text, line, cause) in [
            ("# nobody".to_owned(), 0, "holds no key"),
            ("s\0s\0h\0".to_owned(), 0, "UTF-8"),
            (
                format!("{BLOCK_START}\n{BLOCK_END}{BLOCK_START}\n{BLOCK_END}"),
                1,
                "runs into",
            ),
            (format!("{KEY}\n\nhunter2"), 3, "no SSH public key"),
            (format!("\n{BLOCK_START}\n\nhunter2"), 2, "has no end"),
            (
                format!("{BLOCK_START}\n\nhunter2\n{BLOCK_END}"),
                1,
                "can't be read",
            ),
            (
                "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2".to_owned(),
                1,
                "private key",
            ),
        ] {
            let problem = AllowedSigners::parse(&text).unwrap_err();
            assert_eq!(problem.line, line, "{problem}");
            assert!(problem.cause.contains(cause), "{problem}");
            assert!(!problem.to_string().contains("hunter2"), "{problem}");
        }
    }
}
