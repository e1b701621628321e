//! Processes and threads: a process for each view, and one thread or more for each lane.
//!
//! Viewers drop slices that cross on one thread, so a lane gets a thread for each row that it
//! needs.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::io;

use swimlane_model::{Domain, Lane, LaneId, RowPacker, SliceId, View};

use super::capture::ChromeCapture;
use super::json::{Events, Thread};

/// Threads that have no id in the converter's scheme are numbered from here.
const FIRST_SPARE_TID: u64 = 1_000_000;
/// The converter leaves room for this many threads a core or scheduler.
const TIDS_PER_LANE: u64 = 10;

/// The thread on which each slice of one capture is drawn.
pub(super) struct Threads<'a> {
    pub(super) chrome: ChromeCapture<'a>,
    /// The slices that are shown, lane by lane, and each before those inside it.
    pub(super) shown: Vec<SliceId>,
    /// Runs parallel to the capture's slices.
    of_slice: Vec<Option<Thread>>,
    lanes: Vec<(Thread, LaneId)>,
    taken: HashSet<Thread>,
}

impl<'a> Threads<'a> {
    pub(super) fn new(chrome: ChromeCapture<'a>) -> Self {
        let capture = chrome.capture;
        let slices =
            capture.drawing.slices.entries().filter(|(_, slice)| chrome.shows(chrome.view(slice)));
        let keyed = slices.map(|(id, slice)| {
            let (lane, span) = (&capture.drawing.lanes[slice.lane], chrome.span(slice));
            ((lane.view, lane.group, lane.order, slice.lane), span.start, Reverse(span.end), id)
        });
        let mut sorted: Vec<_> = keyed.collect();
        sorted.sort_unstable();

        let of_slice = vec![None; capture.drawing.slices.len()];
        let (shown, lanes, taken) = Default::default();
        let mut threads = Self { chrome, shown, of_slice, lanes, taken };
        for on_lane in sorted.chunk_by(|a, b| a.0 == b.0) {
            let (mut packer, mut rows) = (RowPacker::default(), Vec::new());
            for &((view, .., lane), .., id) in on_lane {
                let slice = &capture.drawing.slices[id];
                let name = &capture.strings[slice.name];
                // The converter draws a `resolve` phase on the row below the phase that it lies in.
                let is_inner = name == "resolve"
                    && capture.strings[capture.drawing.lanes[lane].name].starts_with("Sched_");
                let (span, may_nest) = (threads.chrome.span(slice), view != View::SchedulerView);
                let row = packer.place(span, is_inner.into(), may_nest);
                rows.resize(rows.len().max(row + 1), None);
                let thread = *rows[row].get_or_insert_with(|| threads.open(lane, row as u64));
                threads.of_slice[id.index()] = Some(thread);
                threads.shown.push(id);
            }
        }
        threads
    }

    /// The thread of `slice`, if it is shown.
    pub(super) fn of(&self, slice: SliceId) -> Option<Thread> {
        self.of_slice[slice.index()]
    }

    fn open(&mut self, id: LaneId, row: u64) -> Thread {
        let chrome = &self.chrome;
        let lane = &chrome.capture.drawing.lanes[id];
        let pid = pid(chrome, lane.view);
        let wanted = converter_tid(lane, &chrome.capture.strings[lane.name], row);
        let wanted = wanted.filter(|&tid| chrome.has_converter_layout() && tid < FIRST_SPARE_TID);
        let wanted =
            wanted.map(|tid| Thread { pid, tid }).filter(|&thread| self.taken.insert(thread));
        let thread =
            wanted.unwrap_or(Thread { pid, tid: FIRST_SPARE_TID + self.lanes.len() as u64 });
        self.lanes.push((thread, id));
        thread
    }

    /// Writes the names and the order of the processes and threads.
    pub(super) fn write(&self, events: &mut Events<'_>) -> io::Result<()> {
        let (chrome, capture) = (&self.chrome, self.chrome.capture);
        let mut describe = |thread, what: &str, key: &str, value: serde_json::Value| {
            events.event('M', thread, |event| {
                event.field("cat", "__metadata")?.field("name", what)?;
                event.args(|args| args.field(key, value).map(drop))
            })
        };
        let views = (self.lanes.iter().map(|&(_, lane)| capture.drawing.lanes[lane].view))
            .chain(capture.drawing.counters.iter().map(|counter| counter.view));
        for view in views.filter(|&view| chrome.shows(view)).collect::<BTreeSet<_>>() {
            let process = Thread { pid: pid(chrome, view), tid: 0 };
            let name = format!("{}{}", chrome.prefix, process_name(chrome, view));
            describe(process, "process_name", "name", name.into())?;
            let sort_index = chrome.first_pid + view as u64;
            describe(process, "process_sort_index", "sort_index", sort_index.into())?;
        }
        for &(thread, lane) in &self.lanes {
            let Lane { group, name, .. } = capture.drawing.lanes[lane];
            let name = match group {
                Some(group) => format!("{} / {}", &capture.strings[group], &capture.strings[name]),
                None => capture.strings[name].to_owned(),
            };
            describe(thread, "thread_name", "name", name.into())?;
        }
        Ok(())
    }
}

pub(super) fn pid(chrome: &ChromeCapture<'_>, view: View) -> u64 {
    let of_view = match view {
        View::Orchestrator => 1,
        View::Scheduler => 2,
        View::SchedulerView => 3,
        View::Worker => 4,
        View::GraphExecution => 5,
        View::Lifecycle => 6,
        View::Host => 7,
    };
    chrome.first_pid + of_view
}

/// The id that the converter gives this row of the lane, if it has such a row.
fn converter_tid(lane: &Lane, name: &str, row: u64) -> Option<u64> {
    let order = u64::from(lane.order);
    let spaced = |first| (row < TIDS_PER_LANE).then_some(first + order * TIDS_PER_LANE + row);
    let single = |tid| (row == 0).then_some(tid);
    match (lane.view, name.strip_prefix("AICPU_")) {
        (View::Worker, Some(thread)) => single(19_000 + u64::from(thread.parse::<u32>().ok()?)),
        (View::Worker | View::SchedulerView, _) => spaced(10_000),
        (View::Scheduler, _) => spaced(30_000),
        (View::Orchestrator, _) => single(4_000 + order),
        (View::GraphExecution, _) => single(5_000 + order),
        (View::Lifecycle, _) => single(60_000 + order),
        (View::Host, _) => None,
    }
}

fn process_name(chrome: &ChromeCapture<'_>, view: View) -> String {
    let capture = chrome.capture;
    let lanes = || capture.drawing.lanes.iter().filter(|lane| lane.view == view);
    let has = |prefix| lanes().any(|lane| capture.strings[lane.name].starts_with(prefix));
    match view {
        _ if !chrome.has_converter_layout() => view.name(),
        View::Orchestrator if lanes().any(|lane| lane.domain == Domain::Own) => {
            let title = capture.facts.iter().find(|(key, _)| *key == "orchestrator");
            return format!("AICPU {}", title.map_or("Orchestrator", |(_, title)| title));
        }
        View::Orchestrator if has("Host_") => "Host Orchestrator",
        View::Orchestrator => "Host Prepare",
        View::Scheduler if has("Scheduler_") => "AICore Scheduler",
        View::Scheduler => "AICPU Scheduler",
        View::Lifecycle => "AICPU Lifecycle",
        _ => view.name(),
    }
    .to_owned()
}
