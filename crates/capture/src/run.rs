//! One run's captures, and the way to read them.

use std::path::PathBuf;

use swimlane_model::{Coverage, DispatchCaptures, Rank, Source};

use crate::ReadError;

/// Every slice may repeat its name and arguments in a trace. The longest real ones are HLO text.
const MAX_STRING_MIB: usize = 16;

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
    pub(crate) reader: Box<dyn Reader>,
}

impl Run {
    /// Reads the captures of one dispatch. `members` index [`Run::sources`], and each has records.
    pub fn read(&self, members: &[usize]) -> Result<DispatchCaptures, ReadError> {
        let loaded = self.reader.read(members)?;
        match loaded.captures.iter().find(|it| it.strings.longest() > MAX_STRING_MIB << 20) {
            Some(capture) => Err(ReadError::new(
                &capture.path,
                format!("a name or an argument of its events is longer than {MAX_STRING_MIB} MiB"),
                "Check that the capture's files are as they were written",
            )),
            None => Ok(loaded),
        }
    }
}

/// A format's way to read one dispatch. It keeps what dispatches share, such as parsed host logs.
pub(crate) trait Reader: Send + Sync {
    fn read(&self, members: &[usize]) -> Result<DispatchCaptures, ReadError>;
}
