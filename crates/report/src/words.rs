//! Numbers and names as people read them.

pub(crate) use swimlane_clock::words::{at_most, duration, interval};

/// By how much a rank came after the others. A lower end below zero means that it may not have.
pub(crate) fn lead([low, high]: [i64; 2]) -> String {
    if low > 0 { interval([low, high]) } else { format!("at most {}", at_most(high)) }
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

/// A size to three digits, in powers of a thousand.
pub(crate) fn bytes(count: u64) -> String {
    let power = (count.max(1).ilog10() / 3).min(4);
    let value = count as f64 / f64::from(1000_u32).powf(power.into());
    let decimals =
        if power == 0 { 0 } else { usize::from(value < 100.0) + usize::from(value < 10.0) };
    format!("{value:.decimals$} {}", ["B", "kB", "MB", "GB", "TB"][power as usize])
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
    fn a_lead_that_may_be_none_has_only_an_upper_end() {
        assert_eq!(lead([-15_041, 1_055_001]), "at most 1.06 ms");
        assert_eq!(lead([1_066_999, 1_070_000]), "1.066 ms to 1.070 ms");
    }

    #[test]
    fn a_small_share_is_not_zero() {
        let shares = [(0, 10), (1, 100_000), (25, 1_000), (1, 3), (5, 5)].map(|(a, b)| share(a, b));
        assert_eq!(shares, ["0%", "under 0.1%", "2.5%", "33%", "100%"]);
    }
}
