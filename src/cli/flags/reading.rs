//! How files become objects.

use std::path::PathBuf;

use clap::Args;

use super::parse::{age_keys, agent_image, namespace, variable};
use crate::compile::{self, Compiler};
use crate::definition::sops::AgeKeys;
use crate::model::injection::Method;
use crate::object::Instance;
use crate::object::injection::Payload;
use crate::rbac::ceiling::Ceiling;
use crate::render::{DEFAULT_ALLOCATOR_IMAGE, DEFAULT_COLLECTOR_IMAGE, Images};

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct Reading {
    /// The namespace of objects that name none
    #[arg(
        long,
        env = "OTELSYNC_DEFAULT_NAMESPACE",
        value_name = "NAMESPACE",
        value_parser = namespace
    )]
    default_namespace: Option<String>,
    /// Fills ${var:NAME}. The variable holds one on each line
    #[arg(
        long,
        env = "OTELSYNC_VAR",
        value_name = "NAME=VALUE",
        value_parser = variable,
        value_delimiter = '\n',
        hide_env_values = true
    )]
    var: Vec<(String, String)>,
    /// Decrypts the Secrets that SOPS has encrypted. It holds one or more age keys, and is read at start
    #[arg(long, env = "OTELSYNC_SOPS_AGE_KEY_FILE", value_name = "FILE", value_parser = age_keys)]
    pub sops_age_key_file: Option<AgeKeys>,
    /// This installation's name, which marks its objects
    #[arg(
        long,
        env = "OTELSYNC_INSTANCE",
        value_name = "NAME",
        default_value = "otelsync"
    )]
    pub instance: Instance,
    /// The image of collectors that name none
    #[arg(
        long,
        env = "OTELSYNC_COLLECTOR_IMAGE",
        value_name = "IMAGE",
        default_value = DEFAULT_COLLECTOR_IMAGE
    )]
    collector_image: String,
    /// The image of Target Allocators that name none
    #[arg(
        long,
        env = "OTELSYNC_ALLOCATOR_IMAGE",
        value_name = "IMAGE",
        default_value = DEFAULT_ALLOCATOR_IMAGE
    )]
    allocator_image: String,
    /// The image of a language's agent, where an Instrumentation names none
    #[arg(long, env = "OTELSYNC_AGENT_IMAGE", value_name = "LANGUAGE=IMAGE", value_delimiter = ',', value_parser = agent_image)]
    agent_image: Vec<(Payload, String)>,
    /// How sidecars and Instrumentations are applied [default: policy]
    #[arg(long, env = "OTELSYNC_INJECTION", value_name = "METHOD")]
    pub injection: Option<Method>,
    /// The daemon's memory limit in MiB. With more, the path may hold more
    #[arg(long, env = "OTELSYNC_MEMORY", value_name = "MIB", default_value_t = compile::DEFAULT_MEMORY_MIB)]
    memory: usize,
    /// Builds a path that holds a kustomization
    #[arg(
        long,
        env = "OTELSYNC_KUSTOMIZE_BINARY",
        value_name = "FILE",
        default_value = "kustomize"
    )]
    pub kustomize_binary: PathBuf,
}

impl Reading {
    pub fn compiler(&self, ceiling: Option<Ceiling>) -> Compiler {
        Compiler::new(self.settings(ceiling))
    }

    pub fn settings(&self, ceiling: Option<Ceiling>) -> compile::Settings {
        compile::Settings {
            instance: self.instance.clone(),
            default_namespace: self.default_namespace.clone(),
            vars: self.var.iter().cloned().collect(),
            age_keys: self.sops_age_key_file.clone(),
            images: Images {
                collector: self.collector_image.clone(),
                allocator: self.allocator_image.clone(),
                agents: self.agent_image.iter().cloned().collect(),
            },
            injection: self.injection.unwrap_or_default(),
            keeps_documents: false,
            ceiling,
            memory_mib: self.memory,
        }
    }
}
