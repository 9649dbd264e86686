//! Where the Git host shows a line of a file.

use url::Url;

use crate::model::component::BUILT_IN_FILE;
use crate::model::status::Status;
use crate::source::address::Address;

#[derive(Clone, Copy)]
enum Site {
    Github,
    Gitlab,
    Gitea,
    Bitbucket,
    /// Bitbucket Data Center
    OwnBitbucket,
}

impl Site {
    fn named(host: &str) -> Option<Self> {
        let has = |word| host.split(['.', '-']).any(|label| label == word);
        match host {
            "bitbucket.org" => Some(Self::Bitbucket),
            "codeberg.org" => Some(Self::Gitea),
            _ if has("github") || host.ends_with(".ghe.com") => Some(Self::Github),
            _ if has("gitlab") => Some(Self::Gitlab),
            _ if has("gitea") || has("forgejo") => Some(Self::Gitea),
            _ if has("bitbucket") => Some(Self::OwnBitbucket),
            _ => None,
        }
    }
}

/// `file` is named from the repository's root, and `line` is zero if it is not known. `None` for a folder, for a file
/// outside the repository, and for a host whose name doesn't tell its kind.
pub fn source_url(status: &Status, file: &str, line: u32) -> Option<String> {
    let commit = status.commit.as_deref()?;
    if file.starts_with(BUILT_IN_FILE)
        || file.split('/').any(|step| matches!(step, "" | "." | ".."))
    {
        return None;
    }
    let repository = Address::parse(&status.repo).ok()?.on_host()?;
    let mut url = Url::parse(&repository.origin).ok()?;
    let site = Site::named(url.host_str()?)?;
    url.set_path(&match site {
        Site::OwnBitbucket => bitbucket_page(&repository.path)?,
        _ => repository.path,
    });
    let (route, anchor) = match site {
        Site::Github => (vec!["blob", commit], "L"),
        Site::Gitlab => (vec!["-", "blob", commit], "L"),
        Site::Gitea => (vec!["src", "commit", commit], "L"),
        Site::Bitbucket => (vec!["src", commit], "lines-"),
        Site::OwnBitbucket => {
            url.query_pairs_mut().append_pair("at", commit);
            (vec!["browse"], "")
        }
    };
    let steps = route.into_iter().chain(file.split('/'));
    url.path_segments_mut().ok()?.extend(steps);
    if line > 0 {
        url.set_fragment(Some(&format!("{anchor}{line}")));
    }
    Some(url.into())
}

/// The repository's page, from the `PREFIX/scm/PROJECT/NAME` or `PROJECT/NAME` that it is cloned by.
fn bitbucket_page(path: &str) -> Option<String> {
    let (rest, name) = path.rsplit_once('/')?;
    let (prefix, project) = rest.rsplit_once('/').unwrap_or(("", rest));
    let prefix = prefix.strip_suffix("scm").unwrap_or_default();
    Some(match project.strip_prefix('~') {
        Some(user) => format!("{prefix}users/{user}/repos/{name}"),
        None => format!("{prefix}projects/{project}/repos/{name}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(repo: &str, file: &str, line: u32) -> String {
        let status = Status {
            repo: repo.to_owned(),
            commit: Some("c0".to_owned()),
            ..Status::default()
        };
        source_url(&status, file, line).unwrap_or_default()
    }

    #[test]
    fn each_host_has_its_own_form() {
        let cases = "
            https://github.com/o/r                    https://github.com/o/r/blob/c0/d/a.yaml#L7
            https://me:secret@github.com/o/r.git      https://github.com/o/r/blob/c0/d/a.yaml#L7
            ssh://git@ssh.github.com:443/o/r          https://github.com/o/r/blob/c0/d/a.yaml#L7
            acme@acme.ghe.com:o/r                     https://acme.ghe.com/o/r/blob/c0/d/a.yaml#L7
            git@gitlab.com:a/b/c                      https://gitlab.com/a/b/c/-/blob/c0/d/a.yaml#L7
            http://gitlab.corp:8080/a%20b/c           http://gitlab.corp:8080/a%20b/c/-/blob/c0/d/a.yaml#L7
            https://codeberg.org/o/r                  https://codeberg.org/o/r/src/commit/c0/d/a.yaml#L7
            ssh://git@forgejo.corp:2222/o/r           https://forgejo.corp/o/r/src/commit/c0/d/a.yaml#L7
            git@bitbucket.org:w/r                     https://bitbucket.org/w/r/src/c0/d/a.yaml#lines-7
            https://bitbucket.corp/x/scm/p/r          https://bitbucket.corp/x/projects/p/repos/r/browse/d/a.yaml?at=c0#7
            ssh://git@bitbucket.corp:7999/~me/r       https://bitbucket.corp/users/me/repos/r/browse/d/a.yaml?at=c0#7";
        for case in cases.trim().lines() {
            let (repo, want) = case.trim().split_once(' ').unwrap();
            assert_eq!(url(repo, "d/a.yaml", 7), want.trim());
        }
    }

    #[test]
    fn a_files_name_stays_in_the_path() {
        assert_eq!(
            url("https://github.com/o/r", "a b#?%.yaml", 0),
            "https://github.com/o/r/blob/c0/a%20b%23%3F%25.yaml"
        );
    }

    #[test]
    fn what_has_no_known_page_has_no_link() {
        for (repo, file) in [
            ("/srv/github/r", "a.yaml"),
            ("https://git.corp/o/r", "a.yaml"),
            ("", "a.yaml"),
            ("https://github.com/o/r", "../a.yaml"),
            ("https://github.com/o/r", "https://elsewhere/a.yaml"),
            ("https://github.com/o/r", ""),
        ] {
            assert_eq!(url(repo, file, 1), "", "{repo} {file}");
        }
    }
}
