//! Lengths of time as people read them. A bound is rounded outward, so that it is still a bound.

/// A length to three significant digits, in the unit that suits it.
pub fn duration(ns: impl Into<i128>) -> String {
    rounded(ns.into(), 3, Round::Nearest)
}

/// A length to five significant digits, for one that is set against a similar one.
pub fn precisely(ns: impl Into<i128>) -> String {
    rounded(ns.into(), 5, Round::Nearest)
}

/// An upper bound to three significant digits.
pub fn at_most(ns: impl Into<i128>) -> String {
    rounded(ns.into(), 3, Round::Up)
}

/// An interval, with one more digit so that its ends differ.
pub fn interval([low, high]: [i64; 2]) -> String {
    format!("{} to {}", rounded(low.into(), 4, Round::Down), rounded(high.into(), 4, Round::Up))
}

#[derive(Clone, Copy)]
enum Round {
    Down,
    Nearest,
    Up,
}

fn rounded(ns: i128, digits: u32, round: Round) -> String {
    let magnitude = |ns: i128| ns.unsigned_abs().checked_ilog10().unwrap_or(0);
    let step = 10_i128.pow((magnitude(ns) + 1).saturating_sub(digits));
    let nudge = match round {
        Round::Down => 0,
        Round::Nearest => step / 2,
        Round::Up => step - 1,
    };
    let ns = (ns + nudge).div_euclid(step) * step;
    let (power, unit) = match magnitude(ns) {
        0..3 => (0, "ns"),
        3..6 => (3, "µs"),
        6..9 => (6, "ms"),
        _ => (9, "s"),
    };
    let sign = if ns < 0 { "-" } else { "" };
    let (whole, part) = (ns.abs() / 10_i128.pow(power), ns.abs() % 10_i128.pow(power));
    match (power + digits).saturating_sub(magnitude(ns) + 1).min(power) {
        0 => format!("{sign}{whole} {unit}"),
        places => {
            let (part, places) = (part / 10_i128.pow(power - places), places as usize);
            format!("{sign}{whole}.{part:0places$} {unit}")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_have_three_digits_and_a_unit() {
        let lengths: [i64; 8] = [0, 880, 1_000, 46_660, 999_499, 999_500, -15_040, 20_000_000_000];
        let expected =
            ["0 ns", "880 ns", "1.00 µs", "46.7 µs", "999 µs", "1.00 ms", "-15.0 µs", "20.0 s"];
        assert_eq!(lengths.map(duration), expected);
        assert_eq!(duration(i64::MIN), "-9220000000 s");
        assert_eq!(precisely(1_056_060), "1.0561 ms");
    }

    #[test]
    fn bounds_round_outward() {
        assert_eq!([999, 22_401, 999_400].map(at_most), ["999 ns", "22.5 µs", "1.00 ms"]);
        assert_eq!(interval([-15_041, 1_055_001]), "-15.05 µs to 1.056 ms");
    }
}
