//! Where the files come from.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::parse::duration;
use super::reading::Reading;
use crate::cli::usage::wrong_usage;
use crate::engine::Reader;
use crate::model::state::Origin;
use crate::problem::Problem;
use crate::rbac::ceiling::Ceiling;
use crate::secret;
use crate::source::address::Address;
use crate::source::{Selection, Source, git};

#[derive(Args)]
#[command(next_help_heading = "Source")]
pub struct Repository {
    /// A Git URL, a local repository or a plain folder
    #[arg(
        long,
        env = "OTELSYNC_REPO",
        value_name = "URL",
        hide_env_values = true
    )]
    pub repo: String,
    /// A branch, a tag or a commit [default: the remote's HEAD]
    #[arg(long = "ref", env = "OTELSYNC_REF", value_name = "REF")]
    pub reference: Option<String>,
    /// The folder within the repository
    #[arg(long, env = "OTELSYNC_PATH", default_value = ".")]
    path: String,
    /// Where fetches are kept [default: a temporary folder]
    #[arg(long, env = "OTELSYNC_CACHE_DIR", value_name = "FOLDER")]
    pub cache_dir: Option<PathBuf>,
    /// The longest that a fetch may take
    #[arg(
        long,
        env = "OTELSYNC_GIT_TIMEOUT",
        value_name = "DURATION",
        default_value = "60s",
        value_parser = duration
    )]
    git_timeout: Duration,
    /// Holds a token or a password for HTTPS
    #[arg(long, env = "OTELSYNC_GIT_TOKEN_FILE", value_name = "FILE")]
    pub git_token_file: Option<PathBuf>,
    /// Goes with the token, unless the URL names a user [default: x-access-token, or what bitbucket.org wants]
    #[arg(long, env = "OTELSYNC_GIT_USERNAME", value_name = "NAME")]
    git_username: Option<String>,
    /// Holds further certificate authorities for the Git host, as PEM
    #[arg(long, env = "OTELSYNC_GIT_CA_FILE", value_name = "FILE")]
    pub git_ca_file: Option<PathBuf>,
    /// The proxy for the Git host [default: as HTTPS_PROXY and NO_PROXY say]
    #[arg(
        long,
        env = "OTELSYNC_GIT_PROXY",
        value_name = "URL",
        hide_env_values = true
    )]
    pub git_proxy: Option<String>,
    /// Holds a private key for SSH, with no passphrase
    #[arg(long, env = "OTELSYNC_SSH_KEY_FILE", value_name = "FILE")]
    ssh_key_file: Option<PathBuf>,
    /// Holds the host's keys; an unknown host is refused [default: ~/.ssh/known_hosts]
    #[arg(long, env = "OTELSYNC_SSH_KNOWN_HOSTS_FILE", value_name = "FILE")]
    ssh_known_hosts_file: Option<PathBuf>,
    /// Takes only commits that are signed by one of the SSH or OpenPGP keys in this file
    #[arg(long, env = "OTELSYNC_VERIFY_COMMITS", value_name = "FILE")]
    pub verify_commits: Option<PathBuf>,
}

impl Repository {
    pub fn address(&self) -> Address {
        // Parsed here and not by clap, whose errors quote the value.
        Address::parse(&self.repo).unwrap_or_else(|message| wrong_usage(message))
    }

    pub fn origin(&self) -> Origin {
        Origin {
            repo: self.address().identity(),
            path: Selection::new(&self.path, PathBuf::new()).path,
        }
    }

    /// One outcome for each file that the flags name.
    pub fn check_files(&self) -> Vec<Result<(), Problem>> {
        let files = [
            &self.git_token_file,
            &self.ssh_key_file,
            &self.ssh_known_hosts_file,
            &self.git_ca_file,
        ];
        let read = |file: &PathBuf| secret::read(file).map(drop);
        let signers = self.verify_commits.as_deref();
        let signers = signers.map(|file| git::AllowedSigners::read(file).map(drop));
        files
            .into_iter()
            .flatten()
            .map(read)
            .chain(signers)
            .collect()
    }

    pub fn reader(&self, reading: &Reading, ceiling: Ceiling) -> Result<Reader, Problem> {
        // A file that is missing or empty is reported now, not at the first fetch.
        for outcome in self.check_files() {
            outcome?;
        }
        let settings = git::Settings {
            reference: self.reference.clone(),
            cache_dir: self.cache_dir.clone(),
            timeout: self.git_timeout,
            username: self.git_username.clone(),
            token_file: self.git_token_file.clone(),
            ca_file: self.git_ca_file.clone(),
            proxy: self.git_proxy.clone(),
            ssh_key_file: self.ssh_key_file.clone(),
            known_hosts_file: self.ssh_known_hosts_file.clone(),
            allowed_signers_file: self.verify_commits.clone(),
        };
        let selection = Selection::new(&self.path, reading.kustomize_binary.clone());
        let source = Source::open(&self.address(), selection, settings)?;
        let compiler = reading.compiler(Some(ceiling));
        let timeout = self.git_timeout * 2 + Duration::from_secs(60);
        Ok(Reader::new(source, compiler, timeout))
    }
}
