//! Kernel names from a `kernel_config.py`, which is read as data and never run.

use std::collections::BTreeMap;
use std::path::Path;

use super::Names;
use crate::ReadError;
use crate::input::read_text;

/// Reads the entries of `KERNELS` whose `func_id` and `name` are written out.
pub(super) fn read(path: &Path) -> Result<Names, ReadError> {
    let kernels = kernels(&read_text(path)?);
    if kernels.is_empty() {
        return Err(ReadError::new(
            path,
            "it has no `KERNELS` list with a literal `func_id` and `name`, and is never run",
            "Pass a name map with --func-names",
        ));
    }
    Ok(Names { kernels, orchestrator: None })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Token<'a> {
    /// A name or a number.
    Word(&'a str),
    /// The inside of a string.
    Text(&'a str),
    Mark(char),
}

fn kernels(source: &str) -> BTreeMap<u32, String> {
    use Token::{Mark, Text, Word};

    let tokens: Vec<_> = tokens(source).collect();
    let mut kernels = BTreeMap::new();
    let (mut func_id, mut name) = (None, None);
    let (mut depth, mut in_kernels) = (0_usize, false);
    for (at, token) in tokens.iter().enumerate() {
        match (token, &tokens[at + 1..]) {
            (Word("KERNELS"), [Mark('=' | ':' | '+'), ..]) if depth == 0 => in_kernels = true,
            (Mark('[' | '{' | '('), _) => depth += 1,
            (Mark(']' | '}' | ')'), rest) => {
                depth = depth.saturating_sub(1);
                if depth == 1 {
                    kernels.extend(func_id.take().zip(name.take()));
                }
                // The brackets of a type annotation come before the list.
                in_kernels &= depth > 0 || rest.first() == Some(&Mark('='));
            }
            // A value that is more than one token is computed, and cannot be known.
            (Word(key) | Text(key), [Mark(':' | '='), value, Mark(',' | '}' | ')'), ..])
                if in_kernels && depth == 2 =>
            {
                match (*key, value) {
                    ("func_id", Word(id) | Text(id)) => func_id = id.parse().ok(),
                    ("name", Text(text)) => name = Some((*text).to_owned()),
                    _ => {}
                }
            }
            _ => {}
        }
    }
    kernels
}

fn tokens(mut rest: &str) -> impl Iterator<Item = Token<'_>> {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        while rest.starts_with('#') {
            rest = rest.split_once('\n')?.1.trim_start();
        }
        let first = rest.chars().next()?;
        let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| rest.starts_with(quote));
        let (token, length) = if let Some(quote) = quote {
            let inside = string_body(&rest[quote.len()..], quote)?;
            (Token::Text(inside), inside.len() + 2 * quote.len())
        } else if in_word(first) {
            let length = rest.find(|c| !in_word(c)).unwrap_or(rest.len());
            (Token::Word(&rest[..length]), length)
        } else {
            (Token::Mark(first), first.len_utf8())
        };
        rest = &rest[length..];
        Some(token)
    })
}

/// The text before the first `quote` that is not escaped.
fn string_body<'a>(text: &'a str, quote: &str) -> Option<&'a str> {
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        if c == '\\' {
            chars.next();
        } else if text[at..].starts_with(quote) {
            return Some(&text[..at]);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_literal_entries_of_the_list_count() {
        let source = r#"
"""Don't read KERNELS = [{"func_id": 8, "name": "doc"}]."""
OTHER = [{"func_id": 9, "name": "other"}]
KERNELS: list[dict] = [
    {"func_id": 0, "name": "qk", "source": str(ROOT / "a\"]" / "qk.cpp"), "core_type": "aic"},
    # {"func_id": 1, "name": "commented"},
    {
        'name': 'softmax',
        'extra': {"name": "inner"},
        'func_id': 2
    },
    dict(func_id=3, name="pv"),
    {"func_id": 4, "name": f"up_{n}"},
    {"func_id": 5, "name": "a" + suffix},
    {"func_id": BASE + 6, "name": "computed"},
]
LATER = [{"func_id": 7, "name": "later"}]
"#;
        let expected =
            [(0, "qk"), (2, "softmax"), (3, "pv")].map(|(id, name)| (id, name.to_owned()));
        assert_eq!(kernels(source), expected.into());
    }

    #[test]
    fn a_file_cut_anywhere_gives_no_false_name() {
        let source = "KERNELS = [{'func_id': 12, 'name': '矩阵'}]";
        for (at, _) in source.char_indices() {
            assert!(kernels(&source[..at]).iter().all(|(&id, name)| id == 12 && name == "矩阵"));
        }
    }
}
