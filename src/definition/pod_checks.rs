//! Values within Kubernetes' own structures that the API server would refuse, and that their types let through.

use super::node::Node;
use super::spec::Spec;
use crate::object::names::CONFIG_VOLUME;
use crate::problem::Problem;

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
const UNITS: [&str; 16] = [
    "", "n", "u", "m", "k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei",
];

pub fn check(spec: &Spec, written: &Node, problems: &mut Vec<Problem>) {
    let lists = [
        "tolerations",
        "topologySpreadConstraints",
        "initContainers",
        "additionalContainers",
    ];
    let items = written
        .entries()
        .filter(|(field, _)| lists.contains(field))
        .flat_map(|(_, list)| list.items());
    for map in [written, written.get("targetAllocator")]
        .into_iter()
        .chain(items)
    {
        problems.extend(
            CHOICES
                .iter()
                .filter_map(|(field, choices)| choice(field, map.get(field), choices)),
        );
        let amounts = ["limits", "requests"]
            .into_iter()
            .flat_map(|side| map.dig(&["resources", side]).entries());
        problems.extend(amounts.filter_map(|(_, amount)| quantity(amount)));
    }

    let claims = spec
        .volume_claim_templates
        .iter()
        .filter_map(|claim| claim.metadata.name.as_deref());
    let volumes: Vec<_> = spec
        .volumes
        .iter()
        .map(|volume| &*volume.name)
        .chain(claims)
        .collect();
    let is_rendered = |name: &str| name == CONFIG_VOLUME || name.starts_with("configmap-");
    for name in written
        .get("volumeMounts")
        .items()
        .iter()
        .map(|mount| mount.get("name"))
    {
        if let Some(text) = name
            .text()
            .filter(|text| !volumes.contains(text) && !is_rendered(text))
        {
            let problem = Problem::error(format!("no volume is named `{text}`")).at(name.at);
            problems.push(problem.suggest(
                text,
                volumes.iter().copied(),
                "add it under `spec.volumes`",
            ));
        }
    }
}

fn choice(field: &str, node: &Node, choices: &[&str]) -> Option<Problem> {
    let written = node
        .text()
        .filter(|written| !written.is_empty() && !choices.contains(written))?;
    let problem = Problem::error(format!("`{field}` can't be `{written}`")).at(node.at);
    Some(problem.suggest(
        written,
        choices.iter().copied(),
        &format!("write one of {}", choices.join(", ")),
    ))
}

fn quantity(node: &Node) -> Option<Problem> {
    let written = node.text()?.trim();
    let is_valid = UNITS.iter().any(|unit| {
        written
            .strip_suffix(unit)
            .is_some_and(|number| number.parse::<f64>().is_ok_and(f64::is_finite))
    });
    (!is_valid).then(|| {
        Problem::error(format!("`{written}` is not a quantity"))
            .fix("write it as 500m, 2 or 512Mi")
            .at(node.at)
    })
}
