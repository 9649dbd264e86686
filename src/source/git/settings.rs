//! The flags that concern Git.

use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub reference: Option<String>,
    pub cache_dir: Option<PathBuf>,
    pub timeout: Duration,
    pub username: Option<String>,
    pub token_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    pub proxy: Option<String>,
    pub ssh_key_file: Option<PathBuf>,
    pub known_hosts_file: Option<PathBuf>,
    pub allowed_signers_file: Option<PathBuf>,
}
