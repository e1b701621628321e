//! The codes of all assumptions and warnings.

use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// What a [`Note`](crate::Note) is about. In `snake_case` it is the name in JSON and for `--allow`.
///
/// The names are released, so none may change. `docs/diagnostics.md` says what each one means, and
/// a test checks that it has a row for each.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "the manual describes each code")]
pub enum Code {
    AllPeers,
    AmbiguousOrder,
    BorrowedProgram,
    CallsOnly,
    ClockStep,
    DenseAllToAll,
    DeviceClock,
    DeviceClockMoved,
    DevicesNotCaptured,
    DifferentSteps,
    EmptyWindow,
    FailedAnchors,
    FailedDispatch,
    GraphMismatch,
    GroupFromTimes,
    GroupedByHost,
    ImpossibleRecords,
    InvalidRecords,
    InvalidTime,
    JobAtRest,
    LargeTrace,
    LinkDropped,
    LogPairing,
    LostHostSpans,
    LostRecords,
    MissingMember,
    MissingRows,
    MixedForms,
    MixedRuns,
    MixedRuntimes,
    NoCommunicators,
    NoDeviceOps,
    NoKernelRows,
    NoOverhead,
    NoSuccessor,
    NonemptyCollectives,
    OneProcessGroup,
    OutsideAnchors,
    OwnClock,
    PairedAcrossNodes,
    PairedByFolder,
    PairedByOrder,
    PartialRanks,
    PartialSender,
    ProfilerReported,
    RankOrder,
    RepairedJson,
    RowsOnly,
    RuleUneven,
    RuleUnmatched,
    SameHost,
    SampledRanks,
    SameOrder,
    SameSteps,
    SameTime,
    SameWindow,
    SavedAlignment,
    SeparateWindows,
    SeveralHosts,
    StaleRows,
    SuspectedWait,
    TracesApart,
    UnidentifiedOps,
    UnknownPeers,
    UnknownPhase,
    UnlinkedCalls,
    UnlinkedCollectives,
    UnmatchedRows,
    UnmatchedRuns,
    UnpairedLog,
    UnreadableGraph,
    UnusableNames,
    UnusablePmu,
    WaitFromTimes,
    WallClockOnly,
}

impl Code {
    /// Every code.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// Its name, such as `same_host`.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_has_one_row_for_each_code() {
        let manual = include_str!("../../../docs/diagnostics.md");
        let first_cells = manual.lines().filter_map(|row| row.strip_prefix("| `")?.split_once('`'));
        let mut documented: Vec<_> = first_cells.map(|(name, _)| name).collect();
        let mut names: Vec<_> = Code::ALL.iter().map(|code| code.name()).collect();
        documented.sort_unstable();
        names.sort_unstable();
        assert_eq!(documented, names);
    }
}
