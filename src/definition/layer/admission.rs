//! What a shared collector's definition allows the teams whose layers attach themselves to it.

use crate::definition::header::take_annotation;
use crate::definition::node::Node;
use crate::object::names;
use crate::problem::Problem;

pub const TEAMS: &str = "otelsync/teams";
pub const OFFERS: &str = "otelsync/offers";
pub const TYPES: &str = "otelsync/team-types";
/// In an offer, it stands for the team's namespace.
const TEAM: &str = "{team}";
pub const SECTIONS: [&str; 5] = [
    "receivers",
    "processors",
    "exporters",
    "connectors",
    "extensions",
];

#[derive(Debug, Default)]
pub struct Admission {
    namespaces: Vec<String>,
    /// Each is a section, and a component's id.
    offers: Vec<(String, String)>,
    /// Each is a section, and a type of component.
    types: Vec<(String, String)>,
}

impl Admission {
    /// Takes the annotations out of a definition that has its layers. `None` if it admits no team.
    pub fn take(document: &mut Node, problems: &mut Vec<Problem>) -> Option<Self> {
        let [teams, offers, types] =
            [TEAMS, OFFERS, TYPES].map(|key| take_annotation(document, key));
        let Some(teams) = teams else {
            let problem = Problem::error(format!("this is for teams, and `{TEAMS}` admits none"));
            let problem = problem.fix("add that annotation, with the teams' namespaces");
            problems.extend(offers.or(types).map(|it| problem.at(it.at)));
            return None;
        };
        let spec = document.get("spec");
        if spec.get("mode").text() == Some("sidecar") {
            let cause =
                "a sidecar's config can read the application's variables, so it can't admit teams";
            problems.push(Problem::error(cause).fix("use a gateway").at(teams.at));
            return None;
        }
        let is_namespace = |word: &&str| *word == "*" || names::is_dns_label(word);
        let namespaces = teams.words().filter(|words| words.iter().all(is_namespace));
        if namespaces.is_none() {
            let problem = Problem::error(format!("`{TEAMS}` is not a text of namespaces"));
            problems.push(
                problem
                    .fix("write them in one line, with commas between them")
                    .at(teams.at),
            );
        }
        let admission = Self {
            namespaces: namespaces
                .into_iter()
                .flatten()
                .map(str::to_owned)
                .collect(),
            offers: by_section(offers.as_ref(), "exporters.otlp_grpc/backend", problems),
            types: by_section(types.as_ref(), "processors.filter", problems),
        };
        let unmet = admission.unmet_offer(spec.get("config"));
        problems.extend(
            unmet
                .zip(offers)
                .map(|(problem, offers)| problem.at(offers.at)),
        );
        Some(admission)
    }

    fn unmet_offer(&self, config: &Node) -> Option<Problem> {
        let is_met = |(section, id): &&(String, String)| {
            let is_defined = |section: &str| config.get(section).entry(id).is_some();
            id.contains(TEAM) || is_defined(section) || is_defined("connectors")
        };
        let (section, id) = self.offers.iter().find(|offer| !is_met(offer))?;
        let problem = Problem::error(format!(
            "`{id}` is offered but is not defined under `{section}`"
        ));
        let defined = config.get(section).entries().map(|(id, _)| id);
        Some(problem.suggest(id, defined, "define it, or remove it here"))
    }

    pub fn admits(&self, team: &str) -> bool {
        self.namespaces.iter().any(|it| it == team || it == "*")
    }

    /// The ids that `team` may list under `section`. A connector is offered as a receiver or as an exporter.
    pub fn offered(&self, section: &str, team: &str) -> Vec<String> {
        let offers = self.offers.iter().filter(|(offered, _)| offered == section);
        offers.map(|(_, id)| id.replace(TEAM, team)).collect()
    }

    /// Whether a component of this id is offered to any team.
    pub fn offers_to_some(&self, id: &str) -> bool {
        self.offers
            .iter()
            .any(|(_, offer)| match offer.split_once(TEAM) {
                Some((before, after)) => id.starts_with(before) && id.ends_with(after),
                None => offer == id,
            })
    }

    pub fn types(&self, section: &str) -> Vec<&str> {
        let types = self.types.iter().filter(|(listed, _)| listed == section);
        types.map(|(_, name)| &**name).collect()
    }
}

fn by_section(
    annotation: Option<&Node>,
    example: &str,
    problems: &mut Vec<Problem>,
) -> Vec<(String, String)> {
    let Some(annotation) = annotation else {
        return Vec::new();
    };
    let split = |word: &str| {
        let (section, rest) = word.split_once('.')?;
        SECTIONS
            .contains(&section)
            .then(|| (section.to_owned(), rest.to_owned()))
    };
    let pairs = annotation
        .words()
        .and_then(|words| words.into_iter().map(split).collect());
    pairs.unwrap_or_else(|| {
        let problem = Problem::error("not each word here starts with a section of the config");
        problems.push(
            problem
                .fix(format!(
                    "write each as in `{example}`, with commas between them"
                ))
                .at(annotation.at),
        );
        Vec::new()
    })
}
