//! The dumps of PyTorch's Flight Recorder: each rank's last calls, and how far each had got.
//!
//! [`dump`] parses one, which is JSON or a [`pickle`], and [`convert`] turns it into a capture.

mod convert;
mod dump;
mod pickle;

use std::path::Path;

use swimlane_model::{Capture, Source};

use self::dump::Dump;
use crate::discover::identity::{Identity, MAX_WORLD_SIZE, Probe, Process};
use crate::discover::path_hints::{self, name, rank_in, run_folder};
use crate::discover::walk::Search;
use crate::format::Format;
use crate::input::text_head;
use crate::{ReadError, ReadOptions};

/// What PyTorch puts before the rank in a dump's name, unless it is told otherwise.
const DEFAULT_PREFIXES: [&str; 2] = ["nccl_trace_rank_", "comm_lib_trace_rank_"];
/// Keys that only a dump has. One of them is near its start, whether or not it has entries.
const KEYS: [&str; 2] = ["pg_status", "collective_seq_id"];

pub(crate) struct FlightRecorder;

impl Format for FlightRecorder {
    fn probe(&self, path: &Path, search: &Search<'_>) -> Probe {
        let (prefix, rank) = split_name(path);
        // To pass over a damaged dump would make its rank look as if it had left none.
        let is_named_as_dump = rank.is_some() && DEFAULT_PREFIXES.contains(&prefix);
        if !is_named_as_dump && !begins_as_dump(path) {
            return Probe::Other;
        }
        let Some(rank) = rank.or_else(|| path_hints::rank(path)) else {
            return Probe::Unusable(
                "a Flight Recorder dump records no rank; end its name with that, as in dump_3",
            );
        };
        let dump = (!search.is_glance).then(|| Dump::read(path).ok()).flatten();
        let listed = dump.and_then(|dump| dump.least_world_size());
        Probe::Captures(vec![Identity {
            process: Process::Rank(rank),
            least_world_size: listed.max(rank.checked_add(1)),
            ..Identity::new(path, run_folder(path, |name| rank_in(name) == Some(rank)))
        }])
    }

    fn read(&self, source: &Source, options: &ReadOptions) -> Result<Capture, ReadError> {
        Ok(convert::capture(&Dump::read(&source.path)?, source, options))
    }
}

/// The start of a dump's name, and the rank that PyTorch put after that.
fn split_name(path: &Path) -> (&str, Option<u32>) {
    let mut endings = [".json", ".pkl", ".pickle"].iter();
    let stem = endings.find_map(|it| name(path).strip_suffix(it)).unwrap_or(name(path));
    let prefix = stem.trim_end_matches(|c: char| c.is_ascii_digit());
    (prefix, stem[prefix.len()..].parse().ok().filter(|&rank| rank < MAX_WORLD_SIZE))
}

/// Logs and scripts name the keys too, but do not begin as JSON or a pickle does.
fn begins_as_dump(path: &Path) -> bool {
    // A pickle's first byte is no character.
    let head = text_head(path);
    head.trim_start().starts_with(['{', char::REPLACEMENT_CHARACTER])
        && KEYS.iter().any(|key| head.contains(key))
}
