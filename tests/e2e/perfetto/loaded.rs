//! A trace as Perfetto's trace processor sees it, beside what its timelines say it should hold.

use std::collections::BTreeMap;
use std::fmt::Debug;

use serde_json::Value;
use swimlane_emit::{TraceOptions, Written, count_slices, write_perfetto};
use swimlane_model::{SliceId, View};
use swimlane_timeline::Timeline;
use tempfile::NamedTempFile;

use crate::support::{int, list, perfetto};

/// Each track with its ancestors' names, and a key that sorts tracks as the UI does.
const PATHS: &str = "with recursive paths(id, path, place) as materialized (
    select id, name, name from track where parent_id is null
    union all
    select track.id, path || ' > ' || name,
        place || printf('/%09d', extract_arg(source_arg_set_id, 'sibling_order_rank'))
    from track join paths on track.parent_id = paths.id)";
/// Slices, their arguments, flows, tracks and counter samples.
const QUERIES: [&str; 5] = [
    "select path, name, ts, dur, category
     from slice cross join paths on paths.id = track_id order by slice.id",
    "select slice.id, substr(key, 7) as key,
         coalesce(string_value, cast(int_value as text), cast(real_value as text)) as value
     from slice cross join args using (arg_set_id) where key glob 'debug.*'",
    "select slice_out, slice_in from flow",
    "select distinct path from paths
     where id in (select track_id from slice union select track_id from counter) order by place",
    "select name, ts, value from counter join track on track.id = track_id order by ts",
];

/// A row of the `slice` table.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Row {
    pub(super) path: String,
    pub(super) name: String,
    pub(super) ts: i64,
    pub(super) dur: i64,
    pub(super) category: String,
    pub(super) args: BTreeMap<String, String>,
}

/// One end of an arrow: the dispatch and rank, the slice's name, and its start.
type End = (String, String, i64);

pub(super) struct Loaded {
    pub(super) written: Written,
    /// By their ids.
    pub(super) slices: Vec<Row>,
    pub(super) flows: Vec<(Row, Row)>,
    /// The paths of the tracks that have events, in the order of the UI.
    pub(super) tracks: Vec<String>,
    /// As (track name, time, value).
    pub(super) samples: Vec<(String, i64, f64)>,
}

impl Loaded {
    /// Writes and loads a trace, and checks that Perfetto finds no fault and as many rows as we claim.
    pub(super) fn new(timelines: &[Timeline], options: &TraceOptions) -> Self {
        let mut file = NamedTempFile::new().unwrap();
        let written = write_perfetto(timelines, options, &mut file).unwrap();
        let queries = QUERIES.map(|query| format!("{PATHS} {query}"));
        let tables = perfetto(file.path(), &queries.each_ref().map(String::as_str));
        let [slices, args, flows, tracks, samples] = [0, 1, 2, 3, 4].map(|at| list(&tables[at]));

        let mut slices: Vec<_> = slices.iter().map(row).collect();
        let index = |id: &Value| usize::try_from(id.as_u64().unwrap()).unwrap();
        for arg in args {
            slices[index(&arg["id"])].args.insert(text(&arg["key"]), text(&arg["value"]));
        }
        let slice = |id| slices[index(id)].clone();
        let flows: Vec<_> = flows
            .iter()
            .map(|flow| (slice(&flow["slice_out"]), slice(&flow["slice_in"])))
            .collect();
        assert_eq!((slices.len() as u64, flows.len() as u64), (written.slices, written.flows));
        let (stand_ins, others): (Vec<_>, Vec<_>) =
            slices.iter().partition(|row| row.category == "arrow");
        assert_eq!(others.len() as u64, count_slices(timelines, options));
        assert!(stand_ins.iter().all(|row| !row.path.contains("Worker View")));
        let tracks = tracks.iter().map(|track| text(&track["path"])).collect();
        let sample =
            |row: &Value| (text(&row["name"]), int(&row["ts"]), row["value"].as_f64().unwrap());
        Self { written, slices, flows, tracks, samples: samples.iter().map(sample).collect() }
    }

    /// Loads a trace of single blocks, and checks each of its captures' slices and each arrow.
    pub(super) fn as_meant(timelines: &[Timeline], options: &TraceOptions) -> Self {
        let loaded = Self::new(timelines, options);
        let shift = loaded.named("Trace info").args.get("times_shifted_by_ns");
        let shift = shift.map_or(0, |ns| ns.parse().unwrap());
        let is_alone = timelines.len() == 1;
        let meant = timelines.iter().map(|timeline| Meant { timeline, options, shift, is_alone });

        let recorded =
            loaded.slices.iter().filter(|row| !["summary", "arrow"].contains(&&*row.category));
        let lane = |row: &Row| row.path.rsplit(" > ").next().unwrap().to_owned();
        let slices = recorded.map(|row| (row.end(), row.dur, lane(row)));
        assert_same(slices.collect(), meant.clone().flat_map(Meant::slices).collect());
        let flows = loaded.flows.iter().map(|(from, to)| (from.end(), to.end()));
        assert_same(flows.collect(), meant.flat_map(Meant::flows).collect());
        loaded
    }

    /// The first slice of that name.
    pub(super) fn named(&self, name: &str) -> &Row {
        self.slices.iter().find(|row| row.name == name).unwrap_or_else(|| panic!("no {name}"))
    }

    /// The slices of the tracks whose path ends with `path`.
    pub(super) fn on(&self, path: &str) -> Vec<&Row> {
        self.slices.iter().filter(|row| row.path.ends_with(path)).collect()
    }
}

impl Row {
    /// The slice itself, or the one that it stands for.
    fn end(&self) -> End {
        let groups = self.path.split(" > ").skip_while(|name| name.ends_with(" dispatches"));
        let depth = if self.path.contains(" dispatches > ") { 2 } else { 1 };
        // At the top level, numbers are padded so that they sort.
        let unpadded = |word: &str| word.parse::<u32>().map_or(word.to_owned(), |n| n.to_string());
        let words = groups.take(depth).flat_map(|name| name.split(' ')).map(unpadded);
        let owner = words.collect::<Vec<_>>().join(" ");
        if self.category != "arrow" {
            return (owner, self.name.clone(), self.ts);
        }
        let age: i64 = self.args["target_age_ns"].parse().unwrap();
        (owner, self.args["target"].clone(), self.ts - age)
    }
}

fn row(row: &Value) -> Row {
    let [path, name, category] = ["path", "name", "category"].map(|column| text(&row[column]));
    Row { path, name, ts: int(&row["ts"]), dur: int(&row["dur"]), category, args: BTreeMap::new() }
}

fn text(cell: &Value) -> String {
    cell.as_str().unwrap_or_default().to_owned()
}

fn assert_same<T: Ord + Debug>(mut found: Vec<T>, mut meant: Vec<T>) {
    found.sort();
    meant.sort();
    assert_eq!(found.iter().zip(&meant).find(|(found, meant)| found != meant), None);
    assert_eq!(found.len(), meant.len());
}

/// What a timeline should become, worked out without the writer.
#[derive(Clone, Copy)]
struct Meant<'a> {
    timeline: &'a Timeline,
    options: &'a TraceOptions,
    shift: i64,
    is_alone: bool,
}

impl Meant<'_> {
    /// A slice with its length and lane, if the options keep it.
    fn slice(self, capture: usize, id: SliceId) -> Option<(End, i64, String)> {
        let placed = &self.timeline.captures[capture];
        let (capture, options) = (&placed.capture, self.options);
        let slice = &capture.drawing.slices[id];
        let (lane, span) = (capture.drawing.lanes[slice.lane], placed.slice_span(slice));
        let kept = options.views.as_deref().unwrap_or(View::ALL).contains(&lane.view)
            && span.end.ns() >= options.from_ns.unwrap_or(i64::MIN)
            && span.start.ns() <= options.to_ns.unwrap_or(i64::MAX);
        let rank = capture.rank.map_or("Host".to_owned(), |rank| rank.to_string());
        let owner =
            if self.is_alone { rank } else { format!("dispatch {} {rank}", self.timeline.name) };
        let end = (owner, capture.strings[slice.name].to_owned(), span.start.ns() + self.shift);
        kept.then(|| (end, span.length(), capture.strings[lane.name].to_owned()))
    }

    fn slices(self) -> Vec<(End, i64, String)> {
        let captures = self.timeline.captures.iter().enumerate();
        let ids = captures
            .flat_map(|(at, placed)| placed.capture.drawing.slices.ids().map(move |id| (at, id)));
        ids.filter_map(|(at, id)| self.slice(at, id)).collect()
    }

    fn flows(self) -> Vec<(End, End)> {
        let Timeline { captures, cross_flows, links, analysis, .. } = self.timeline;
        let mut arrows = Vec::new();
        for (at, placed) in captures.iter().enumerate() {
            arrows.extend(
                placed.capture.drawing.flows.iter().map(|flow| [(at, flow.from), (at, flow.to)]),
            );
        }
        let ends = cross_flows.iter().map(|handoff| [handoff.from, handoff.to]);
        arrows.extend(ends.map(|ends| ends.map(|end| (end.capture, end.slice))));
        for (index, link) in links.iter().enumerate() {
            let last = analysis.outcomes[index].last;
            let end = |at: usize, task| (at, captures[at].capture.tasks[task].slice.unwrap());
            let (sender, others): (Vec<&_>, Vec<&_>) =
                link.members.iter().partition(|member| member.capture == last);
            let waits = others.iter().filter_map(|member| Some(end(member.capture, member.waits?)));
            arrows.extend(waits.map(|wait| [end(last, sender[0].sends.unwrap()), wait]));
        }
        let end = |(at, id)| Some(self.slice(at, id)?.0);
        arrows.into_iter().filter_map(|[from, to]| end(from).zip(end(to))).collect()
    }
}
