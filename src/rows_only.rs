//! Traces that show each rank's row of compute and waits, and the kernels of a few ranks or none.

use std::collections::BTreeSet;

use swimlane_capture::{Coverage, ReadError, ReadOptions, discover};
use swimlane_model::{Capture, Code, Note};
use swimlane_timeline::{Timeline, wording};

use crate::plan::{DispatchWork, Plan};

/// About twelve million slices, beyond which Perfetto's UI may fail to open a trace.
const MOST_INPUT_BYTES: u64 = 4_000_000_000;
/// A finding can blame hundreds of ranks, and the first few show what they all do.
const MOST_SUSPECTS: usize = 8;

/// Whose slices a trace shows, if not everyone's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RowsOnly {
    /// Nobody's, as the user asked.
    AsAsked,
    /// Nobody's, since there are too many.
    TooLarge,
    /// Nobody's, since digests have none.
    OfDigests,
    /// Those of the suspects and of one typical peer.
    WithSuspects,
}

impl RowsOnly {
    /// Why the traces of `plan` cannot show everything, if they cannot. The user may `insist`.
    pub(crate) fn needed_for(plan: &Plan, insist: bool) -> Option<Self> {
        // With few ranks, the suspects would be most of the job.
        let is_too_large = |DispatchWork { run, dispatch, .. }: DispatchWork<'_>| {
            dispatch.members.len() > MOST_SUSPECTS
                && run.input.size(&dispatch.members) > MOST_INPUT_BYTES
        };
        if plan.runs.iter().any(|run| run.input.digested.is_some()) {
            Some(Self::OfDigests)
        } else {
            (!insist && plan.work().any(is_too_large)).then_some(Self::TooLarge)
        }
    }

    /// Draws what is to be drawn in `timeline`, which was read without slices, and says what is not.
    pub(crate) fn apply(
        self,
        work: DispatchWork<'_>,
        timeline: &mut Timeline,
    ) -> Result<Note, ReadError> {
        let wanted = suspects_and_peer(timeline);
        let mut drawn = BTreeSet::new();
        if self == Self::WithSuspects {
            for (at, capture) in read_again(work, &wanted)? {
                drawn.extend(timeline.captures[at].redraw(capture).then_some(at));
            }
        }
        for (_, aligned) in
            timeline.captures.iter_mut().enumerate().filter(|it| !drawn.contains(&it.0))
        {
            for counts in [&mut aligned.capture.records, &mut aligned.capture.kernel_rows] {
                counts.undraw("rows_only", counts.drawn);
            }
        }
        let names = |chosen: &BTreeSet<usize>| {
            let ranks = chosen.iter().filter_map(|&at| timeline.captures[at].capture.rank);
            wording::ranks(&Vec::from_iter(ranks))
        };
        let rows = "the trace has only each rank's row of compute and waits";
        let more = format!("`--detail suspects` adds all of {}", names(&wanted));
        let message = match self {
            Self::AsAsked => format!("{rows}. {more}"),
            Self::TooLarge => format!(
                "the job is too large for Perfetto to open, so {rows}. {more}, and `--detail blocks` \
                 draws everything"
            ),
            Self::OfDigests => {
                format!("digests hold no slices, so {rows}. {more} from their traces")
            }
            Self::WithSuspects if drawn == wanted => {
                format!("{rows}, but all of {}: any suspects, and a typical peer", names(&drawn))
            }
            Self::WithSuspects => format!(
                "the trace has only the row of compute and waits for most ranks, and for {} too: a \
                 file has changed, or a step was taken out of its clock. Draw those with `--ranks`",
                names(&(&wanted - &drawn))
            ),
        };
        Ok(Note::warning(Code::RowsOnly, message))
    }
}

/// The captures that are worth a close look: those that the findings blame, and one that they do not.
fn suspects_and_peer(timeline: &Timeline) -> BTreeSet<usize> {
    let ranks = Vec::from_iter(timeline.ranks().map(|(rank, _)| rank));
    let findings = timeline.analysis.findings.iter();
    let blamed = findings.filter(|it| it.ranks.len() < ranks.len()).flat_map(|it| &it.ranks);
    let blamed = Vec::from_iter(blamed.filter_map(|rank| ranks.binary_search(rank).ok()));
    let is_blamed = BTreeSet::from_iter(&blamed);
    // The typical peer is the one whose time in compute is the median.
    let compute_ns = timeline.analysis.ranks.iter().map(|rank| rank.compute_ns);
    let mut peers = Vec::from_iter(compute_ns.zip(0..).filter(|(_, at)| !is_blamed.contains(at)));
    peers.sort_unstable();
    let peer = peers.get(peers.len() / 2).map(|&(_, at)| at);
    blamed.iter().copied().take(MOST_SUSPECTS).chain(peer).collect()
}

/// The `wanted` captures of `work` with their drawings, each with its index.
fn read_again(
    work: DispatchWork<'_>,
    wanted: &BTreeSet<usize>,
) -> Result<Vec<(usize, Capture)>, ReadError> {
    let (run, options) = (&work.run.input, ReadOptions { draw: true, ..work.request.read.clone() });
    let source = |at: usize| &run.sources[work.dispatch.members[at]];
    let paths = match run.coverage {
        Coverage::AnySubset => wanted.iter().map(|&at| source(at).path.clone()).collect(),
        // Such ranks share their logs, which only the run's folder shows.
        _ => vec![run.digested.as_ref().map_or(&run.root, |it| &it.original_root).clone()],
    };
    let found = discover(&paths, &options).map_err(|error| ReadError {
        remedy: "`--detail suspects` needs the traces themselves. Run it where they are, in the \
                 folder in which any digests were made"
            .to_owned(),
        ..error
    })?;
    let mut captures = Vec::new();
    for run in &found.runs {
        for (member, again) in run.sources.iter().enumerate() {
            // One file can hold several ranks.
            let is_same = |&&at: &&usize| {
                source(at).path == again.path
                    && (again.part.is_none() || source(at).rank == again.rank)
            };
            if let Some(&at) = wanted.iter().find(is_same) {
                captures
                    .extend(run.read(&[member])?.captures.into_iter().take(1).map(|it| (at, it)));
            }
        }
    }
    Ok(captures)
}
