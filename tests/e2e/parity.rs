//! Our Chrome JSON and table against those of simpler's converter, for every capture that has a
//! reference. Each allowance here is a difference that `docs/migrating.md` lists.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{files, int, list, perfetto, public, read_json, run, scratch};

/// A records file, and the folder with what the converter made of it.
struct Case {
    name: String,
    records: PathBuf,
    reference: PathBuf,
}

impl Case {
    fn all() -> Vec<Self> {
        let root = public("simpler");
        let traces =
            files(&root).into_iter().filter(|path| path.ends_with("merged_swimlane.json.gz"));
        let case = |trace: PathBuf| {
            let reference = trace.parent().unwrap().to_owned();
            let name =
                reference.strip_prefix(&root).unwrap().to_str().unwrap().replace(".reference", "");
            let is_records = |path: &PathBuf| path.to_str().unwrap().ends_with("_records.json");
            let records = files(root.join(&name)).into_iter().find(is_records).unwrap();
            Self { name, records, reference }
        };
        let cases: Vec<_> = traces.map(case).collect();
        assert!(cases.len() >= 50, "only {} references", cases.len());
        cases
    }

    fn theirs(&self) -> Value {
        let text = swimlane_capture::read_text(&self.reference.join("merged_swimlane.json.gz"));
        serde_json::from_str(&text.unwrap()).unwrap()
    }

    fn convert(&self, trace: &Path) -> Value {
        run(&[&self.records, &"-o", &trace]).exits(0);
        read_json(trace)
    }

    /// By how much the converter scaled device time, if it drew between two anchors.
    fn stretch(&self, theirs: &Value) -> Option<f64> {
        let chosen = theirs["metadata"]["clock_alignment"]["selected_sample_idx"].as_object()?;
        let metadata = read_json(&self.records)["metadata"].take();
        let [opening, closing] =
            ["pre_host_orchestration", "post_device_execution"].map(|position| {
                let mut samples = list(&metadata["clock_anchors"]["samples"]).iter();
                let sample = samples
                    .find(|s| s["position"] == position && s["sample_idx"] == chosen[position]);
                let field = |key| int(&sample.unwrap()[key]);
                (field("host_before_ns").midpoint(field("host_after_ns")), field("device_cycles"))
            });
        let nominal_ns =
            (closing.1 - opening.1) as f64 * 1e9 / int(&metadata["clock_freq_hz"]) as f64;
        Some((closing.0 - opening.0) as f64 / nominal_ns)
    }

    /// Whether a task has different kernels on its two vector cores, which the converter misnames.
    fn has_two_vector_kernels(&self) -> bool {
        let graph = self.records.with_file_name("deps.json");
        let differ = |task: &Value| {
            let [first, second] = [1, 2].map(|slot| int(&task["kernel_ids"][slot]));
            first >= 0 && second >= 0 && first != second
        };
        graph.exists() && list(&read_json(graph)["tasks"]).iter().any(differ)
    }
}

/// What must be equal for two slices to be the same: (on the host's clock, pid, lane, label).
type Key = (bool, i64, String, String);

struct Trace<'a> {
    /// Each list is in time order.
    slices: BTreeMap<Key, Vec<&'a Value>>,
    /// The (pid, producer, consumer) of the dependency arrows.
    edges: BTreeSet<(i64, &'a str, &'a str)>,
    processes: BTreeMap<i64, &'a Value>,
}

impl<'a> Trace<'a> {
    /// With `by_task`, kernels on vector cores are told apart by their task alone.
    fn new(json: &'a Value, by_task: bool) -> Self {
        let events = list(&json["traceEvents"]);
        let with =
            |key: &'static str, value: &'static str| events.iter().filter(move |e| e[key] == value);
        let thread = |event: &Value| (int(&event["pid"]), int(&event["tid"]));
        let lanes: BTreeMap<_, _> =
            with("name", "thread_name").map(|e| (thread(e), text(&e["args"]["name"]))).collect();
        let processes: BTreeMap<_, _> =
            with("name", "process_name").map(|e| (int(&e["pid"]), &e["args"]["name"])).collect();
        let on_host = processes.get(&1).is_some_and(|name| text(name).starts_with("Host"));

        let mut slices = BTreeMap::<Key, Vec<&Value>>::new();
        let mut tasks = BTreeMap::new();
        for slice in with("ph", "X") {
            let (pid, lane, label) =
                (int(&slice["pid"]), lanes[&thread(slice)], text(&slice["name"]));
            let task = label.rfind('(').map_or(label, |at| &label[at..]);
            tasks.extend(slice["id"].as_i64().map(|id| (id, task)));
            let label = if by_task && lane.starts_with("AIV") { task } else { label };
            let is_host = on_host && (pid == 1 || label.starts_with("alloc("));
            slices
                .entry((is_host, pid, lane.to_owned(), label.to_owned()))
                .or_default()
                .push(slice);
        }
        slices
            .values_mut()
            .for_each(|same| same.sort_by(|a, b| ns(&a["ts"]).total_cmp(&ns(&b["ts"]))));

        let ends: Vec<_> = with("name", "dependency").chain(with("name", "hb_violation")).collect();
        let task = |end: &Value| tasks[&int(&end["bind_id"])];
        let edges = ends
            .chunks(2)
            .map(|pair| (int(&pair[0]["pid"]), task(pair[0]), task(pair[1])))
            .collect();
        Self { slices, edges, processes }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn ns(us: &Value) -> f64 {
    us.as_f64().unwrap() * 1000.0
}

fn stale_rows(ours: &Value) -> i64 {
    ours["metadata"]["ranks"][0]["kernel_rows"]["left_out"]["stale"].as_i64().unwrap_or(0)
}

#[test]
#[ignore = "needs the public captures"]
fn traces_have_the_converters_slices_and_edges() {
    for case in Case::all() {
        let (name, out) = (&case.name, scratch());
        let (our_json, their_json) = (case.convert(&out.path().join("x.json")), case.theirs());
        // The converter takes a task's stale rows for more blocks of it, and labels it SPMD.
        let by_task = case.has_two_vector_kernels() || stale_rows(&our_json) > 0;
        let (mut ours, theirs) = (Trace::new(&our_json, by_task), Trace::new(&their_json, by_task));
        // The converter does not draw this retired kind of phase.
        ours.slices.retain(|(.., label), _| !label.starts_with("wire("));
        assert_eq!(ours.edges, theirs.edges, "{name}");
        assert!(
            ours.processes.iter().all(|(pid, title)| theirs.processes[pid] == *title),
            "{name}"
        );

        let count = |trace: &Trace<'_>| trace.slices.values().flatten().count();
        let stale = usize::try_from(stale_rows(&our_json)).unwrap();
        assert_eq!(count(&ours) + stale, count(&theirs), "{name}");
        let stretch = case.stretch(&their_json);
        let mut origins = BTreeMap::new();
        for (key, slices) in &ours.slices {
            let reference =
                theirs.slices.get(key).unwrap_or_else(|| panic!("{name}: extra {key:?}"));
            assert!(slices.len() <= reference.len(), "{name}: too many of {key:?}");
            // The converter cuts each end of a scaled slice to a whole nanosecond.
            let (scale, tolerance) = stretch.filter(|_| !key.0).map_or((1.0, 1.0), |by| (by, 2.0));
            // Stale rows are the earlier ones.
            for (our, their) in slices.iter().rev().zip(reference.iter().rev()) {
                let shift = ns(&our["ts"]) - ns(&their["ts"]) / scale;
                let origin = *origins.entry(key.0).or_insert(shift);
                let errors = [shift - origin, ns(&our["dur"]) - ns(&their["dur"]) / scale];
                assert!(
                    errors.iter().all(|error| error.abs() <= tolerance),
                    "{name}: {our} {their}"
                );
                assert_same_arguments(our, their, by_task);
            }
        }
        if stale == 0 && !origins.contains_key(&true) {
            assert!(origins[&false].abs() <= 1.0, "{name}: time zero differs by {origins:?}");
        }
    }
}

/// Compares what is not a time.
fn assert_same_arguments(ours: &Value, theirs: &Value, by_task: bool) {
    let words = |hint: &Value| {
        text(hint).split([' ', ',', '[', ']']).map(str::to_owned).collect::<BTreeSet<_>>()
    };
    assert_eq!((&ours["cat"], &ours["cname"]), (&theirs["cat"], &theirs["cname"]), "{ours}");
    for (key, their) in theirs["args"].as_object().unwrap() {
        let our = &ours["args"][key];
        let is_same = match key.as_str() {
            "synthetic_id_layout" => true,
            "event-hint" if by_task => our.is_string(),
            "fanin-hint" | "fanout-hint" if text(our).ends_with("more]") => {
                text(our).split(':').next() == text(their).split(':').next()
            }
            "fanin-hint" | "fanout-hint" => words(our) == words(their),
            _ if their.is_f64() => our.is_number(),
            _ => our == their,
        };
        assert!(is_same, "{key}: {ours} {theirs}");
    }
}

/// The lines of a table that hold its figures, as words.
fn figures(table: &str) -> Vec<Vec<&str>> {
    let lines = table.lines().skip_while(|line| !line.starts_with("Func_ID"));
    let lines = lines.take_while(|line| !line.starts_with("===") && !line.contains("(Latency ="));
    lines.map(|line| line.split_whitespace().collect()).collect()
}

#[test]
#[ignore = "needs the public captures"]
fn tables_have_the_converters_numbers() {
    for case in Case::all() {
        let (name, out) = (&case.name, scratch());
        if stale_rows(&case.convert(&out.path().join("x.json"))) > 0 {
            continue;
        }
        let ours = run(&[&"report", &case.records, &"--classic"]).exits(0).stdout;
        let theirs = fs::read_to_string(case.reference.join("converter.txt")).unwrap();
        let theirs = theirs.replace("func_-1_", "task");
        let [mut ours, mut theirs] = [&ours, &theirs].map(|table| figures(table));
        if case.has_two_vector_kernels() {
            for table in [&mut ours, &mut theirs] {
                table.retain(|line| line.first().is_none_or(|word| word.parse::<u32>().is_err()));
            }
        }
        let drift = case.stretch(&case.theirs()).map_or(0.0, |by| (by - 1.0).abs());
        let (ours, theirs) = (ours.concat(), theirs.concat());
        assert!(
            ours.len() == theirs.len() && ours.contains(&"TOTAL"),
            "{name}: {ours:?} {theirs:?}"
        );
        for (our, their) in ours.iter().zip(theirs) {
            // A figure that is a tie in exact arithmetic can round either way in floats.
            let close = |(a, b): (f64, f64)| (a - b).abs() <= 0.0101 + b.abs() * drift;
            let numbers = our.parse().ok().zip(their.parse().ok());
            assert!(*our == their || numbers.is_some_and(close), "{name}: {our} is not {their}");
        }
    }
}

#[test]
#[ignore = "needs Perfetto"]
fn perfetto_keeps_every_slice_and_arrow_of_the_json() {
    let out = scratch();
    let trace = out.path().join("x.json");
    run(&[&"fixtures/dfx_outputs", &"--dispatch", &"d3", &"-o", &trace]).exits(0);
    let json = read_json(&trace);
    let written =
        |phase| list(&json["traceEvents"]).iter().filter(|event| event["ph"] == phase).count();
    let rows = perfetto(&trace, &["select count(*) n from slice", "select count(*) n from flow"]);
    assert!(written("s") > 0);
    assert_eq!([&rows[0][0]["n"], &rows[1][0]["n"]], [written("X"), written("s")]);
}
