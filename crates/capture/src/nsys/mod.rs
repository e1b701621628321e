//! The SQLite export of Nsight Systems.
//!
//! [`session`] finds which processes of a file are ranks. [`tables`] turns the rows of one of them
//! into events, and [`nccl`] finds NCCL's calls among those.

mod nccl;
mod session;
mod tables;

use std::path::Path;

use swimlane_model::{Capture, ClockKind, Code, Note, Source};

use self::session::Session;
use crate::discover::identity::{Identity, Probe, Process};
use crate::discover::path_hints::{self, file_name, rank_in, run_folder};
use crate::discover::walk::Search;
use crate::format::Format;
use crate::sqlite::{Database, is_database};
use crate::{ReadError, ReadOptions, events};

const REMEDY: &str =
    "Export it again: `nsys export --type sqlite --include-json true FILE.nsys-rep`";
const BY_DEVICE: &str = "a Nsight Systems file gives no rank to each of its processes, so they are \
                         numbered in the order of their GPUs";

pub(crate) struct Nsys;

impl Format for Nsys {
    fn probe(&self, path: &Path, search: &Search<'_>) -> Probe {
        let name = file_name(path).to_ascii_lowercase();
        if let Some(stem) = [".nsys-rep", ".qdrep"].iter().find_map(|it| name.strip_suffix(it)) {
            let export = format!("{}.sqlite", &file_name(path)[..stem.len()]);
            return Probe::Unusable(
                match search.files_in(path.parent().unwrap_or(path), &export).next() {
                    Some(_) => "its export beside it is read instead",
                    None => {
                        "export it first: `nsys export --type sqlite --include-json true FILE.nsys-rep`"
                    }
                },
            );
        }
        let is_named = name.ends_with(".sqlite") || name.ends_with(".sqlite3");
        if !(is_named || search.is_given(path) && is_database(path)) {
            return Probe::Other;
        }
        let rank = path_hints::rank(path);
        let is_own = |name: &str| rank.is_some() && rank_in(name) == rank;
        let process = rank.map_or(Process::Alone, Process::Rank);
        let file = Identity { process, ..Identity::new(path, run_folder(path, is_own)) };
        let session = match Database::open(path, REMEDY) {
            Ok(database) if !database.has("StringIds") && !database.has("META_DATA_EXPORT") => {
                return Probe::Other;
            }
            Err(_) if !is_named => return Probe::Other,
            Ok(database) if !search.is_glance => Session::read(&database).ok(),
            _ => None,
        };
        match session {
            Some(session) if session.ranks.is_empty() => {
                Probe::Unusable("it has no kernels and no NVTX ranges; profile with `-t cuda,nvtx`")
            }
            Some(session) => Probe::Captures(session.describe(&file)),
            // To pass over a damaged file would silently leave out its rank.
            None => Probe::Captures(vec![file]),
        }
    }

    fn read(&self, source: &Source, options: &ReadOptions) -> Result<Capture, ReadError> {
        let database = Database::open(&source.path, REMEDY)?;
        let session = Session::read(&database)?;
        let own = session.ranks.iter().copied().find(|&pid| source.part == pid.try_into().ok());
        let changed = || ReadError::new(&source.path, "it changed while it was read", "Try again");
        let mut trace = tables::read(&database, &session, own.ok_or_else(changed)?)?;
        if session.ranks.len() > 1 {
            trace.notes.push(Note::assumption(Code::RankOrder, BY_DEVICE));
        }
        (trace.host, trace.distributed.world_size) = (session.host, source.world_size);
        Ok(events::capture(trace, source, "Nsight Systems", ClockKind::Wall, options))
    }
}
