//! Numbers and ranks as they appear in the names of bars.

use swimlane_timeline::Timeline;
use swimlane_timeline::wording::duration;

pub(super) fn rank_name(timeline: &Timeline, capture: usize) -> String {
    let rank = timeline.captures[capture].capture.rank;
    rank.map_or_else(|| "the host".to_owned(), |rank| rank.to_string())
}

/// `ns` rounded up to three digits, so that it is still a bound.
pub(super) fn bound(ns: u64) -> String {
    let third_digit = 10_u64.pow(ns.checked_ilog10().unwrap_or(0).saturating_sub(2));
    duration(ns.checked_next_multiple_of(third_digit).unwrap_or(ns))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_round_up() {
        let written = [0, 999, 1001, 44_840, 999_400, 20_000_000_000].map(bound);
        assert_eq!(written, ["0 ns", "999 ns", "1.01 µs", "44.9 µs", "1.00 ms", "20.0 s"]);
    }
}
