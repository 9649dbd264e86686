//! The image's way through a real registry, Gitea's, to a folder.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::harness::gitea::{Gitea, PASSWORD};
use crate::harness::process::{Scratch, output};
use crate::harness::{items, project, tools};

pub struct Registry<'a> {
    gitea: &'a Gitea,
    pub image: String,
    files: Scratch,
}

pub struct Pulled {
    pub root: PathBuf,
    /// How it is to be started.
    pub config: Value,
    pub compressed_bytes: u64,
}

impl<'a> Registry<'a> {
    /// Builds and pushes by the README's command.
    pub fn push(gitea: &'a Gitea) -> Self {
        let host = gitea.url.trim_start_matches("https://");
        let registry = Self {
            gitea,
            image: format!("{host}/team/otelsync:{}", env!("CARGO_PKG_VERSION")),
            files: Scratch::new(),
        };
        registry.crane(&[
            "auth",
            "login",
            host,
            "--username",
            "team",
            "--password",
            PASSWORD,
        ]);
        let mut cargo = tools::cargo(&project(""));
        cargo.args([
            "run",
            "--locked",
            "--example",
            "image",
            "--",
            "--push",
            &registry.image,
        ]);
        println!(
            "{}",
            output(registry.as_user(&mut cargo).stderr(Stdio::inherit()))
        );
        registry
    }

    fn as_user<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command
            .env("DOCKER_CONFIG", &*self.files)
            // Go reads this folder beside the system's file of authorities.
            .env("SSL_CERT_DIR", &*self.gitea.folder)
    }

    fn crane(&self, arguments: &[&str]) -> String {
        output(self.as_user(&mut tools::command("crane")).args(arguments))
    }

    pub fn pull(&self, architecture: &str) -> Pulled {
        let platform = format!("--platform=linux/{architecture}");
        let json = |command| -> Value {
            serde_json::from_str(&self.crane(&[command, &platform, &self.image])).unwrap()
        };
        let config = json("config");
        assert_eq!(config["architecture"], architecture);
        let root = self.files.join(architecture);
        let archive = root.with_extension("tar");
        self.crane(&["export", &platform, &self.image, archive.to_str().unwrap()]);
        let archive = std::fs::File::open(archive).unwrap();
        tar::Archive::new(archive).unpack(&root).unwrap();
        let manifest = json("manifest");
        let sizes = items(&manifest["layers"])
            .iter()
            .map(|it| it["size"].as_u64().unwrap());
        Pulled {
            root,
            config: config["config"].clone(),
            compressed_bytes: sizes.sum(),
        }
    }
}
