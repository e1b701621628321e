//! Parsing the two halves of a large records file side by side.
//!
//! The runtime starts each top-level key on a line of its own. Two bytes there turn the file into
//! two objects. The first is valid JSON only if the cut was between top-level keys.
//!
//! With one large rank there is no other work for a second core, so this shortens the whole merge.

use std::ops::Range;

use memchr::memmem;

use super::wire::File;

/// What the runtime writes between two top-level entries, with the next key's quote.
const SEAM: &[u8] = b",\n  \"";

/// Calls `then` on the file in `text`, unless it has no seam or something is wrong with it. Either
/// way `text` is left as it was, so that a parse of the whole can say what.
pub(super) fn parse<T>(text: &mut [u8], then: impl FnOnce(File<'_>) -> T) -> Option<T> {
    let cut = seam(text)?;
    text[cut.clone()].copy_from_slice(b"}{");
    let half = |half| serde_json::from_str::<File<'_>>(str::from_utf8(half).ok()?).ok();
    let (first, second) = text.split_at(cut.start + 1);
    let (first, second) = rayon::join(|| half(first), || half(second));
    let result = first.zip(second).and_then(|(first, second)| first.join(second)).map(then);
    text[cut].copy_from_slice(&SEAM[..2]);
    result
}

/// The comma and line break of the seam that is nearest to the middle.
fn seam(text: &[u8]) -> Option<Range<usize>> {
    let middle = text.len() / 2;
    let before = memmem::rfind(&text[..middle], SEAM);
    let after = memmem::find(&text[middle..], SEAM).map(|at| middle + at);
    let at = before.into_iter().chain(after).min_by_key(|at| at.abs_diff(middle))?;
    Some(at..at + 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The level and the number of core rows.
    fn read(text: &str) -> Option<(u64, usize)> {
        let mut bytes = text.as_bytes().to_vec();
        let summary = |file: File<'_>| {
            (file.chip_swimlane_level.unwrap().0, file.aicore_tasks.unwrap().len())
        };
        let result = parse(&mut bytes, summary);
        assert_eq!(bytes, text.as_bytes());
        result
    }

    #[test]
    fn the_halves_add_up() {
        let text = "{\n  \"chip_swimlane_level\": 4,\n  \"aicore_tasks\": [[0, 1, 1, 5, 6]]\n}";
        assert_eq!(read(text), Some((4, 1)));
    }

    #[test]
    fn a_cut_inside_a_value_or_between_equal_keys_is_not_taken() {
        let inside =
            r#"{"chip_swimlane_level": 4, "metadata": {"a": 1,SEAM"b": 2}, "aicore_tasks": []}"#;
        let equal = r#"{"chip_swimlane_level": 4, "aicore_tasks": [],SEAM"aicore_tasks": []}"#;
        for text in [inside, equal] {
            assert_eq!(read(&text.replace("SEAM", "\n  ")), None);
        }
    }
}
