//! The invalid JSON that the scanner accepts, mended for the few values that a strict parser reads.

/// The numbers that JSON cannot hold, as profilers write them.
pub(super) const NOT_FINITE: [&str; 4] = ["NaN", "nan", "Infinity", "inf"];

/// `text` with its missing values, raw control characters and bad escapes mended.
pub(super) fn repair(text: &str) -> String {
    let (mut mended, mut in_string) = (String::with_capacity(text.len()), false);
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        if c == ':'
            && !in_string
            && let Some(after) = after_missing_value(rest)
        {
            mended.push_str(":null");
            chars = after.chars();
            continue;
        }
        let replacement = match c {
            '\\' if in_string && !starts_escape(rest.as_bytes()) => Some(r"\\".to_owned()),
            '\0'..='\x1f' if in_string => Some(format!(r"\u{:04x}", u32::from(c))),
            _ => None,
        };
        if let Some(replacement) = replacement {
            mended.push_str(&replacement);
            continue;
        }
        mended.push(c);
        match c {
            '\\' if in_string => mended.extend(chars.next()),
            '"' => in_string = !in_string,
            _ => {}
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
