//! Keeping names from inputs as text, in a terminal, in JSON and in Markdown.

use std::borrow::Cow;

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

/// The same JSON, safe to print. JSON itself lets strings hold the control codes above U+001F.
pub fn plain_json(json: String) -> String {
    let is_unsafe = |c| c > '~' && is_control(c);
    if !json.contains(is_unsafe) {
        return json;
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

/// `text` as one line of Markdown that shows exactly that text.
pub(crate) fn markdown(text: &str) -> String {
    let text = plain(text);
    let mut safe = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let is_markup = match c {
            '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '|' | '#' | '~' | '&' | '$' | '@' => true,
            // Inside a word an underscore is no emphasis, and kernel names are full of them.
            '_' => {
                !(before.ends_with(char::is_alphanumeric)
                    && after.starts_with(char::is_alphanumeric))
            }
            ':' => after.starts_with("//"),
            '.' => before.ends_with("www"),
            '-' | '+' | '=' => {
                before.is_empty() && !after.starts_with(|c: char| c.is_ascii_digit())
            }
            _ => false,
        };
        if is_markup {
            safe.push('\\');
        }
        safe.push(c);
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_codes_are_spelled_out() {
        assert_eq!(plain("a\x1b[2J\r\n\u{9b}\u{202e}µ"), r"a\u{1b}[2J\r\n\u{9b}\u{202e}µ");
        assert!(matches!(plain("gemm<float, 128>"), Cow::Borrowed(_)));
    }

    #[test]
    fn markup_in_a_name_stays_text() {
        assert_eq!(markdown("gate_up_proj"), "gate_up_proj");
        assert_eq!(markdown("_a_ *b* |c|"), r"\_a\_ \*b\* \|c\|");
        assert_eq!(markdown("<img src=x> [a](http://b)"), r"\<img src=x\> \[a\](http\://b)");
        assert_eq!(markdown("- a\n# b"), r"\- a\\n\# b");
    }
}
