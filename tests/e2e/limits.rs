//! What docs/limits.md promises of large and hostile inputs, under a cap on memory and time.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use flate2::write::GzEncoder;
use serde_json::{Value, json};
use swimlane_sim::{Job, TorchJob};
use tempfile::TempDir;

use crate::support::*;

const RECORDS: &str = "rank1/d0/chip_swimlane_records.json";
const SIDECAR: &str = "rank1/d0/dispatch_identity.json";
const NAMES: &str = "rank1/d0/name_map.json";
const TRACE: &str = "rank1.pt.trace.json";

/// A small run to damage.
struct Run(TempDir);

impl Run {
    fn simpler() -> Self {
        Self(simulate(&Job { ranks: 2, steps: 1, ..Job::default() }).0)
    }

    fn torch() -> Self {
        let folder = scratch();
        TorchJob { ranks: 2, steps: 1, ..TorchJob::default() }.write(folder.path()).unwrap();
        Self(folder)
    }

    fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    fn write(self, file: &str, content: impl AsRef<[u8]>) -> Self {
        fs::write(self.path(file), content).unwrap();
        self
    }

    #[track_caller]
    fn replace(self, file: &str, old: &str, new: &str) -> Self {
        let text = fs::read_to_string(self.path(file)).unwrap();
        assert!(text.contains(old), "no {old:?} in {file}");
        self.write(file, text.replacen(old, new, 1))
    }

    fn set(self, file: &str, pointer: &str, value: Value) -> Self {
        edit_json(self.path(file), |json| *json.pointer_mut(pointer).unwrap() = value);
        self
    }

    /// Runs the command in the run's folder with 1 GiB and 20 s. Past either, a signal ends it.
    fn capped(&self, args: &[&str]) -> Ran {
        let mut command = after("ulimit -c 0; ulimit -t 20; ulimit -v 1048576");
        // Each thread reserves address space of its own.
        Ran::of(command.env("RAYON_NUM_THREADS", "2").current_dir(&self.0).args(args))
    }

    fn merge(&self) -> Ran {
        self.capped(&["."])
    }
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

#[test]
fn deep_nesting_is_refused_or_skipped() {
    let deep = nested(1_000_000);
    let before = |key: &str| format!("\"extra\": {deep}, \"{key}\"");
    Run::simpler().replace(RECORDS, "\"metadata\"", &before("metadata")).merge().exits(0);
    Run::torch().replace(TRACE, "\"External id\"", &before("External id")).merge().exits(0);

    let too_deep = Run::torch().replace(TRACE, "\"backend\"", &before("backend")).merge();
    too_deep.exits(1).says(&[TRACE, "nested more than 128 deep"]);
    let lifecycle = format!("\"aicpu_lifecycle_records\": [{{\"a\": {deep}}}], \"metadata\"");
    let too_deep = Run::simpler().replace(RECORDS, "\"metadata\"", &lifecycle).merge();
    too_deep.exits(1).says(&[RECORDS, "nested more than 128 deep"]);

    let toml = Run::simpler().write("x.toml", format!("a = {}", nested(100_000)));
    toml.capped(&[".", "--rules", "x.toml"]).exits(1).says(&["x.toml", "recurs"]);
    toml.capped(&["check", ".", "--gate", "x.toml"]).exits(1).says(&["x.toml", "recurs"]);
}

#[test]
fn a_string_of_more_than_16_mib_is_refused() {
    let long = "k".repeat((16 << 20) + 1);
    for run in [
        Run::simpler().replace(NAMES, "down_proj", &long),
        Run::torch().replace(TRACE, "down_gemm", &long),
    ] {
        run.merge().exits(1).says(&["rank1", "longer than 16 MiB"]);
    }
}

#[test]
fn a_long_line_of_a_log_hides_nothing_but_its_own_span() {
    let head = "[STRACE] v=1 pid=1 tid=1 inv=1 hid=0 depth=0 name=";
    let lines = format!("{}\n{head}{} ts=1 dur=1 \n", "x".repeat(32 << 20), "k".repeat(4096));
    let ran = Run::simpler().write("stderr.log", lines).merge();
    ran.exits(0).says(&["lost_host_spans", "stderr.log"]);
}

#[test]
fn a_rule_that_is_too_long_or_too_deep_is_refused() {
    let run = Run::simpler();
    let braces = |depth| "{x*,y".repeat(depth) + &"}".repeat(depth);
    for (within, past) in [(braces(32), braces(33)), ("?".repeat(16_384), "?".repeat(16_385))] {
        run.capped(&[".", "--barrier", &within]).exits(0).says(&["rule_unmatched"]);
        run.capped(&[".", "--barrier", &past]).exits(2).says(&["16384 bytes or 32 pairs"]);
    }
}

#[test]
fn a_gzip_bomb_is_refused_however_large() {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(&vec![b' '; 1 << 20]).unwrap();
    let ten_gib = encoder.finish().unwrap().repeat(10 << 10);
    Run::simpler().write(RECORDS, ten_gib).merge().exits(1).says(&[RECORDS, "200 times", "unzip"]);
}

#[test]
fn a_file_that_does_not_fit_in_memory_is_refused() {
    let run = Run::simpler();
    fs::File::options().write(true).open(run.path(RECORDS)).unwrap().set_len(2 << 30).unwrap();
    run.merge().exits(1).says(&[RECORDS, "does not fit in memory"]);
}

#[test]
fn a_core_or_scheduler_past_4095_is_refused() {
    let on_core = |core| Run::simpler().set(RECORDS, "/aicore_tasks/0/0", json!(core)).merge();
    on_core(4095).exits(0);
    on_core(4096).exits(1).says(&[RECORDS, "core 4096 is outside 0 to 4095"]);

    let streams = r#""scheduler_records": {"streams": [{"scheduler_id": 4096, "records": []}]},"#;
    let run = Run::simpler().replace(RECORDS, "\"metadata\"", &format!("{streams} \"metadata\""));
    run.merge().exits(1).says(&[RECORDS, "scheduler 4096 is outside 0 to 4095"]);
}

#[test]
fn a_rank_has_32_bits() {
    let torch = |rank: u64| Run::torch().set(TRACE, "/distributedInfo/rank", json!(rank));
    let highest = torch(u32::MAX.into());
    for output in ["x.pftrace", "x.json"] {
        highest.capped(&[TRACE, "-o", output]).exits(0);
    }
    torch(1 << 32).merge().exits(1).says(&[TRACE, "rank is above the limit of 4294967295"]);
    let simpler = Run::simpler().set(SIDECAR, "/chip_rank", json!(1_u64 << 32));
    simpler.merge().exits(1).says(&[SIDECAR, "chip_rank is out of range"]);
}

#[test]
fn a_world_of_more_than_a_million_is_refused() {
    let world = |size: u32| Run::torch().set(TRACE, "/distributedInfo/world_size", json!(size));
    world(1 << 20).capped(&[TRACE]).exits(0);
    let past = world((1 << 20) + 1).capped(&[TRACE]);
    past.exits(1).says(&[TRACE, "world_size is above the limit of 1048576"]);
}

#[test]
fn shared_stats_past_256_are_refused() {
    let field = |number: u8, body: &[u8]| {
        let [low, high] = u16::try_from(body.len()).unwrap().to_le_bytes();
        [&[number << 3 | 2, low | 0x80, high << 1 | low >> 7], body].concat()
    };
    let merge = |stats| {
        let metadata = field(4, &field(2, &field(5, &[]).repeat(stats)));
        let plane = [field(2, b"/host:CPU"), field(3, &field(4, &[])), metadata].concat();
        Run(scratch()).write("a.xplane.pb", field(1, &plane)).merge()
    };
    merge(256).exits(0);
    merge(257).exits(1).says(&["a.xplane.pb", "more than 256 stats"]);
}

#[test]
fn a_stated_count_sizes_nothing() {
    let huge = |run: Run, sidecar| run.set(sidecar, "/group_size", json!(4_000_000_000_u32));
    let group = huge(huge(Run::simpler(), SIDECAR), "rank0/d0/dispatch_identity.json");
    group.merge().exits(3).says(&["missing_rank", "4000000000 members"]);
    Run::simpler().capped(&[".", "--ranks", "0-4000000000"]).exits(3).says(&["missing_rank"]);
    Run::simpler().set(RECORDS, "/metadata/num_cores", json!(u32::MAX)).merge().exits(0);
    Run::simpler()
        .set("rank1/d0/deps.json", "/tasks/0/block_num", json!(u32::MAX))
        .merge()
        .exits(0);
}

#[test]
fn a_path_in_a_capture_cannot_leave_the_run() {
    let outside = scratch();
    let log = outside.path().join("host.1.log");
    fs::write(&log, "[STRACE] a span that would be reported as torn\n").unwrap();
    let relative = Path::new("../../..").join(outside.path().file_name().unwrap());
    for named in [log, relative] {
        let run = Run::simpler();
        edit_json(run.path(SIDECAR), |sidecar| sidecar["host_trace"] = json!(named));
        let ran = run.merge().exits(0).says(&["lies outside the run's folder"]);
        assert!(!ran.stderr.contains("lost_host_spans"), "{}", ran.stderr);
    }
}

#[test]
fn names_from_inputs_stay_text() {
    const NAME: &str = "\x1b[2J\u{9b}\r\u{202e}<b>\nFORGED";
    let copy = copy_of(fixture());
    for file in files(&copy).iter().filter(|file| file.ends_with("name_map.json")) {
        let text = fs::read_to_string(file).unwrap();
        fs::write(file, text.replace("_proj", json!(NAME).to_string().trim_matches('"'))).unwrap();
    }
    let top = scratch();
    fs::rename(&copy, top.path().join(NAME)).unwrap();
    for args in [
        "merge -v",
        "merge --json",
        "list",
        "list --json",
        "report --full",
        "report --format markdown",
        "report --barrier none",
        "report --classic --ranks 0",
        "diff --full .",
    ] {
        let mut command = command();
        command.current_dir(&top).args(args.split(' ')).args([".", "--dispatch", "d3"]);
        let ran = Ran::of(&mut command).exits(0);
        assert!(!(args.contains("markdown") && ran.stdout.contains("<b>")), "{}", ran.stdout);
        let printed = ran.stdout + &ran.stderr;
        let acts = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
        assert!(printed.contains("[2J") && !printed.contains(acts), "{args}: {printed:?}");
        assert_forges_no_line(&printed);
    }
    for (args, file) in [("merge -o", "trace.json"), ("check --write-baseline", "gate.toml")] {
        let (out, mut command) = (scratch(), command());
        let file = out.path().join(file);
        command.current_dir(&top).args(args.split(' ')).arg(&file).args([".", "--dispatch", "d3"]);
        Ran::of(&mut command).exits(0);
        let written = fs::read_to_string(&file).unwrap();
        assert!(written.contains("\\u202e") && !written.contains(['\u{202e}', '\u{9b}']), "{args}");
        assert_forges_no_line(&written);
        if file.ends_with("gate.toml") {
            run(&[&"check", &top.path(), &"--dispatch", &"d3", &"--gate", &file]).exits(0);
        }
    }
    assert_eq!(report(&top, &["--dispatch", "d3"]).dispatch()["run"], json!(top.path().join(NAME)));
}

#[track_caller]
fn assert_forges_no_line(text: &str) {
    assert!(text.contains("FORGED"), "{text}");
    assert!(!text.lines().any(|line| line.trim_start().starts_with("FORGED")), "{text}");
}

#[test]
fn a_line_break_in_a_name_starts_no_line_of_a_message() {
    let top = scratch();
    let job = top.path().join("job\nFORGED");
    swimlane_sim::TorchJob::default().write(&job).unwrap();
    fs::write(job.join("notes\nFORGED.json"), "{}").unwrap();
    edit_json(job.join("rank1.pt.trace.json"), |trace| {
        trace["host_name"] = json!("host\nFORGED");
        let events = trace["traceEvents"].as_array_mut().unwrap();
        let kernel = events.iter_mut().find(|event| event["cat"] == "kernel").unwrap();
        (kernel["name"], kernel["dur"]) = (json!("kernel\nFORGED"), json!(1e6));
    });
    for (args, code) in [
        ("report", 3),
        ("report --format markdown", 3),
        ("report -v --align auto", 0),
        ("report --align auto --strict", 3),
        ("report --ranks 0,9", 3),
        ("list", 0),
    ] {
        let ran = Ran::of(command().args(args.split(' ')).arg(&job)).exits(code);
        assert_forges_no_line(&(ran.stdout + &ran.stderr));
    }
    assert_forges_no_line(&run(&[&job.join("absent")]).exits(1).stderr);
}

/// A lone capture whose `tasks` run for 10 µs each, 4 µs after one another, with these `edges`.
fn overlapping_tasks(tasks: u64, edges: impl Iterator<Item = (u64, u64)>) -> tempfile::TempDir {
    let start = |task: u64| 1_000_000_000 + 200 * task;
    let rows =
        (1..=tasks).map(|task| json!([task % 3, task, task, start(task), start(task) + 500, 0]));
    let records = json!({
        "chip_swimlane_level": 1,
        "metadata": {"clock_freq_hz": 50_000_000, "num_cores": 3, "core_types": ["aiv", "aiv", "aiv"]},
        "aicore_tasks": Vec::from_iter(rows),
    });
    // The graph has one task more, which left no record.
    let task = |id: u64| json!({"task_id": id.to_string(), "kernel_ids": [-1, 0, -1], "args": []});
    let edge =
        |(pred, succ): (u64, u64)| json!({"pred": pred.to_string(), "succ": succ.to_string()});
    let graph = json!({
        "tasks": Vec::from_iter((1..=tasks + 1).map(task)),
        "edges": Vec::from_iter(edges.map(edge)),
    });
    let folder = scratch();
    fs::write(folder.path().join("chip_swimlane_records.json"), records.to_string()).unwrap();
    fs::write(folder.path().join("deps.json"), graph.to_string()).unwrap();
    folder
}

#[test]
fn an_overlapped_edge_is_marked_and_an_edge_with_no_arrow_is_counted() {
    let (input, out) = (overlapping_tasks(2, [(1, 2), (2, 3)].into_iter()), scratch());
    let written = |name: &str| {
        let file = out.path().join(name);
        run(&[&input.path(), &"-o", &file, &"--flows", &"logical"]).exits(0);
        String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned()
    };
    let (perfetto, chrome) = (written("trace.pftrace"), written("trace.json"));
    assert!(perfetto.contains("overlaps") && perfetto.contains("local_arrows_left_out"));
    assert!(chrome.contains("hb_violation") && chrome.contains(r#""arrows_left_out":1,"#));
}

#[test]
fn a_dense_graph_gets_a_word_about_its_size() {
    let input =
        overlapping_tasks(450, (1..=450).flat_map(|to| (1..to).map(move |from| (from, to))));
    merge(&input, &[]).0.exits(0).says(&["large_trace", "101025 arrows", "`--flows none`"]);
    assert!(!merge(&input, &["--flows", "none"]).0.exits(0).stderr.contains("large_trace"));
}

#[test]
fn a_trace_that_does_not_fit_in_memory_is_named() {
    let folder = scratch();
    let event = format!(
        r#"{{"ph": "X", "cat": "cpu_op", "ts": 1, "dur": 1, "name": "{}"#,
        "x".repeat(1 << 20)
    );
    let events = Vec::from_iter((0..100).map(|nth| format!("{event}{nth}\"}}")));
    let trace = format!(r#"{{"schemaVersion": 1, "traceEvents": [{}]}}"#, events.join(","));
    fs::write(folder.path().join("large.json"), trace).unwrap();
    let mut command = after("ulimit -c 0; ulimit -d 100000");
    let ran = Ran::of(command.env("RAYON_NUM_THREADS", "2").arg("report").arg(folder.path()));
    ran.exits(1).says(&["large.json", "does not fit in memory"]);
}
