//! Keeping names from inputs as text, in Markdown.

pub use swimlane_model::text::{plain, plain_json};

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
    fn markup_in_a_name_stays_text() {
        assert_eq!(markdown("gate_up_proj"), "gate_up_proj");
        assert_eq!(markdown("_a_ *b* |c|"), r"\_a\_ \*b\* \|c\|");
        assert_eq!(markdown("<img src=x> [a](http://b)"), r"\<img src=x\> \[a\](http\://b)");
        assert_eq!(markdown("- a\n# b"), r"\- a\\n\# b");
    }
}
