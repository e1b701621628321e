//! Text for messages, and keeping names from inputs as text wherever they are printed.

use std::borrow::Cow;
use std::fmt::Display;

/// The first `limit` of `items`, and how many more there are: `a, b, and 3 more`.
pub fn first_few(
    items: impl IntoIterator<Item = impl Display>,
    limit: usize,
    separator: &str,
) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(limit).map(|item| item.to_string()).collect();
    match items.count() {
        0 => {}
        more => shown.push(format!("and {more} more")),
    }
    shown.join(separator)
}

/// `text` with every control code spelled out, line breaks included, so that it is safe to print.
pub fn plain(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_control(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    Cow::Owned(safe)
}

/// The same JSON or TOML, safe to print. Both let strings hold the control codes above `~`, and
/// both read `\u202e` as that character.
pub fn plain_json(json: &str) -> Cow<'_, str> {
    let is_unsafe = |c| c > '~' && is_control(c);
    if json.bytes().all(|byte| byte <= b'~') {
        return Cow::Borrowed(json);
    }
    let spell = |c| if is_unsafe(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    json.chars().map(spell).collect()
}

/// Unicode's line separators and direction marks rearrange a line just as control codes do.
fn is_control(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_codes_are_spelled_out() {
        assert_eq!(plain("a\x1b[2J\r\n\u{9b}\u{202e}µ"), r"a\u{1b}[2J\r\n\u{9b}\u{202e}µ");
        assert!(matches!(plain("gemm<float, 128>"), Cow::Borrowed(_)));
    }
}
