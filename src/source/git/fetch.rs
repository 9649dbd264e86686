//! Brings one commit from a remote into the cache.

use std::time::Instant;

use git2::{
    AutotagOption, Cred, CredentialType, Direction, ErrorClass, ErrorCode, FetchOptions, Oid,
};
use git2::{ProxyOptions, Remote, RemoteCallbacks, RemoteRedirect, Repository};

use super::cache::Cache;
use super::failure::{Failure, unreachable};
use super::options;
use super::reference::{candidates, find_commit, is_commit_id, no_such_ref};
use super::settings::Settings;
use super::socket;
use crate::problem::Problem;
use crate::secret;
use crate::source::address::Login;

const MAX_PACK_BYTES: usize = 512 << 20;

pub struct Fetch<'a> {
    url: &'a str,
    login: Option<Login>,
    settings: &'a Settings,
    deadline: Instant,
}

impl<'a> Fetch<'a> {
    /// Reads the credentials anew, so that rotating them needs no restart.
    pub fn new(
        url: &'a str,
        in_url: Option<&Login>,
        settings: &'a Settings,
        deadline: Instant,
    ) -> Result<Self, Problem> {
        if let Some(file) = &settings.ca_file {
            options::trust(file)?;
        }
        let login = match &settings.token_file {
            Some(file) => Some(Login {
                user: in_url
                    .map_or(&settings.username, |login| &login.user)
                    .clone(),
                password: secret::read(file)?,
            }),
            None => in_url.cloned(),
        };
        socket::set_deadline(deadline);
        Ok(Self {
            url,
            login,
            settings,
            deadline,
        })
    }

    pub fn commit(&self, cache: &Cache, reference: &str) -> Result<(Repository, Oid), Failure> {
        let repository = cache.open()?;
        let is_id = is_commit_id(reference);
        let exact = Oid::from_str(reference)
            .ok()
            .filter(|_| is_id && reference.len() == 40);
        let id = match exact.filter(|id| repository.find_commit(*id).is_ok()) {
            Some(id) => Some(id),
            None => self.advertised(&repository, reference)?,
        };
        if let Some(id) = id.or_else(|| find_commit(&repository, reference).ok().filter(|_| is_id))
        {
            return Ok((repository, id));
        } else if !is_id {
            return Err(no_such_ref(reference));
        }
        // Not every server hands out a commit by its id, so it is looked for in the whole history.
        drop(repository);
        cache.clear()?;
        let repository = cache.open()?;
        self.download(
            &mut repository.remote_anonymous(self.url)?,
            &["+refs/heads/*:refs/all/*", "+refs/tags/*:refs/tagged/*"],
            0,
        )?;
        let id = find_commit(&repository, reference)?;
        Ok((repository, id))
    }

    /// The commit of a branch or a tag, which is downloaded unless it is in the cache.
    fn advertised(&self, repository: &Repository, reference: &str) -> Result<Option<Oid>, Failure> {
        let mut remote = repository.remote_anonymous(self.url)?;
        let connected =
            remote.connect_auth(Direction::Fetch, Some(self.callbacks()), Some(self.proxy()));
        let mut connection = connected.map_err(|error| self.explain(&error))?;
        let heads: Vec<_> = connection
            .list()?
            .iter()
            .map(|head| (head.name().to_owned(), head.oid()))
            .collect();
        let find = |name: &str| {
            heads
                .iter()
                .find(|(advertised, _)| advertised == name)
                .map(|(_, id)| *id)
        };
        let Some((name, id)) = candidates(reference)
            .into_iter()
            .find_map(|name| find(&name).map(|id| (name, id)))
        else {
            return Ok(None);
        };
        let id = find(&format!("{name}^{{}}")).unwrap_or(id);
        if repository.find_commit(id).is_err() {
            let refspec = format!("+{name}:refs/fetched");
            self.download(connection.remote(), &[&refspec], 1).or_else(
                |failure| match &failure {
                    Failure::Other(problem) if problem.cause.contains("shallow") => {
                        self.download(&mut repository.remote_anonymous(self.url)?, &[&refspec], 0)
                    }
                    _ => Err(failure),
                },
            )?;
        }
        Ok(Some(id))
    }

    fn download(&self, remote: &mut Remote, refspecs: &[&str], depth: i32) -> Result<(), Failure> {
        let mut options = FetchOptions::new();
        options
            .remote_callbacks(self.callbacks())
            .proxy_options(self.proxy())
            .follow_redirects(RemoteRedirect::None);
        options
            .depth(depth)
            .download_tags(AutotagOption::None)
            .update_fetchhead(false);
        remote
            .fetch(refspecs, Some(&mut options), None)
            .map_err(|error| match error.class() {
                ErrorClass::Net
                | ErrorClass::Http
                | ErrorClass::Ssh
                | ErrorClass::Ssl
                | ErrorClass::Callback => self.explain(&error).into(),
                _ if Instant::now() >= self.deadline => self.explain(&error).into(),
                _ => Failure::Storage(self.explain(&error)),
            })
    }

    fn explain(&self, error: &git2::Error) -> Problem {
        let mut problem = unreachable(&self.url, error);
        if Instant::now() >= self.deadline || error.code() == ErrorCode::Timeout {
            let limit = humantime::format_duration(self.settings.timeout);
            problem = Problem::error(format!("can't fetch {}: timed out after {limit}", self.url))
                .fix("check the host, or raise --git-timeout");
        } else if error.code() == ErrorCode::Auth && self.login.is_some() {
            problem.cause = format!("can't fetch {}: the credentials were refused", self.url);
        } else if error.code() == ErrorCode::User && error.class() == ErrorClass::Callback {
            problem.cause = format!(
                "can't fetch {}: it is larger than {} MiB",
                self.url,
                MAX_PACK_BYTES >> 20
            );
            problem.fix = Some("keep the collectors' config in a smaller repository".to_owned());
        }
        // A server's own words are part of the message.
        let credential = self
            .login
            .iter()
            .map(|Login { user, password }| if password.is_empty() { user } else { password });
        problem.cause = secret::hide(&problem.cause, credential);
        problem
    }

    fn proxy(&self) -> ProxyOptions<'static> {
        let mut proxy = ProxyOptions::new();
        match &self.settings.proxy {
            Some(url) => proxy.url(url),
            None => proxy.auto(),
        };
        proxy
    }

    fn callbacks(&self) -> RemoteCallbacks<'_> {
        let mut callbacks = RemoteCallbacks::new();
        let mut offered = false;
        callbacks.credentials(move |_, user, wanted| {
            let refused =
                |message| Err(git2::Error::new(ErrorCode::Auth, ErrorClass::Net, message));
            let user = user.unwrap_or("git");
            if wanted.contains(CredentialType::USERNAME) {
                return Cred::username(user);
            }
            // libgit2 would go on asking for ever.
            if std::mem::replace(&mut offered, true) {
                return refused("the credentials were refused");
            }
            match (&self.settings.ssh_key_file, &self.login) {
                (Some(key), _) if wanted.contains(CredentialType::SSH_KEY) => {
                    Cred::ssh_key(user, None, key, None)
                }
                (_, Some(Login { user, password })) => Cred::userpass_plaintext(user, password),
                _ => refused("the host asks for credentials"),
            }
        });
        callbacks.transfer_progress(|progress| {
            Instant::now() < self.deadline && progress.received_bytes() <= MAX_PACK_BYTES
        });
        callbacks.sideband_progress(|_| Instant::now() < self.deadline);
        callbacks
    }
}
