//! Fails the units that need admission policies, on a cluster that has none.

use std::sync::Arc;

use crate::cluster::discovery::Discovery;
use crate::compile::Desired;
use crate::object::Kind;
use crate::problem::Problem;

const GROUP: &str = "admissionregistration.k8s.io";
const VERSIONS: [&str; 2] = ["v1", "v1beta1"];

/// Only the server's own word counts: without an answer the parameters are applied, which does no harm.
pub async fn is_missing(discovery: &Discovery) -> bool {
    for version in VERSIONS {
        let kind = Kind::of(&format!("{GROUP}/{version}"), "MutatingAdmissionPolicy");
        if discovery.resolve(&kind, version).await != Ok(None) {
            return false;
        }
    }
    true
}

/// Tells whether any unit has failed.
pub async fn fail_if_missing(desired: &mut Desired, discovery: &Discovery) -> bool {
    if !desired.has_parameters || !is_missing(discovery).await {
        return false;
    }
    for unit in desired
        .units
        .values_mut()
        .filter(|it| it.has_parameter() && it.is_applicable())
    {
        let problem = unit.own(missing());
        Arc::make_mut(unit).problems.push(problem);
    }
    true
}

pub fn missing() -> Problem {
    Problem::error("injection needs MutatingAdmissionPolicy, which this cluster doesn't serve").fix(
        "use Kubernetes 1.36 or later; on 1.34 and 1.35, start the API server with \
         `--feature-gates=MutatingAdmissionPolicy=true --runtime-config=admissionregistration.k8s.io/v1beta1=true`; \
         or leave injection to a running operator with `--injection operator`",
    )
}
