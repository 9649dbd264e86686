//! The forms of `--repo`, with any credentials taken out.

use std::fmt;
use std::path::{Path, PathBuf};

use url::Url;

#[derive(Clone)]
pub enum Address {
    Local(PathBuf),
    Remote {
        /// Holds no password, and no user name unless it is for SSH.
        url: String,
        /// The user name and password that the URL held.
        login: Option<(String, String)>,
    },
}

impl Address {
    /// The error never quotes `text`.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        const INVALID: &str =
            "--repo is not a valid URL; percent-encode any password in it, or use --git-token-file";
        if !text.contains("://") {
            let is_scp = text
                .split_once(':')
                .is_some_and(|(host, _)| !host.contains('/'))
                && !Path::new(text).exists();
            return match is_scp {
                true if text
                    .split_once('@')
                    .is_some_and(|(user, _)| user.contains(':')) =>
                {
                    Err(INVALID)
                }
                true => Ok(Self::Remote {
                    url: text.to_owned(),
                    login: None,
                }),
                false => std::path::absolute(text)
                    .map(Self::Local)
                    .map_err(|_| "--repo is empty"),
            };
        }
        let mut url = Url::parse(text).map_err(|_| INVALID)?;
        let decode = |part: &str| {
            percent_encoding::percent_decode_str(part)
                .decode_utf8_lossy()
                .into_owned()
        };
        let login = (
            decode(url.username()),
            decode(url.password().unwrap_or_default()),
        );
        match url.scheme() {
            "file" => return url.to_file_path().map(Self::Local).map_err(|()| INVALID),
            // An unescaped `/`, `?` or `#` in a password pushes the rest of it out of the authority.
            _ if url.query().is_some()
                || url.fragment().is_some()
                || url.path().contains('@') && url.port().is_some() =>
            {
                return Err(INVALID);
            }
            "http" | "https" => url.set_username("").map_err(|()| INVALID)?,
            "ssh" | "git" => {}
            _ => return Err("--repo must be an https, http, ssh, git or file URL, or a path"),
        }
        url.set_password(None).map_err(|()| INVALID)?;
        let has_login =
            url.scheme().starts_with("http") && !(login.0.is_empty() && login.1.is_empty());
        Ok(Self::Remote {
            url: url.into(),
            login: has_login.then_some(login),
        })
    }

    /// The folder, if it is one and no repository.
    pub fn plain_folder(&self) -> Option<&Path> {
        let Self::Local(path) = self else { return None };
        let is_repository = path.join(".git").exists()
            || (path.join("HEAD").is_file() && path.join("objects").is_dir());
        (path.is_dir() && !is_repository).then_some(path)
    }

    /// One spelling for all the ways to write this address, to tell whether two sources are the same.
    pub fn identity(&self) -> String {
        let spelled = match self {
            // Links stay unresolved: tools that keep a checkout current swap one.
            Self::Local(path) => path.components().collect::<PathBuf>().display().to_string(),
            Self::Remote { url, .. } => url.clone(),
        };
        let trimmed = spelled.trim_end_matches('/');
        if matches!(self, Self::Remote { .. }) {
            trimmed.strip_suffix(".git").unwrap_or(trimmed)
        } else {
            trimmed
        }
        .to_owned()
    }

    /// The web origin of the host, and the repository's path on it.
    pub fn on_host(&self) -> Option<(String, String)> {
        let identity = matches!(self, Self::Remote { .. }).then(|| self.identity())?;
        let (origin, path) = match Url::parse(&identity).ok().filter(Url::has_host) {
            Some(url) if url.scheme().starts_with("http") => {
                (url.origin().ascii_serialization(), url.path().to_owned())
            }
            Some(url) => (
                format!("https://{}", url.host_str()?),
                url.path().to_owned(),
            ),
            None => identity.split_once(':').and_then(|(host, path)| {
                Some((
                    format!("https://{}", host.rsplit('@').next()?),
                    path.to_owned(),
                ))
            })?,
        };
        Some((origin, path.trim_matches('/').to_owned()))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local(path) => path.display().fmt(out),
            Self::Remote { url, .. } => out.write_str(url),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_leave_the_address() {
        for (text, shown, login) in [
            (
                "https://me:hunter%402@host/a/b.git",
                "https://host/a/b.git",
                Some(("me", "hunter@2")),
            ),
            (
                "https://hunter2@host/a/b",
                "https://host/a/b",
                Some(("hunter2", "")),
            ),
            (
                "ssh://git:hunter2@host:22/a/b",
                "ssh://git@host:22/a/b",
                None,
            ),
            ("git@host:a/b.git", "git@host:a/b.git", None),
        ] {
            let Ok(Address::Remote { url, login: found }) = Address::parse(text) else {
                panic!("{text}")
            };
            assert_eq!(
                (
                    &*url,
                    found
                        .as_ref()
                        .map(|(user, password)| (&**user, &**password))
                ),
                (shown, login)
            );
        }
        for garbled in [
            "https://me:hun/ter2@host/a",
            "https://me:123/ter2@host/a",
            "https://me:1#ter2@host/a",
            "me:hunter2@host:a",
        ] {
            assert!(
                !Address::parse(garbled)
                    .err()
                    .expect(garbled)
                    .contains("ter2")
            );
        }
    }

    #[test]
    fn finds_the_host_and_the_repository() {
        for (text, origin, path) in [
            ("https://github.com/a/b.git/", "https://github.com", "a/b"),
            ("git@gitlab.com:a/b/c.git", "https://gitlab.com", "a/b/c"),
            (
                "ssh://git@git.example:2222/a/b",
                "https://git.example",
                "a/b",
            ),
            ("http://127.0.0.1:3000/a/b", "http://127.0.0.1:3000", "a/b"),
        ] {
            assert_eq!(
                Address::parse(text).unwrap().on_host(),
                Some((origin.to_owned(), path.to_owned()))
            );
        }
    }
}
