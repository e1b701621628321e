//! The order in which people expect paths.

use std::path::{Component, Path};

/// A key that sorts paths by name, with numbers by their value: `run9` comes before `run10`.
pub fn natural_order(path: &Path) -> impl Ord + use<> {
    let pieces = |name: Component<'_>| {
        let bytes = name.as_os_str().as_encoded_bytes();
        Vec::from_iter(bytes.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(piece))
    };
    let names = path.components().filter(|name| *name != Component::CurDir);
    (Vec::from_iter(names.map(pieces)), path.to_owned())
}

/// The key of one byte, or of a number. That goes by its length and digits, so any length will do.
fn piece(bytes: &[u8]) -> (u8, usize, Vec<u8>) {
    match bytes {
        [byte] if !byte.is_ascii_digit() => (*byte, 0, Vec::new()),
        digits => {
            let digits = Vec::from_iter(digits.iter().copied().skip_while(|&digit| digit == b'0'));
            (b'0', digits.len(), digits)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_go_by_their_value() {
        let sorted = [
            "2026-09-30",
            "2026-10-01",
            "run",
            "run/9",
            "run/10",
            "run0",
            "run02",
            "run2",
            "./run9",
            "run10",
            "run10.json",
            "run99999999999999999999999",
            "runs",
        ];
        let mut paths = sorted;
        paths.reverse();
        paths.sort_by_key(|path| natural_order(Path::new(path)));
        assert_eq!(paths, sorted);
    }
}
