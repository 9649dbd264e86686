//! Measured values, by the name of what was measured.

use std::collections::BTreeMap;

#[derive(Default)]
pub struct Samples(BTreeMap<String, Vec<f64>>);

impl Samples {
    pub fn add(&mut self, name: &str, value: f64) {
        let values = self.0.entry(name.to_owned()).or_default();
        // Progress, for a run that takes most of an hour.
        if values.is_empty() || name.starts_with("first sync") {
            eprintln!("{name}: {}", figure(value));
        }
        values.push(value);
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn median(&self, name: &str) -> Option<f64> {
        let mut values = self.0.get(name)?.clone();
        values.sort_by(f64::total_cmp);
        Some((values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0)
    }

    pub fn cell(&self, name: &str) -> Option<String> {
        let values = self.0.get(name)?;
        let median = self.median(name)?;
        if values.len() == 1 {
            return Some(figure(median));
        }
        let least = figure(values.iter().copied().reduce(f64::min)?);
        let most = figure(values.iter().copied().reduce(f64::max)?);
        Some(format!("{} ({least}–{most})", figure(median)))
    }
}

pub fn figure(value: f64) -> String {
    let decimals = match value {
        _ if value >= 100.0 || value.fract() == 0.0 => 0,
        10.0.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}
