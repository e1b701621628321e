//! Giving a rank that lacks its task graph or its kernel names those of another rank.
//!
//! The ranks of a dispatch run one program, so they share its names. They need not share a graph:
//! in a mixture of experts, the number of tasks depends on the data, and every later task id shifts.
//! So a rank borrows a graph only from one that ran exactly the same tasks, each as many times.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use swimlane_model::{Capture, Code, MissingNames, Note};

use super::content::ProgramFiles;
use super::log::HostLog;
use super::member::MemberFiles;
use super::unpaired::UnpairedCapture;
use crate::{ReadError, ReadOptions};

const BORROWED_GRAPH: &str = "with no task graph of its own, a rank borrows another's; capture \
                              every rank with `--enable-dep-gen`";

/// Reads again each rank that lacks a graph or names, if another rank's suit it.
pub(super) fn fill_gaps<'a>(
    members: &[(&'a MemberFiles, &HostLog)],
    captures: &mut [UnpairedCapture<'a>],
    options: &ReadOptions,
) -> Result<(), ReadError> {
    if !members.iter().filter_map(|(member, _)| member.program.as_ref()).all_equal() {
        return Ok(());
    }
    let mut contexts: Vec<_> = members.iter().map(|(member, _)| member.context.clone()).collect();
    // Reading with another rank's files must not hide that a rank's own are broken.
    let mut notes =
        Vec::from_iter(captures.iter().map(|unpaired| on_broken_files(&unpaired.capture)));
    let mut read_again = |index: usize, context: &ProgramFiles, note: Note| {
        let (member, log) = members[index];
        let mut unpaired = UnpairedCapture::read(member, context, log, options)?;
        // A row for which the graph has no kernel ran on another kind of core.
        if unpaired.capture.kernels.iter().any(|kernel| kernel.func_id.is_none()) {
            return Ok(None);
        }
        notes[index].push(note);
        unpaired.capture.notes.retain(|again| !notes[index].contains(again));
        unpaired.capture.notes.extend_from_slice(&notes[index]);
        unpaired.capture.hint = (context.deps != member.context.deps).then_some(BORROWED_GRAPH);
        Ok::<_, ReadError>(Some(unpaired))
    };
    for (borrower, lender) in graph_lenders(captures) {
        let context =
            ProgramFiles { deps: contexts[lender].deps.clone(), ..contexts[borrower].clone() };
        let note = assumption("task graph", &captures[lender].capture, "ran the same tasks");
        if let Some(unpaired) = read_again(borrower, &context, note)? {
            (captures[borrower], contexts[borrower]) = (unpaired, context);
        }
    }
    let recorded = members.iter().all(|(member, _)| member.program.is_some());
    for (borrower, lender) in name_lenders(captures, recorded) {
        let ProgramFiles { name_maps, kernel_config, .. } = contexts[lender].clone();
        let context = ProgramFiles { name_maps, kernel_config, ..contexts[borrower].clone() };
        let why = if recorded { "ran the same program" } else { "ran the same kernel ids" };
        let note = assumption("kernel names", &captures[lender].capture, why);
        if let Some(unpaired) = read_again(borrower, &context, note)? {
            captures[borrower] = unpaired;
        }
    }
    Ok(())
}

fn on_broken_files(capture: &Capture) -> Vec<Note> {
    let is_one = |note: &&Note| matches!(note.code, Code::UnreadableGraph | Code::UnusableNames);
    capture.notes.iter().filter(is_one).cloned().collect()
}

fn assumption(what: &str, lender: &Capture, why: &str) -> Note {
    let rank = lender.rank.unwrap_or_default();
    let message = format!("it has no {what}, and uses the {what} of {rank}, which {why}");
    Note::assumption(Code::BorrowedProgram, message)
}

/// Each rank with no graph, and one with a graph that ran the same tasks equally often. Where such
/// graphs give one task different kernels, none is lent.
fn graph_lenders(captures: &[UnpairedCapture<'_>]) -> Vec<(usize, usize)> {
    let (borrowers, lenders): (Vec<_>, Vec<_>) = (0..captures.len())
        .partition(|&index| captures[index].capture.missing_names == Some(MissingNames::Graph));
    if borrowers.is_empty() || lenders.is_empty() {
        return Vec::new();
    }
    let mut by_tasks = BTreeMap::<_, Vec<usize>>::new();
    for lender in lenders {
        by_tasks.entry(rows_by_task(&captures[lender].capture)).or_default().push(lender);
    }
    let kernels = |&index: &usize| -> BTreeSet<_> {
        let Capture { executions, tasks, kernels, strings, .. } = &captures[index].capture;
        executions
            .iter()
            .map(|it| (&strings[tasks[it.task].label], kernels[it.kernel].func_id))
            .collect()
    };
    by_tasks.retain(|_, alike| alike.len() == 1 || alike.iter().map(kernels).all_equal());
    let lender = |index: usize| Some(by_tasks.get(&rows_by_task(&captures[index].capture))?[0]);
    borrowers.into_iter().filter_map(|index| Some((index, lender(index)?))).collect()
}

/// How many kernel rows each task has, by its label.
fn rows_by_task(capture: &Capture) -> BTreeMap<&str, usize> {
    let mut rows = BTreeMap::new();
    for execution in capture.executions.iter() {
        *rows.entry(&capture.strings[capture.tasks[execution.task].label]).or_default() += 1;
    }
    rows
}

/// Each rank with a graph but no names, and a rank with names, provided that those all agree.
/// Unless it is `recorded` that they ran one program, the two must have run the same kernel ids.
fn name_lenders(captures: &[UnpairedCapture<'_>], recorded: bool) -> Vec<(usize, usize)> {
    let with = |missing| {
        (0..captures.len()).filter(move |&it| captures[it].capture.missing_names == missing)
    };
    let kernels = |index: usize| -> BTreeMap<_, _> {
        let Capture { kernels, strings, .. } = &captures[index].capture;
        kernels.iter().map(|kernel| (kernel.func_id, &strings[kernel.name])).collect()
    };
    let mut names = BTreeMap::new();
    if with(None).flat_map(kernels).any(|(id, name)| *names.entry(id).or_insert(name) != name) {
        return Vec::new();
    }
    let lender = |index: usize| {
        let own = kernels(index);
        let suits =
            |other: BTreeMap<_, _>| !other.is_empty() && (recorded || other.keys().eq(own.keys()));
        Some((index, with(None).find(|&other| suits(kernels(other)))?))
    };
    with(Some(MissingNames::NameMap)).filter_map(lender).collect()
}
