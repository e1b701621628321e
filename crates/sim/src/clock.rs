//! A clock with its own origin and a steady rate error.

use serde::{Deserialize, Serialize};

const BILLION: i128 = 1_000_000_000;

/// How one rank's clock relates to true time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clock {
    /// The true time at which the clock is ahead by exactly `offset_ns`.
    pub origin_ns: i64,
    /// How far the clock is ahead of true time at `origin_ns`.
    pub offset_ns: i64,
    /// How much too fast it runs, in parts per billion.
    pub drift_ppb: i64,
    /// The nominal length of a tick.
    pub tick_ns: i64,
}

impl Clock {
    /// What the clock reads at a true time.
    pub fn ticks(&self, true_ns: i64) -> i64 {
        let elapsed = i128::from(true_ns) - i128::from(self.origin_ns);
        let own_ns = self.origin_reading() + (elapsed * self.rate()).div_euclid(BILLION);
        saturate(own_ns).div_euclid(self.tick_ns)
    }

    /// The first true nanosecond at which the clock reads `ticks` or more.
    pub fn true_ns(&self, ticks: i64) -> i64 {
        let own_elapsed = i128::from(ticks) * i128::from(self.tick_ns) - self.origin_reading();
        let elapsed = (own_elapsed * BILLION + self.rate() - 1).div_euclid(self.rate());
        saturate(i128::from(self.origin_ns) + elapsed)
    }

    /// The true time of the reading taken at `true_ns`: the instant that a file records.
    pub(crate) fn recorded(&self, true_ns: i64) -> i64 {
        self.true_ns(self.ticks(true_ns))
    }

    fn origin_reading(&self) -> i128 {
        i128::from(self.origin_ns) + i128::from(self.offset_ns)
    }

    fn rate(&self) -> i128 {
        BILLION + i128::from(self.drift_ppb)
    }
}

fn saturate(value: i128) -> i64 {
    i64::try_from(value).unwrap_or(if value < 0 { i64::MIN } else { i64::MAX })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fast_clock_gains_its_drift() {
        let clock = Clock { origin_ns: 1_000, offset_ns: 4_000, drift_ppb: 50_000, tick_ns: 20 };
        assert_eq!(clock.ticks(1_000), 250);
        assert_eq!(clock.ticks(1_000_001_000), 250 + 50_002_500);
    }

    #[test]
    fn true_ns_is_the_first_instant_of_a_reading() {
        for drift_ppb in [-99_999, 0, 73_123] {
            let clock = Clock { origin_ns: 1 << 50, offset_ns: -777, drift_ppb, tick_ns: 20 };
            for ticks in (-500..500).map(|step| (1 << 50) / 20 + step * 1_000_003) {
                let first = clock.true_ns(ticks);
                assert_eq!((clock.ticks(first - 1), clock.ticks(first)), (ticks - 1, ticks));
            }
        }
    }
}
