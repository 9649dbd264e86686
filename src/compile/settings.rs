//! What the result depends on besides the files.

use crate::definition::sops::AgeKeys;
use crate::definition::vars::Vars;
use crate::model::injection::Method;
use crate::object::Instance;
use crate::rbac::ceiling::Ceiling;
use crate::render::Images;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub instance: Instance,
    pub default_namespace: Option<String>,
    pub vars: Vars,
    pub age_keys: Option<AgeKeys>,
    pub images: Images,
    pub injection: Method,
    /// Whether each unit keeps its document, with the layers merged in.
    pub keeps_documents: bool,
    /// Absent for `render`, which shows what a definition asks for.
    pub ceiling: Option<Ceiling>,
    /// The daemon's memory, which bounds a commit. Less than the chart's counts as the chart's.
    pub memory_mib: usize,
}
