//! SSH signatures, and the lines of OpenSSH's `allowed_signers`.

use globset::Glob;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use ssh_key::{HashAlg, PublicKey, SshSig};

use super::refusal::{Flaw, Refusal};
use crate::problem::Problem;

/// Keeps a signature that was made for something else, such as a file, from passing for a commit's.
const NAMESPACE: &str = "git";
pub const HOW_TO_LIST: &str =
    "write `EMAIL ssh-ed25519 AAAA…`, or the output of `gpg --armor --export`";

#[derive(Debug)]
pub struct Signer {
    key: PublicKey,
    is_for_commits: bool,
    valid_after: Timestamp,
    valid_before: Timestamp,
}

impl Signer {
    /// Takes `PRINCIPALS [OPTIONS] KEY`, or the bare line of a `.pub` file. As in Git, the principals only name the key.
    pub fn parse(line: &str) -> Result<Self, Problem> {
        let fields = split_unquoted(line, char::is_whitespace);
        let key_at = |index: usize| {
            let key = PublicKey::from_openssh(&fields.get(index..index + 2)?.join(" "));
            Some((index, key.ok()?))
        };
        let Some((index, key)) = (0..=2).find_map(key_at) else {
            return Err(Problem::error("this line holds no SSH public key").fix(HOW_TO_LIST));
        };
        let options = match index {
            2 => fields[1],
            // The principals were left out, and the options must not be taken for them.
            1 if fields[0].contains('=') || fields[0] == "cert-authority" => fields[0],
            _ => "",
        };
        let mut signer = Self {
            key,
            is_for_commits: true,
            valid_after: Timestamp::MIN,
            valid_before: Timestamp::MAX,
        };
        for option in split_unquoted(options, |it| it == ',') {
            signer.restrict(option)?;
        }
        Ok(signer)
    }

    fn restrict(&mut self, option: &str) -> Result<(), Problem> {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        let value = value.trim_matches('"');
        match &*name.to_lowercase() {
            "namespaces" => self.is_for_commits = admits_commits(value),
            "valid-after" => self.valid_after = time(value)?,
            "valid-before" => self.valid_before = time(value)?,
            "cert-authority" => {
                let problem = Problem::error("SSH certificates are not supported");
                return Err(problem.fix("list each signer's own key"));
            }
            _ => {
                let problem = Problem::error("this line has an unknown option");
                return Err(problem.fix("use `namespaces`, `valid-after` or `valid-before`"));
            }
        }
        Ok(())
    }

    fn flaw(&self, now: Timestamp) -> Option<Flaw> {
        if !self.is_for_commits {
            Some(Flaw::NotForCommits)
        } else if now < self.valid_after {
            Some(Flaw::NotYetValid)
        } else if now > self.valid_before {
            Some(Flaw::Expired)
        } else {
            None
        }
    }
}

fn split_unquoted(text: &str, is_separator: fn(char) -> bool) -> Vec<&str> {
    let mut is_quoted = false;
    let parts = text.split(|character| {
        is_quoted ^= character == '"';
        !is_quoted && is_separator(character)
    });
    parts.filter(|part| !part.is_empty()).collect()
}

/// `patterns` are as in ssh_config(5): one must match, and none that starts with `!`.
fn admits_commits(patterns: &str) -> bool {
    let matches =
        |pattern: &str| Glob::new(pattern).is_ok_and(|it| it.compile_matcher().is_match(NAMESPACE));
    let mut negated = patterns.split(',').filter_map(|it| it.strip_prefix('!'));
    patterns.split(',').any(matches) && !negated.any(matches)
}

/// `YYYYMMDD[HHMM[SS]]`, in the system's zone unless a `Z` follows.
fn time(text: &str) -> Result<Timestamp, Problem> {
    let (digits, zone) = match text.strip_suffix(['Z', 'z']) {
        Some(digits) => (digits, TimeZone::UTC),
        None => (text, TimeZone::system()),
    };
    let civil = DateTime::strptime("%Y%m%d%H%M%S", format!("{digits:0<14}")).ok();
    let civil = civil.filter(|_| [8, 12, 14].contains(&digits.len()));
    let time = civil.and_then(|civil| zone.to_timestamp(civil).ok());
    time.ok_or_else(|| {
        Problem::error("this line has a time that can't be read").fix("write it as 20270131Z")
    })
}

pub fn verify(
    signers: &[Signer],
    signature: &[u8],
    signed: &[u8],
    now: Timestamp,
) -> Result<(), Refusal> {
    let signature = SshSig::from_pem(signature.trim_ascii()).map_err(|_| Refusal::Unreadable)?;
    let key = signature.public_key();
    let refusal = |flaw| Refusal::SignedBy {
        key: format!("the SSH key {}", key.fingerprint(HashAlg::Sha256)),
        flaw,
    };
    // A key may be on several lines, and one that admits it is enough.
    let listed = signers.iter().filter(|it| it.key.key_data() == key);
    let best = listed.min_by_key(|signer| signer.flaw(now).is_some());
    let signer = best.ok_or_else(|| refusal(Flaw::Unlisted))?;
    let verified = signer.key.verify(NAMESPACE, signed, &signature);
    verified.map_err(|_| refusal(Flaw::Mismatch))?;
    signer.flaw(now).map(refusal).map_or(Ok(()), Err)
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub const KEY: &str =
        "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA24uspuvzeYGL/3e+VWkt3OaYqTfy4QYgSsHPfOWCqn";

    #[test]
    fn options_restrict_a_key_as_they_do_in_openssh() {
        let now = "2027-06-01T12:00:00Z".parse().unwrap();
        for (start, want) in [
            ("", None),
            ("a@example.com,*@example.org", None),
            ("\"A Team\" namespaces=\"file,git\"", None),
            ("a NAMESPACES=\"g*\"", None),
            ("a namespaces=\"file\"", Some(Flaw::NotForCommits)),
            ("namespaces=\"file\"", Some(Flaw::NotForCommits)),
            ("a namespaces=\"*,!git\"", Some(Flaw::NotForCommits)),
            (
                "a valid-after=\"20270601Z\",valid-before=\"202706011201Z\"",
                None,
            ),
            ("a valid-after=\"20270601120001Z\"", Some(Flaw::NotYetValid)),
            ("a valid-before=\"20270101\"", Some(Flaw::Expired)),
        ] {
            let signer = Signer::parse(&format!("{start} {KEY} a \"comment")).unwrap();
            assert_eq!(signer.flaw(now), want, "{start}");
        }
    }

    #[test]
    fn an_option_that_is_not_understood_is_never_passed_over() {
        for start in [
            "a cert-authority",
            "cert-authority",
            "a valid-until=\"20270101\"",
            "a valid-before=\"2027\"",
            "a valid-before=\"20271301\"",
            "a namespaces=\"git\" valid-before=\"20270101\"",
        ] {
            assert!(Signer::parse(&format!("{start} {KEY}")).is_err(), "{start}");
        }
    }
}
