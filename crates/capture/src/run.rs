//! What discovery finds: runs, each with the way to read its captures.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use swimlane_model::{Capture, Coverage, DispatchCaptures, Rank, Source};

use crate::dispatch_notes::dispatch_notes;
use crate::{ReadError, input, parallel};

/// Every slice may repeat its name and arguments in a trace. The longest real ones are HLO text.
const MAX_STRING_MIB: usize = 16;

/// What was found below the user's paths.
#[derive(Default)]
pub struct Inventory {
    /// The runs, in the natural order of their folders.
    pub runs: Vec<Run>,
    /// What looked like an input and was passed over.
    pub unused: Vec<Unused>,
}

/// A file or folder that was not used.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unused {
    /// The file or folder.
    pub path: PathBuf,
    /// Why not: a clause with no full stop.
    pub reason: String,
}

impl Unused {
    pub(crate) fn new(path: &Path, reason: impl Into<String>) -> Self {
        Self { path: path.to_owned(), reason: reason.into() }
    }
}

/// Where the run of one file lies.
pub struct Location {
    /// The folder that holds all the run's ranks.
    pub run: PathBuf,
    /// Whether only that folder shows which ranks ran. A lost rank would then go unnoticed if the
    /// files were named one by one.
    pub needs_folder: bool,
}

/// One run's captures, all from one producer.
pub struct Run {
    /// The run's folder, where its traces go by default.
    pub root: PathBuf,
    /// The captures, in any order.
    pub sources: Vec<Source>,
    /// Rank folders that hold no capture at all.
    pub empty_ranks: Vec<(Rank, PathBuf)>,
    /// Whether a dispatch needs every rank.
    pub coverage: Coverage,
    /// Where its digests are, if it is read from those. The sources keep the traces' paths.
    pub digested: Option<Digested>,
    pub(crate) reader: Reader,
}

/// The digests that stand in for a run's captures.
pub struct Digested {
    /// The folder of the run that they were made from.
    pub original_root: PathBuf,
    /// The digest that holds each of the run's sources.
    pub files: Vec<PathBuf>,
    /// Which digests are missing, if some are: a clause with no full stop.
    pub lacking: Option<String>,
}

/// A format's way to read one dispatch, given its run and the indexes of its members.
type Reader = Box<dyn Fn(&Run, &[usize]) -> Result<DispatchCaptures, ReadError> + Send + Sync>;

impl Run {
    /// A run in which each source has a file of its own, which `read` makes a capture of.
    pub(crate) fn by_file(
        root: PathBuf,
        sources: Vec<Source>,
        digested: Option<Digested>,
        read: impl Fn(&Path, &Source) -> Result<Capture, ReadError> + Send + Sync + 'static,
    ) -> Self {
        let reader = Box::new(move |run: &Self, members: &[usize]| {
            let read = |&member: &usize| read(run.file(member), &run.sources[member]);
            let captures = parallel::read_all(members, |&member| run.file(member), read)?;
            let sources = Vec::from_iter(members.iter().map(|&member| &run.sources[member]));
            let notes = dispatch_notes(&sources, &captures);
            Ok(DispatchCaptures { captures, notes, ..DispatchCaptures::default() })
        });
        let (empty_ranks, coverage) = (Vec::new(), Coverage::AnySubset);
        Self { root, sources, empty_ranks, coverage, digested, reader }
    }

    /// The file that is read for source `member`.
    pub fn file(&self, member: usize) -> &Path {
        self.digested
            .as_ref()
            .map_or(&self.sources[member].path, |digested| &digested.files[member])
    }

    /// About how many bytes the files of `members` hold once they are unzipped.
    pub fn size(&self, members: &[usize]) -> u64 {
        let files = BTreeSet::from_iter(members.iter().map(|&member| self.file(member)));
        files.into_iter().map(input::expected_size).fold(0, u64::saturating_add)
    }

    /// Reads the captures of one dispatch. `members` index [`Run::sources`], and each has records.
    pub fn read(&self, members: &[usize]) -> Result<DispatchCaptures, ReadError> {
        let dispatch = (self.reader)(self, members)?;
        let mut captures = dispatch.captures.iter();
        if let Some(capture) = captures.find(|it| it.strings.longest() > MAX_STRING_MIB << 20) {
            return Err(ReadError::new(
                &capture.path,
                format!("a name or an argument of its events is longer than {MAX_STRING_MIB} MiB"),
                "Check that the capture's files are as they were written",
            ));
        }
        Ok(dispatch)
    }
}
