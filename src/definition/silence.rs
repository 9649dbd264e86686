//! The warnings that a file asks not to be shown.

use super::header::take_annotation;
use super::node::Node;
use crate::problem::{Problem, shorten};

/// An annotation on a document, or a comment anywhere in its file.
pub const MARK: &str = "otelsync/silence";
/// The name of every warning and note about a file, one on each line.
const NAMES: &str = include_str!("warnings.txt");

/// Names of warnings. An error can't be silenced.
#[derive(Clone, Debug, Default)]
pub struct Silenced(Vec<&'static str>);

impl Silenced {
    /// What comments of the form `# otelsync/silence: a, b` name. Their other words may give the reason.
    pub fn by_comments(source: &str) -> Self {
        let mut silenced = Self::default();
        for line in source.lines() {
            if let Some((before, after)) = line.split_once(MARK)
                && before.trim_end().ends_with('#')
                && let Some(list) = after.strip_prefix(':')
            {
                for name in words(list).map_while(known) {
                    silenced.add(name);
                }
            }
        }
        silenced
    }

    /// Adds what the annotation names, and takes it out of the document, as it says nothing about the objects.
    pub fn take_annotation(&mut self, document: &mut Node, problems: &mut Vec<Problem>) {
        let Some(annotation) = take_annotation(document, MARK) else {
            return;
        };
        let Some(list) = annotation.text() else {
            let problem = Problem::error(format!("the annotation `{MARK}` is not text"));
            let fix = "write the names in one line, with commas between them";
            problems.push(problem.fix(fix).at(annotation.at));
            return;
        };
        for name in words(list).filter_map(known) {
            self.add(name);
        }
        if let Some(word) = words(list).find(|word| known(word).is_none()) {
            let word = shorten(word, 60);
            let problem = Problem::warning(format!("no warning is named `{word}`"));
            let problem = problem.suggest(&word, NAMES.lines(), "`check` shows each one's name");
            problems.push(problem.named("unknown-warning").at(annotation.at));
        }
    }

    fn add(&mut self, name: &'static str) {
        if !self.has(name) {
            self.0.push(name);
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains(&name)
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().copied()
    }

    pub fn covers(&self, problem: &Problem) -> bool {
        !problem.is_error() && problem.name.as_deref().is_some_and(|name| self.has(name))
    }
}

fn words(list: &str) -> impl Iterator<Item = &str> {
    let pieces = list.split(|it: char| it.is_whitespace() || ",\"'".contains(it));
    pieces.filter(|word| !word.is_empty())
}

fn known(word: &str) -> Option<&'static str> {
    NAMES.lines().find(|name| *name == word)
}

#[cfg(test)]
mod tests {
    use crate::testing::{compile, problems};

    /// It has no image, an idle field, and a pipeline with no exporter.
    fn definition(annotations: &str) -> String {
        format!(
            "apiVersion: opentelemetry.io/v1beta1\nkind: OpenTelemetryCollector\n\
             metadata: {{name: c, namespace: obs, annotations: {{{annotations}}}}}\n\
             spec:\n  upgradeStrategy: automatic\n  config:\n    receivers: {{nop: }}\n\
             \x20   service: {{pipelines: {{logs: {{receivers: [nop]}}}}}}\n"
        )
    }

    /// The warnings by name, and `error` for each error.
    fn shown(text: &str) -> String {
        let desired = compile(&[("c.yaml", text)]);
        let problems = desired.problems().into_iter();
        let mut names: Vec<_> = problems
            .map(|it| it.name.as_deref().unwrap_or("error"))
            .collect();
        names.sort();
        names.join(" ")
    }

    #[test]
    fn silences_just_the_warnings_that_are_named() {
        let plain = definition("");
        let annotated = |names: &str| definition(&format!("otelsync/silence: {names}"));
        for (text, want) in [
            (plain.clone(), "error idle-field no-image"),
            (annotated("no-image"), "error idle-field"),
            (annotated("'no-image,idle-field'"), "error"),
            (annotated("[no-image]"), "error error idle-field no-image"),
            (
                annotated("no-imag"),
                "error idle-field no-image unknown-warning",
            ),
            (
                format!("# otelsync/silence: idle-field as no-image is wanted\r\n{plain}"),
                "error no-image",
            ),
            (
                plain.replace("automatic", "automatic #otelsync/silence: idle-field"),
                "error no-image",
            ),
            ("a: 1\n".to_owned(), "not-an-object"),
            ("# otelsync/silence: not-an-object\na: 1\n".to_owned(), ""),
        ] {
            assert_eq!(shown(&text), want, "{text}");
        }
    }

    #[test]
    fn a_skipped_file_still_protects_what_it_held() {
        let desired = compile(&[("c.yaml", "# otelsync/silence: not-an-object\na: 1\n")]);
        assert_eq!(desired.unparsed.len(), 1);
    }

    #[test]
    fn an_annotation_reaches_neither_the_objects_nor_the_next_document() {
        let quiet = definition("otelsync/silence: no-image");
        let plain = definition("");
        let unit = |text: &str| crate::testing::only_unit(text);
        assert!(!unit(&plain).objects.is_empty());
        assert!(unit(&quiet).matches(&unit(&plain)));

        let both = format!("{quiet}---\n{}", plain.replace("name: c", "name: d"));
        let report = problems(&compile(&[("c.yaml", &both)]));
        assert_eq!(report.matches("`spec.image` is missing").count(), 1);
    }
}
