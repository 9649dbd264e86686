//! How long to wait before trying again.

use std::time::Duration;

use fastrand::Rng;

/// Doubles with each failure up to `cap`, less a random part of up to a quarter, so that retries spread out.
pub fn delay(failures: u32, first: Duration, cap: Duration) -> Duration {
    seeded_delay(failures, first, cap, &mut Rng::new())
}

/// As [`delay`], for code whose runs must be repeatable.
pub fn seeded_delay(failures: u32, first: Duration, cap: Duration, rng: &mut Rng) -> Duration {
    let doubled = first.saturating_mul(1 << failures.min(20));
    doubled.min(cap).mul_f64(1.0 - rng.f64() / 4.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grows_to_its_cap() {
        for (failures, most) in [(0, 1000), (3, 8000), (5, 30_000), (u32::MAX, 30_000)] {
            let waited =
                delay(failures, Duration::from_secs(1), Duration::from_secs(30)).as_millis();
            assert!(
                (most * 3 / 4..=most).contains(&waited),
                "{failures}: {waited}"
            );
        }
    }
}
