//! Writing a file whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use atomic_write_file::AtomicWriteFile;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::ends_in;
use crate::failure::Failure;

const BUFFER_BYTES: usize = 1 << 18;
const FLUSH_INTERVAL: Duration = Duration::from_millis(50);

/// Writes `path` with what `fill` gives, gzipped if it ends in `.gz`. Until that is complete the
/// file has no name, so neither a crash nor a second writer can leave a part of one. A link is
/// followed, as a shell's `>` follows it.
pub(crate) fn write<T>(
    path: &Path,
    fill: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<T>,
) -> Result<T, Failure> {
    let attempt = || {
        // Renaming over /dev/null or a pipe would replace it.
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return encode(path, &mut File::options().write(true).open(path)?, fill);
        }
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        let real = path.canonicalize().or_else(|_| detach(path).map(|()| path.to_owned()))?;
        let mut file = AtomicWriteFile::open(real)?;
        let result = flushing(file.try_clone()?, || encode(path, &mut file, fill))?;
        file.commit().map(|()| result)
    };
    attempt().map_err(|error| Failure::write(path, &error))
}

/// Removes a link, a pipe or a device at `path`, so that a write there goes nowhere else.
pub(crate) fn detach(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if !found.is_file() && !found.is_dir() => fs::remove_file(path),
        _ => Ok(()),
    }
}

fn encode<T>(
    path: &Path,
    file: &mut (dyn Write + Send),
    fill: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<T>,
) -> io::Result<T> {
    let buffered = |out: &mut (dyn Write + Send)| {
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, out);
        let result = fill(&mut out)?;
        out.flush().map(|()| result)
    };
    if !ends_in(path, "gz") {
        return buffered(file);
    }
    let mut zipped = GzEncoder::new(file, Compression::new(2));
    let result = buffered(&mut zipped)?;
    zipped.finish().map(|_| result)
}

/// Sends `file` to the disk while `work` fills it, so that little is left to wait for at the end.
fn flushing<T>(file: File, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let (working, done) = mpsc::channel::<()>();
    let flusher = thread::Builder::new().spawn(move || {
        while done.recv_timeout(FLUSH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            file.sync_data()?;
        }
        Ok(())
    });
    let result = work();
    drop(working);
    // The system reports a failed write once, perhaps to the flusher.
    let flushed = flusher.ok().and_then(|flusher| flusher.join().ok()).unwrap_or(Ok(()));
    result.and_then(|value| flushed.map(|()| value))
}
