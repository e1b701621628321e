//! The invalid JSON that the scanner accepts, mended for the few values that a strict parser reads.

/// The numbers that JSON cannot hold, as profilers write them.
pub(super) const NOT_FINITE: [&str; 4] = ["NaN", "nan", "Infinity", "inf"];

/// `text` with its missing values, raw control characters and bad escapes mended.
pub(super) fn repair(text: &str) -> String {
    let (mut mended, mut in_string) = (String::with_capacity(text.len()), false);
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        match c {
            ':' if !in_string => {
                let after = after_missing_value(rest);
                mended.push_str(if after.is_some() { ":null" } else { ":" });
                chars = after.unwrap_or(rest).chars();
            }
            '\\' if in_string && starts_escape(rest.as_bytes()) => {
                mended.push(c);
                mended.extend(chars.next());
            }
            '\\' if in_string => mended.push_str(r"\\"),
            '\0'..='\x1f' if in_string => mended.push_str(&format!(r"\u{:04x}", u32::from(c))),
            _ => {
                in_string ^= c == '"';
                mended.push(c);
            }
        }
    }
    mended
}

/// What follows a value that is absent, or is a number that JSON cannot hold.
fn after_missing_value(text: &str) -> Option<&str> {
    let value = text.trim_start();
    let unsigned = value.strip_prefix('-').unwrap_or(value);
    let after_word = NOT_FINITE.into_iter().find_map(|word| unsigned.strip_prefix(word));
    after_word.or(value.starts_with([',', '}']).then_some(text))
}

/// Whether `rest`, which follows a backslash, makes an escape of it.
pub(super) fn starts_escape(rest: &[u8]) -> bool {
    match rest {
        [b'u', rest @ ..] => rest.get(..4).is_some_and(|hex| hex.iter().all(u8::is_ascii_hexdigit)),
        [next, ..] => br#""\/bfnrt"#.contains(next),
        [] => false,
    }
}
