//! How long to wait before trying again.

use std::time::Duration;

/// Doubles with each failure up to `cap`, less a random part of up to a quarter, so that retries spread out.
pub fn delay(failures: u32, first: Duration, cap: Duration) -> Duration {
    first
        .saturating_mul(1 << failures.min(20))
        .min(cap)
        .mul_f64(1.0 - fastrand::f64() / 4.0)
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
