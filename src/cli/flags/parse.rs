//! The values of flags, from their text.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::definition::sops::AgeKeys;
use crate::object::injection::Payload;
use crate::object::names;
use crate::render::injection::default_image;

const DURATIONS: RangeInclusive<Duration> =
    Duration::from_millis(10)..=Duration::from_secs(366 * 86_400);

/// Why a flag's value is refused. Clap names the flag and the value.
#[derive(Debug, thiserror::Error)]
pub enum ValueError {
    #[error("that is not a valid namespace")]
    Namespace,
    #[error(transparent)]
    Duration(#[from] humantime::DurationError),
    #[error("use at least 10ms and at most a year")]
    DurationOutOfRange,
    #[error("use at least 1s")]
    ShortSoak,
    #[error("write NAME=VALUE")]
    Variable,
}

pub fn namespace(text: &str) -> Result<String, ValueError> {
    if !names::is_dns_label(text) {
        return Err(ValueError::Namespace);
    }
    Ok(text.to_owned())
}

pub fn duration(text: &str) -> Result<Duration, ValueError> {
    let duration = humantime::parse_duration(text)?;
    if !DURATIONS.contains(&duration) {
        return Err(ValueError::DurationOutOfRange);
    }
    Ok(duration)
}

pub fn duration_or_zero(text: &str) -> Result<Duration, ValueError> {
    if humantime::parse_duration(text)?.is_zero() {
        return Ok(Duration::ZERO);
    }
    duration(text)
}

pub fn variable(text: &str) -> Result<(String, String), ValueError> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
        _ => Err(ValueError::Variable),
    }
}

pub fn age_keys(path: &str) -> Result<AgeKeys, String> {
    let text =
        std::fs::read_to_string(path).map_err(|error| format!("it can't be read: {error}"))?;
    AgeKeys::parse(&text)
        .ok_or_else(|| "it is not a file of age keys, as `age-keygen` writes it".to_owned())
}

pub fn agent_image(text: &str) -> Result<(Payload, String), String> {
    let languages = || Payload::languages().filter(|it| default_image(*it).is_some());
    let (name, image) = text.split_once('=').unwrap_or_default();
    match languages().find(|language| language.name() == name) {
        Some(language) if !image.is_empty() => Ok((language, image.to_owned())),
        _ => {
            let names: Vec<_> = languages().map(Payload::name).collect();
            Err(format!(
                "write LANGUAGE=IMAGE, with one of {}",
                names.join(", ")
            ))
        }
    }
}
