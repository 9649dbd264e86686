//! Flags that several commands share.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::{ArgAction, Args};
use globset::{Glob, GlobSet};
use parking_lot::Mutex;

use super::wrong_usage;
use crate::cluster::api::Api;
use crate::cluster::state::Origin;
use crate::compile::{self, Compiler, Desired};
use crate::object::{Instance, names};
use crate::problem::Problem;
use crate::rbac::ceiling::{AllowedRule, Ceiling, Switch};
use crate::render::{DEFAULT_ALLOCATOR_IMAGE, DEFAULT_COLLECTOR_IMAGE, Images};
use crate::report::commit_status::{self, Host, Poster};
use crate::source::address::Address;
use crate::source::{Selection, Snapshot, Source, folder, git};
use crate::sync::plan::orphans::Limits;
use crate::sync::reader::Reader;
use crate::{http, secret, sync};

pub fn namespace(text: &str) -> Result<String, &'static str> {
    names::is_dns_label(text).then(|| text.to_owned()).ok_or("that is not a valid namespace")
}

pub fn duration(text: &str) -> Result<Duration, String> {
    let parsed = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    let range = Duration::from_millis(10)..=Duration::from_secs(366 * 86_400);
    range.contains(&parsed).then_some(parsed).ok_or("use at least 10ms and at most a year".to_owned())
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .filter(|(name, _)| !name.is_empty())
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .ok_or("write NAME=VALUE")
}

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct Reading {
    /// The namespace of objects that name none
    #[arg(long, env = "OTELSYNC_DEFAULT_NAMESPACE", value_name = "NAMESPACE", value_parser = namespace)]
    default_namespace: Option<String>,
    /// Fills ${var:NAME}. The variable holds one on each line
    #[arg(long, env = "OTELSYNC_VAR", value_name = "NAME=VALUE", value_parser = variable, value_delimiter = '\n', hide_env_values = true)]
    var: Vec<(String, String)>,
    /// This installation's name, which marks its objects
    #[arg(long, env = "OTELSYNC_INSTANCE", value_name = "NAME", default_value = "otelsync")]
    pub instance: Instance,
    /// The image of collectors that name none
    #[arg(long, env = "OTELSYNC_COLLECTOR_IMAGE", value_name = "IMAGE", default_value = DEFAULT_COLLECTOR_IMAGE)]
    collector_image: String,
    /// The image of Target Allocators that name none
    #[arg(long, env = "OTELSYNC_ALLOCATOR_IMAGE", value_name = "IMAGE", default_value = DEFAULT_ALLOCATOR_IMAGE)]
    allocator_image: String,
    /// Builds a path that holds a kustomization
    #[arg(long, env = "OTELSYNC_KUSTOMIZE_BINARY", value_name = "FILE", default_value = "kustomize")]
    kustomize_binary: PathBuf,
}

impl Reading {
    pub fn compiler(&self, ceiling: Option<Ceiling>) -> Compiler {
        Compiler::new(compile::Settings {
            instance: self.instance.clone(),
            default_namespace: self.default_namespace.clone(),
            vars: self.var.iter().cloned().collect(),
            images: Images { collector: self.collector_image.clone(), allocator: self.allocator_image.clone() },
            ceiling,
        })
    }

    pub fn compile(&self, path: &Path, ceiling: Option<Ceiling>) -> Result<(Snapshot, Desired), Problem> {
        let snapshot = folder::read_path(path, self.kustomize_binary.clone())?;
        let desired = self.compiler(ceiling).compile(&snapshot, &Default::default());
        Ok((snapshot, desired))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Ceiling")]
pub struct Policy {
    /// Lets a push grant this
    #[arg(long, env = "OTELSYNC_ALLOW", value_name = "SWITCH", value_delimiter = ',')]
    allow: Vec<Switch>,
    /// Lets a push grant these verbs on a resource, as in list+watch:certificates.cert-manager.io
    #[arg(long, env = "OTELSYNC_ALLOW_RULE", value_name = "VERBS:RESOURCE", value_delimiter = ',')]
    allow_rule: Vec<AllowedRule>,
    /// Lets a push bind this role, as ClusterRole/NAME or Role/NAMESPACE/NAME
    #[arg(long, env = "OTELSYNC_ALLOW_ROLE", value_name = "ROLE", value_delimiter = ',')]
    allow_role: Vec<String>,
    /// Confines the instance to these namespaces, where it needs only Roles
    #[arg(long, env = "OTELSYNC_NAMESPACES", value_name = "NAMESPACE", value_delimiter = ',', value_parser = namespace)]
    namespaces: Vec<String>,
    /// Where the state and the Lease are [default: the pod's namespace, or the kubeconfig's]
    #[arg(long, env = "OTELSYNC_STATE_NAMESPACE", value_name = "NAMESPACE", value_parser = namespace)]
    pub state_namespace: Option<String>,
}

impl Policy {
    /// `home` is the namespace of the pod or the kubeconfig, where one is known.
    pub fn ceiling(&self, home: Option<&str>) -> Ceiling {
        let in_pod = crate::cluster::api::is_in_pod();
        // On a workstation `default` is only where the state happens to be, and holds no credentials of ours.
        let own = self
            .state_namespace
            .as_deref()
            .or(home)
            .into_iter()
            .chain(home.filter(|_| in_pod))
            .filter(|name| in_pod || *name != "default");
        let mut namespaces = self.namespaces.clone();
        namespaces.sort();
        namespaces.dedup();
        Ceiling {
            switches: self.allow.iter().copied().collect(),
            rules: self.allow_rule.clone(),
            roles: self.allow_role.clone(),
            own_namespaces: own.map(str::to_owned).collect(),
            advisory: false,
            namespaces,
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Source")]
pub struct Repository {
    /// A Git URL, a local repository or a plain folder
    #[arg(long, env = "OTELSYNC_REPO", value_name = "URL", hide_env_values = true)]
    repo: String,
    /// A branch, a tag or a commit [default: the remote's HEAD]
    #[arg(long = "ref", env = "OTELSYNC_REF", value_name = "REF")]
    pub reference: Option<String>,
    /// The folder within the repository
    #[arg(long, env = "OTELSYNC_PATH", default_value = ".")]
    path: String,
    /// Where fetches are kept [default: a temporary folder]
    #[arg(long, env = "OTELSYNC_CACHE_DIR", value_name = "FOLDER")]
    cache_dir: Option<PathBuf>,
    /// The longest that a fetch may take
    #[arg(long, env = "OTELSYNC_GIT_TIMEOUT", value_name = "DURATION", default_value = "60s", value_parser = duration)]
    git_timeout: Duration,
    /// Holds a token or a password for HTTPS
    #[arg(long, env = "OTELSYNC_GIT_TOKEN_FILE", value_name = "FILE")]
    git_token_file: Option<PathBuf>,
    /// Goes with the token, unless the URL names a user
    #[arg(long, env = "OTELSYNC_GIT_USERNAME", value_name = "NAME", default_value = "x-access-token")]
    git_username: String,
    /// Holds further certificate authorities for the Git host, as PEM
    #[arg(long, env = "OTELSYNC_GIT_CA_FILE", value_name = "FILE")]
    git_ca_file: Option<PathBuf>,
    /// The proxy for the Git host [default: as HTTPS_PROXY and NO_PROXY say]
    #[arg(long, env = "OTELSYNC_GIT_PROXY", value_name = "URL", hide_env_values = true)]
    git_proxy: Option<String>,
    /// Holds a private key for SSH, with no passphrase
    #[arg(long, env = "OTELSYNC_SSH_KEY_FILE", value_name = "FILE")]
    ssh_key_file: Option<PathBuf>,
    /// Holds the host's keys; an unknown host is refused [default: ~/.ssh/known_hosts]
    #[arg(long, env = "OTELSYNC_SSH_KNOWN_HOSTS_FILE", value_name = "FILE")]
    ssh_known_hosts_file: Option<PathBuf>,
}

impl Repository {
    fn address(&self) -> Address {
        // Parsed here and not by clap, whose errors quote the value.
        Address::parse(&self.repo).unwrap_or_else(|message| wrong_usage(message))
    }

    fn origin(&self) -> Origin {
        Origin { repo: self.address().identity(), path: Selection::new(&self.path, PathBuf::new()).path }
    }

    pub fn reader(&self, reading: &Reading, ceiling: Ceiling) -> Result<Reader, Problem> {
        for file in [&self.git_token_file, &self.ssh_key_file, &self.ssh_known_hosts_file, &self.git_ca_file]
            .into_iter()
            .flatten()
        {
            secret::read(file)?;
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
        };
        let source =
            Source::open(&self.address(), Selection::new(&self.path, reading.kustomize_binary.clone()), settings)?;
        let compiler = Arc::new(Mutex::new(reading.compiler(Some(ceiling))));
        Ok(Reader {
            source: Arc::new(Mutex::new(source)),
            compiler,
            patience: self.git_timeout * 2 + Duration::from_secs(60),
        })
    }
}

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct Connection {
    /// The kubeconfig's context [default: the pod's own cluster, or the current context]
    #[arg(long, env = "OTELSYNC_CONTEXT", value_name = "NAME")]
    context: Option<String>,
    /// The longest that a call to the API server may take
    #[arg(long, env = "OTELSYNC_REQUEST_TIMEOUT", value_name = "DURATION", default_value = "30s", value_parser = duration)]
    request_timeout: Duration,
}

impl Connection {
    pub async fn connect(&self) -> Result<Api, Problem> {
        Api::connect(self.context.as_deref(), self.request_timeout).await
    }
}

#[derive(Args)]
#[command(next_help_heading = "Applying")]
pub struct Applying {
    /// How many units are applied at once
    #[arg(long, env = "OTELSYNC_CONCURRENCY", value_name = "COUNT", default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..=256))]
    concurrency: u16,
    /// Lets these units take over objects that aren't ours; globs are allowed
    #[arg(long, env = "OTELSYNC_ADOPT", value_name = "NAMESPACE/NAME", value_delimiter = ',')]
    adopt: Vec<Glob>,
    /// With =false, what would be pruned is only reported
    #[arg(long, env = "OTELSYNC_PRUNE", value_name = "BOOL", default_value_t = true, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    prune: bool,
    /// Holds a prune of more units than this, if they are also over --hold-percent of all
    #[arg(long, env = "OTELSYNC_HOLD_UNITS", value_name = "COUNT", default_value_t = Limits::default().few)]
    hold_units: usize,
    /// See --hold-units
    #[arg(long, env = "OTELSYNC_HOLD_PERCENT", value_name = "PERCENT", default_value_t = Limits::default().percent as u8, value_parser = clap::value_parser!(u8).range(..=100))]
    hold_percent: u8,
    /// Holds any prune of more units than this
    #[arg(long, env = "OTELSYNC_HOLD_MAX_UNITS", value_name = "COUNT", default_value_t = Limits::default().most)]
    hold_max_units: usize,
}

impl Applying {
    pub fn limits(&self) -> Limits {
        Limits {
            prunes: self.prune,
            few: self.hold_units,
            percent: self.hold_percent.into(),
            most: self.hold_max_units,
        }
    }
}

/// All that it takes to compare a source with a cluster.
#[derive(Args)]
pub struct Target {
    #[command(flatten)]
    pub repository: Repository,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub policy: Policy,
    #[command(flatten)]
    pub connection: Connection,
    #[command(flatten)]
    pub applying: Applying,
}

impl Target {
    pub async fn open(&self, rebind: bool) -> Result<(Api, Reader, sync::Settings), Problem> {
        let origin = self.repository.origin();
        let api = self.connection.connect().await?;
        let ceiling = self.policy.ceiling(Some(api.default_namespace()));
        let settings = sync::Settings {
            instance: self.reading.instance.clone(),
            state_namespace: self.policy.state_namespace.as_deref().unwrap_or(api.default_namespace()).to_owned(),
            namespaces: ceiling.namespaces.clone(),
            adopt: GlobSet::new(&self.applying.adopt).unwrap_or_else(|error| wrong_usage(error)),
            limits: self.applying.limits(),
            concurrency: self.applying.concurrency.into(),
            origin,
            rebind,
        };
        Ok((api, self.repository.reader(&self.reading, ceiling)?, settings))
    }
}

/// For the commands that write to a cluster.
#[derive(Args)]
#[command(next_help_heading = "Applying")]
pub struct Writing {
    /// Moves the instance to this repository and path, if it was another's
    #[arg(long, env = "OTELSYNC_REBIND")]
    pub rebind: bool,
    /// How long others wait for a leader that has gone silent
    #[arg(long, env = "OTELSYNC_LEASE_DURATION", value_name = "DURATION", default_value = "15s", value_parser = duration)]
    pub lease_duration: Duration,
    /// Posts each commit's result to this kind of host
    #[arg(long, env = "OTELSYNC_COMMIT_STATUS", value_name = "HOST", help_heading = "Commit status")]
    commit_status: Option<Host>,
    /// Holds the token for that [default: --git-token-file]
    #[arg(long, env = "OTELSYNC_COMMIT_STATUS_TOKEN_FILE", value_name = "FILE", help_heading = "Commit status")]
    commit_status_token_file: Option<PathBuf>,
    /// The root of the host's API [default: derived from --repo]
    #[arg(long, env = "OTELSYNC_COMMIT_STATUS_API", value_name = "URL", help_heading = "Commit status")]
    commit_status_api: Option<String>,
    /// The status's name, which must differ between clusters [default: otelsync/INSTANCE]
    #[arg(long, env = "OTELSYNC_COMMIT_STATUS_NAME", value_name = "NAME", help_heading = "Commit status")]
    commit_status_name: Option<String>,
    /// Where the status links to, such as this daemon's page
    #[arg(long, env = "OTELSYNC_COMMIT_STATUS_LINK", value_name = "URL", help_heading = "Commit status")]
    commit_status_link: Option<String>,
}

impl Writing {
    /// Starts posting in the background, if that is asked for.
    pub fn poster(&self, target: &Target) -> Result<Option<Arc<Poster>>, Problem> {
        let (Some(host), repository) = (self.commit_status, &target.repository) else { return Ok(None) };
        let token_file = self.commit_status_token_file.clone().or(repository.git_token_file.clone());
        let settings = commit_status::Settings {
            host,
            api: self.commit_status_api.clone(),
            token_file: token_file
                .unwrap_or_else(|| wrong_usage("--commit-status needs --commit-status-token-file or --git-token-file")),
            context: self.commit_status_name.clone().unwrap_or(format!("otelsync/{}", target.reading.instance)),
            link: self.commit_status_link.clone(),
        };
        let client = http::client::outbound(repository.git_ca_file.as_deref(), repository.git_proxy.as_deref())?;
        let poster = Poster::new(settings, &repository.address(), client)?;
        tokio::spawn(poster.clone().run());
        Ok(Some(poster))
    }
}
