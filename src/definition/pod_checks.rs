//! Values within Kubernetes' own structures that the API server would refuse, and that their types let through.

use std::collections::BTreeSet;

use super::node::Node;
use super::spec::{Mode, Spec};
use crate::object::names::CONFIG_VOLUME;
use crate::problem::{Problem, candidates};

const CHOICES: [(&str, &[&str]); 6] = [
    ("imagePullPolicy", &["Always", "IfNotPresent", "Never"]),
    (
        "dnsPolicy",
        &["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"],
    ),
    (
        "ipFamilyPolicy",
        &["SingleStack", "PreferDualStack", "RequireDualStack"],
    ),
    ("sessionAffinity", &["None", "ClientIP"]),
    ("effect", &["NoSchedule", "PreferNoSchedule", "NoExecute"]),
    ("whenUnsatisfiable", &["DoNotSchedule", "ScheduleAnyway"]),
];
const LISTS: [&str; 4] = [
    "tolerations",
    "topologySpreadConstraints",
    "initContainers",
    "additionalContainers",
];
const UNITS: [&str; 16] = [
    "", "n", "u", "m", "k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei",
];

pub fn check(spec: &Spec, written: &Node, problems: &mut Vec<Problem>) {
    let mut maps = vec![written, written.get("targetAllocator")];
    for list in LISTS {
        maps.extend(written.get(list).items());
    }
    for map in maps {
        check_choices(map, problems);
        check_quantities(map.get("resources"), problems);
    }
    problems.extend(bad_image(written.get("image")));
    // A sidecar may mount the volumes of the pod that it joins.
    if spec.mode != Mode::Sidecar {
        check_mounts(spec, written, problems);
    }
}

pub fn check_choices(map: &Node, problems: &mut Vec<Problem>) {
    for (field, choices) in CHOICES {
        let node = map.get(field);
        let written = node.text().unwrap_or_default();
        if !written.is_empty() && !choices.contains(&written) {
            let problem = Problem::error(format!("`{field}` can't be `{written}`")).at(node.at);
            let fix = format!("write one of {}", choices.join(", "));
            problems.push(problem.suggest(written, choices.iter().copied(), &fix));
        }
    }
}

pub fn check_quantities(resources: &Node, problems: &mut Vec<Problem>) {
    for side in ["limits", "requests"] {
        let amounts = resources.get(side).entries();
        problems.extend(amounts.filter_map(|(_, amount)| bad_quantity(amount)));
    }
}

pub fn bad_quantity(amount: &Node) -> Option<Problem> {
    let written = amount.text().map(str::trim).filter(|it| !is_quantity(it))?;
    let problem = Problem::error(format!("`{written}` is not a quantity"));
    Some(problem.fix("write it as 500m, 2 or 512Mi").at(amount.at))
}

pub fn bad_image(image: &Node) -> Option<Problem> {
    let written = image.text()?;
    let is_bad = written.contains(char::is_whitespace) || written.ends_with(':');
    let problem = Problem::error("`image` is not an image reference");
    is_bad.then(|| problem.fix("write REPOSITORY:TAG").at(image.at))
}

fn is_quantity(text: &str) -> bool {
    let mut numbers = UNITS.iter().filter_map(|unit| text.strip_suffix(unit));
    numbers.any(|number| number.parse::<f64>().is_ok_and(f64::is_finite))
}

fn check_mounts(spec: &Spec, written: &Node, problems: &mut Vec<Problem>) {
    let mut volumes: BTreeSet<_> = spec.volumes.iter().map(|volume| &*volume.name).collect();
    for claim in &spec.volume_claim_templates {
        volumes.extend(claim.metadata.name.as_deref());
    }
    for mount in written.get("volumeMounts").items() {
        let node = mount.get("name");
        let Some(name) = node.text() else { continue };
        let is_rendered = name == CONFIG_VOLUME || name.starts_with("configmap-");
        if !is_rendered && !volumes.contains(name) {
            let problem = Problem::error(format!("no volume is named `{name}`")).at(node.at);
            let fix = "add it under `spec.volumes`";
            let names = candidates(volumes.iter().copied(), problems);
            problems.push(problem.suggest(name, names, fix));
        }
    }
}
