//! Numbers and names as people read them.

/// Which way to round. A bound is rounded outward, so that it is still a bound.
#[derive(Clone, Copy)]
enum Round {
    Down,
    Nearest,
    Up,
}

/// A duration to three significant digits.
pub(crate) fn time(ns: i64) -> String {
    rounded(ns.into(), 3, Round::Nearest)
}

/// An upper bound to three significant digits.
pub(crate) fn at_most(ns: impl Into<i128>) -> String {
    rounded(ns.into(), 3, Round::Up)
}

/// An interval, with one more digit so that its ends differ.
pub(crate) fn interval([low, high]: [i64; 2]) -> String {
    format!("{} to {}", rounded(low.into(), 4, Round::Down), rounded(high.into(), 4, Round::Up))
}

/// By how much a rank was last. A lower end below zero is the margin by which it may not have been.
pub(crate) fn lead([low, high]: [i64; 2]) -> String {
    if low > 0 {
        return interval([low, high]);
    }
    format!("up to {} (margin {})", at_most(high), at_most(low.unsigned_abs()))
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

/// `part` as a percentage of `whole`, never rounded to nothing.
pub(crate) fn share(part: i64, whole: i64) -> String {
    let tenths = (i128::from(part) * 1000 + i128::from(whole / 2)) / i128::from(whole.max(1));
    match tenths {
        ..=0 if part > 0 => "under 0.1%".into(),
        ..=0 => "0%".into(),
        1..100 => format!("{}.{}%", tenths / 10, tenths % 10),
        _ => format!("{}%", (tenths + 5) / 10),
    }
}

/// Such as "1 rank" or "3 dispatches".
pub(crate) fn count(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count if noun.ends_with("ch") => format!("{count} {noun}es"),
        count => format!("{count} {noun}s"),
    }
}

/// `text` as the start of a sentence.
pub(crate) fn capital(text: &impl ToString) -> String {
    let mut text = text.to_string();
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    text
}

/// At most `limit` characters of `text`, with a mark if it was cut.
pub(crate) fn clip(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(3)).chain("...".chars()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_have_three_digits_and_a_unit() {
        let times = [0, 880, 1_000, 46_660, 999_600, 1_056_060, -15_040, 20_000_000_000].map(time);
        let expected =
            ["0 ns", "880 ns", "1.00 µs", "46.7 µs", "1.00 ms", "1.06 ms", "-15.0 µs", "20.0 s"];
        assert_eq!(times, expected);
        assert_eq!(time(i64::MIN), "-9220000000 s");
    }

    #[test]
    fn bounds_round_outward() {
        assert_eq!(at_most(22_401), "22.5 µs");
        assert_eq!(interval([-15_041, 1_055_001]), "-15.05 µs to 1.056 ms");
        assert_eq!(lead([-15_041, 1_055_001]), "up to 1.06 ms (margin 15.1 µs)");
        assert_eq!(interval([1_066_999, 1_070_000]), "1.066 ms to 1.070 ms");
    }

    #[test]
    fn a_small_share_is_not_zero() {
        let shares = [(0, 10), (1, 100_000), (25, 1_000), (1, 3), (5, 5)].map(|(a, b)| share(a, b));
        assert_eq!(shares, ["0%", "under 0.1%", "2.5%", "33%", "100%"]);
    }
}
