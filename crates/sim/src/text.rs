//! Writing large text files piece by piece.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// Writes a new file.
pub(crate) fn create<T>(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<T>,
) -> io::Result<T> {
    finish(path, File::create(path), fill)
}

/// Adds to a file.
pub(crate) fn append(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> io::Result<()> {
    finish(path, File::options().append(true).open(path), fill)
}

fn finish<T>(
    path: &Path,
    file: io::Result<File>,
    fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<T>,
) -> io::Result<T> {
    let written = file.and_then(|file| {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        let value = fill(&mut out)?;
        out.flush().map(|()| value)
    });
    written.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
}

/// Writes each item, with `separator` between them.
pub(crate) fn list<W: Write, T>(
    out: &mut W,
    items: impl IntoIterator<Item = T>,
    separator: &str,
    mut write: impl FnMut(&mut W, T) -> io::Result<()>,
) -> io::Result<()> {
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.write_all(separator.as_bytes())?;
        }
        write(out, item)?;
    }
    Ok(())
}
