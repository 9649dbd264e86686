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
        login: Option<Login>,
    },
}

#[derive(Clone)]
pub struct Login {
    pub user: String,
    pub password: String,
}

/// None of these quotes the address, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum AddressError {
    #[error("--repo is empty")]
    Empty,
    #[error(
        "--repo is not a valid URL; percent-encode any password in it, or use --git-token-file"
    )]
    Invalid,
    #[error("--repo must be an https, http, ssh, git or file URL, or a path")]
    UnknownScheme,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self, AddressError> {
        if text.contains("://") {
            return Self::parse_url(text);
        }
        let has_host = text
            .split_once(':')
            .is_some_and(|(host, _)| !host.contains('/'));
        if !has_host || Path::new(text).exists() {
            let path = std::path::absolute(text).map_err(|_| AddressError::Empty)?;
            return Ok(Self::Local(path));
        }
        // What is left is scp's form, `USER@HOST:PATH`, which has no place for a password.
        if text
            .split_once('@')
            .is_some_and(|(user, _)| user.contains(':'))
        {
            return Err(AddressError::Invalid);
        }
        Ok(Self::Remote {
            url: text.to_owned(),
            login: None,
        })
    }

    fn parse_url(text: &str) -> Result<Self, AddressError> {
        let mut url = Url::parse(text).map_err(|_| AddressError::Invalid)?;
        let decode = |part: &str| {
            percent_encoding::percent_decode_str(part)
                .decode_utf8_lossy()
                .into_owned()
        };
        let login = Login {
            user: decode(url.username()),
            password: decode(url.password().unwrap_or_default()),
        };
        match url.scheme() {
            "file" => {
                return url
                    .to_file_path()
                    .map(Self::Local)
                    .map_err(|()| AddressError::Invalid);
            }
            // An unescaped `/`, `?` or `#` in a password pushes the rest of it out of the authority.
            _ if url.query().is_some()
                || url.fragment().is_some()
                || url.path().contains('@') && url.port().is_some() =>
            {
                return Err(AddressError::Invalid);
            }
            "http" | "https" => url.set_username("").map_err(|()| AddressError::Invalid)?,
            "ssh" | "git" => {}
            _ => return Err(AddressError::UnknownScheme),
        }
        url.set_password(None).map_err(|()| AddressError::Invalid)?;
        let has_login = url.scheme().starts_with("http")
            && !(login.user.is_empty() && login.password.is_empty());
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
        match self {
            // Links stay unresolved: tools that keep a checkout current swap one.
            Self::Local(path) => {
                let path: PathBuf = path.components().collect();
                path.to_string_lossy().trim_end_matches('/').to_owned()
            }
            Self::Remote { url, .. } => {
                let url = url.trim_end_matches('/');
                url.strip_suffix(".git").unwrap_or(url).to_owned()
            }
        }
    }

    /// The web origin of the host, and the repository's path on it.
    pub fn on_host(&self) -> Option<(String, String)> {
        if matches!(self, Self::Local(_)) {
            return None;
        }
        let identity = self.identity();
        let Some(url) = Url::parse(&identity).ok().filter(Url::has_host) else {
            let (user_and_host, path) = identity.split_once(':')?;
            let host = user_and_host.rsplit('@').next()?;
            return Some((format!("https://{host}"), path.trim_matches('/').to_owned()));
        };
        let origin = if url.scheme().starts_with("http") {
            url.origin().ascii_serialization()
        } else {
            format!("https://{}", url.host_str()?)
        };
        Some((origin, url.path().trim_matches('/').to_owned()))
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
            assert_eq!(url, shown);
            let found = found.as_ref().map(|login| (&*login.user, &*login.password));
            assert_eq!(found, login);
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
                    .to_string()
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
