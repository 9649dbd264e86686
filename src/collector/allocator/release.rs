//! What an allocator's release understands. It passes over a setting that it doesn't know.

use crate::collector::image::{Version, tag};
use crate::definition::Definition;
use crate::problem::Problem;

/// The first release that reads the config that is rendered for it.
const OLDEST: Version = (0, 94);
/// Before this release only a flag switches `prometheusCR` on.
const MONITORS_BY_CONFIG: Version = (0, 103);
/// Before this release a selector's `matchLabels` is passed over, which leaves one that selects everything.
const CAMEL_CASE_SELECTORS: Version = (0, 118);
const RELOADS_CERTIFICATE: Version = (0, 145);

/// What an image tells about the allocator in it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Release {
    Numbered(Version),
    /// A tag that follows the project's development.
    Newest,
    Unknown,
}

impl Release {
    pub fn of(image: &str) -> Self {
        let file_name = image.rsplit('/').next().unwrap_or_default();
        if !file_name.contains("allocator") {
            return Self::Unknown;
        }
        match tag(image) {
            Some("latest" | "main") => Self::Newest,
            Some(tag) => number(tag).map_or(Self::Unknown, Self::Numbered),
            None => Self::Unknown,
        }
    }

    fn is_before(self, version: Version) -> bool {
        matches!(self, Self::Numbered(own) if own < version)
    }

    /// Every release reads selectors in lower case, so that is the spelling where this is in doubt.
    pub fn reads_camel_case_selectors(self) -> bool {
        self != Self::Unknown && !self.is_before(CAMEL_CASE_SELECTORS)
    }

    pub fn needs_monitors_flag(self) -> bool {
        self.is_before(MONITORS_BY_CONFIG)
    }
}

fn number(tag: &str) -> Option<Version> {
    let rest = tag.trim_start_matches('v').strip_prefix("0.")?;
    let (minor, _patch) = rest.split_once('.')?;
    let minor = minor.parse().ok()?;
    // A lower number is a build of the user's own.
    (minor >= 60).then_some((0, minor))
}

/// Warns of what the definition asks for and the allocator in `image` is too old to do.
pub fn check(definition: &Definition, image: &str, problems: &mut Vec<Problem>) {
    let Some(allocator) = definition.own_allocator() else {
        return;
    };
    let release = Release::of(image);
    let mut warn = |path: &[&str], shortfall: &str, (major, minor): Version| {
        if release.is_before((major, minor)) {
            let cause = format!("a Target Allocator before {major}.{minor} {shortfall}");
            let problem = Problem::warning(cause)
                .named("old-allocator")
                .fix("name a newer `targetAllocator.image`");
            let path = [&["targetAllocator"], path].concat();
            problems.push(problem.at(definition.locate(&path)));
        }
    };
    warn(&["image"], "may misread the config that it gets", OLDEST);
    if allocator.mtls.enabled {
        let shortfall = "serves a renewed certificate only after a restart";
        warn(&["mtls"], shortfall, RELOADS_CERTIFICATE);
    }
    let insecure = allocator.allow_insecure_auth_secrets;
    for (field, is_set, since) in [
        ("mtls", allocator.mtls.enabled, 100),
        ("allowInsecureAuthSecrets", insecure, 153),
        ("telemetry", allocator.exports_telemetry(), 157),
    ] {
        if is_set {
            warn(&[field], &format!("ignores `{field}`"), (0, since));
        }
    }
    let monitors = &allocator.prometheus_cr;
    let scrape_configs = &monitors.scrape_config_selector;
    let denies_files = monitors.deny_fs_access_through_sms;
    let secret_namespaces = &monitors.secret_namespaces;
    for (field, is_set, since) in [
        ("probeSelector", monitors.probe_selector.is_some(), 113),
        ("scrapeConfigSelector", scrape_configs.is_some(), 113),
        (
            "allowNamespaces",
            !monitors.allow_namespaces.is_empty(),
            121,
        ),
        ("denyNamespaces", !monitors.deny_namespaces.is_empty(), 121),
        (
            "scrapeProtocols",
            !monitors.scrape_protocols.is_empty(),
            122,
        ),
        ("scrapeClasses", !monitors.scrape_classes.is_empty(), 142),
        ("secretNamespaces", !secret_namespaces.is_empty(), 151),
        ("denyFSAccessThroughSMs", denies_files, 152),
    ] {
        if monitors.enabled && is_set {
            let shortfall = format!("ignores `{field}`");
            warn(&["prometheusCR", field], &shortfall, (0, since));
        }
    }
}
