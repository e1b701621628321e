//! Reading a dispatch's files side by side, within a budget of memory.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use crate::{ReadError, input};

/// How many bytes of files are in memory at one time, however many cores there are.
const BYTES_AT_ONCE: u64 = 1 << 30;

/// Calls `read` on each of `sources`, whose files `path` gives. The results are in their order, and
/// the first error in that order wins, whichever thread met one first.
pub(crate) fn read_all<'a, S: Sync, T: Send>(
    sources: &'a [S],
    path: impl Fn(&'a S) -> &'a Path,
    read: impl Fn(&S) -> Result<T, ReadError> + Sync,
) -> Result<Vec<T>, ReadError> {
    let largest = sources.iter().map(|source| input::expected_size(path(source))).max();
    let fit = usize::try_from(BYTES_AT_ONCE / largest.unwrap_or(0).max(1)).unwrap_or(usize::MAX);
    // A fixed number of workers take files from one queue. With a task for each file, a thread that
    // waits inside one would begin yet another, and the budget would not hold.
    let next = AtomicUsize::new(0);
    let work = |_worker| {
        std::iter::from_fn(|| {
            let index = next.fetch_add(1, Ordering::Relaxed);
            sources.get(index).map(|source| (index, read(source)))
        })
    };
    let workers = 0..fit.clamp(1, rayon::current_num_threads());
    let mut results: Vec<_> = workers.into_par_iter().flat_map_iter(work).collect();
    results.sort_by_key(|&(index, _)| index);
    let failed = results.iter().filter(|(_, result)| result.is_err()).skip(1);
    let also_unreadable = failed.map(|&(index, _)| path(&sources[index]).to_owned()).collect();
    let read: Result<_, _> = results.into_iter().map(|(_, result)| result).collect();
    read.map_err(|first| ReadError { also_unreadable, ..first })
}
