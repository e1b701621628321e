//! Jobs and windows.

use serde_json::json;

use super::*;

const SECOND: i64 = 1_000_000;

/// A trace of a job of two ranks that lasts a second from second `start`.
fn window(rank: u32, start: i64, number: Option<u32>) -> Value {
    let (from, to) = (start * SECOND + 1, (start + 1) * SECOND);
    let ends = [operator("first", (from, from + 1)), operator("last", (to - 1, to))];
    let events: Vec<_> = ends.into_iter().chain(number.map(|n| step(n, (from, to)))).collect();
    trace(rank, 2, &events)
}

/// Each job's windows, as `a b | c d` with the files' stems.
fn layout(inventory: &Inventory) -> Vec<String> {
    let describe = |job: &crate::Run| {
        let windows = job.sources.chunk_by(|a, b| a.index == b.index).map(|window| {
            let mut stems: Vec<_> =
                window.iter().map(|it| it.path.file_stem().unwrap().to_str().unwrap()).collect();
            stems.sort_unstable();
            stems.join(" ")
        });
        windows.collect::<Vec<_>>().join(" | ")
    };
    inventory.runs.iter().map(describe).collect()
}

/// The layout of files `a`, `b`... with these ranks, starts and step numbers.
fn windows(files: &[(u32, i64, Option<u32>)]) -> String {
    let named = files.iter().zip('a'..);
    let dir =
        folder(named.map(|(&(rank, at, n), name)| (format!("{name}.json"), window(rank, at, n))));
    layout(&find(&dir).unwrap()).join("; ")
}

#[test]
fn step_numbers_pair_windows_whatever_the_clocks_say() {
    let files = [(0, 10, Some(1)), (0, 20, Some(5)), (1, 20, Some(1)), (1, 30, Some(5))];
    assert_eq!(windows(&files), "a c | b d");
}

#[test]
fn with_no_step_numbers_order_pairs_windows_whose_clocks_are_off() {
    assert_eq!(windows(&[(0, 10, None), (0, 20, None), (1, 17, None), (1, 27, None)]), "a c | b d");
}

#[test]
fn time_pairs_windows_when_a_rank_lacks_one() {
    assert_eq!(windows(&[(0, 10, None), (0, 20, None), (1, 20, None)]), "a | b c");
    let shifted = [(0, 10, None), (0, 20, None), (1, 20, None), (1, 30, None)];
    assert_eq!(windows(&shifted), "a | b c | d");
}

#[test]
fn two_runs_in_one_folder_stay_apart() {
    let twice = [(0, 10, Some(3)), (1, 10, Some(3)), (0, 500, Some(3)), (1, 500, Some(3))];
    assert_eq!(windows(&twice), "a b | c d");
    assert_eq!(windows(&[(0, 10, Some(3)), (1, 500, Some(3))]), "a | b");
}

#[test]
fn a_base_that_is_left_beside_absolute_times_does_not_move_the_window() {
    let absolute = window(1, BASE_NS / 1000 / SECOND + 10, None);
    let dir = folder([("a.json", window(0, 10, None)), ("b.json", absolute)]);
    assert_eq!(layout(&find(&dir).unwrap()), ["a b"]);
}

#[test]
fn hosts_in_default_names_keep_far_clocks_in_one_window() {
    let on = |hosts: [&str; 2]| {
        let names =
            hosts.iter().zip(1..).map(|(host, n)| format!("{host}_{PID}.{n}.pt.trace.json"));
        let dir = folder(names.zip([window(0, 10, None), window(1, 500, None)]));
        layout(&find(&dir).unwrap())[0].matches('|').count() + 1
    };
    assert_eq!((on(["a", "b"]), on(["a", "a"])), (1, 2));
}

#[test]
fn files_named_together_are_one_job_with_a_warning_if_they_are_apart() {
    let dir = folder([("x/a.json", window(0, 10, None)), ("y/b.json", window(1, 500, None))]);
    let named = ["x/a.json", "y/b.json"].map(|name| dir.path().join(name));
    let inventory = discover(&named, &ReadOptions::default()).unwrap();
    assert_eq!((layout(&inventory), &*inventory.runs[0].root), (vec!["a b".into()], dir.path()));
    assert_eq!(codes(&inventory.runs[0].read(&[0, 1]).unwrap().notes), ["traces_apart"]);
}

#[test]
fn sibling_folders_are_one_job_unless_they_share_a_rank() {
    let names = ["one/node0/a.json", "one/node1/b.json", "two/rank0/c.json", "two/rank1/d.json"];
    let dir = folder(names.into_iter().zip([0, 1, 0, 1].map(|rank| window(rank, 10, None))));
    let inventory = find(&dir).unwrap();
    assert_eq!(layout(&inventory), ["a b", "c d"]);
    assert_eq!(inventory.runs[1].root, dir.path().join("two"));
}

#[test]
fn the_rank_comes_from_the_end_of_the_file_or_else_from_its_name() {
    let padding = vec![operator("aten::add", (1, 2)); 1000];
    let events = json!(padding);
    let late = format!(r#"{{"traceEvents": {events}, "distributedInfo": {{"rank": 6}}}}"#);
    let none = format!(r#"{{"traceEvents": {events}}}"#);
    let dir = folder([("rank0.json", &late), ("rank1.json", &none)]);
    let ranks = load(&dir).unwrap().captures.into_iter().map(|it| it.rank.unwrap().number);
    assert_eq!(ranks.collect::<Vec<_>>(), [6, 1]);

    let error = find(&folder([("a.json", none.clone()), ("b.json", none.replace("add", "mul"))]))
        .err()
        .unwrap();
    assert!(error.remedy.contains("rank0.json"), "{error}");

    // A job's traces name one backend, or all none.
    let with_backend = late.replace(r#""rank": 6"#, r#""backend": "nccl""#);
    assert_eq!(
        find(&folder([("a.json", none), ("b.json", with_backend)])).unwrap().runs[0].sources.len(),
        2
    );
}

#[test]
fn two_files_of_one_rank_and_time_are_an_error() {
    let dir = folder([("a.json", window(0, 10, None)), ("b.json", window(0, 10, Some(1)))]);
    assert!(find(&dir).err().unwrap().cause.contains("both rank 0"));
}

#[test]
fn a_copy_is_listed_and_left_out() {
    let dir = folder([("a.json", window(0, 10, None)), ("b.json", window(0, 10, None))]);
    let inventory = find(&dir).unwrap();
    assert_eq!(layout(&inventory), ["a"]);
    let [copy] = &inventory.unused[..] else { panic!() };
    assert!(copy.path.ends_with("b.json") && copy.reason.starts_with("it is a copy of"));
}

#[test]
fn converted_traces_and_other_json_are_left_alone() {
    let converted = |process| {
        let name = json!({"ph": "M", "name": "process_name", "args": {"name": process}});
        json!({"traceEvents": [name, operator("aten::add", (1, 2))]})
    };
    let jax = json!({"metadata": {"highres-ticks": true}, "traceEvents": [{}]});
    let dir = folder([
        ("merged.json", converted("rank0 / Host")),
        ("single.json", converted("Worker View")),
        ("config.json", json!({"schemaVersion": 1, "rank": 0})),
        ("list.json", json!([1, 2])),
        ("both/vm.trace.json", jax.clone()),
        ("both/vm.xplane.pb", json!(0)),
        ("only/alone.json", jax),
    ]);
    let mut inventory = find(&dir).unwrap();
    inventory.runs.retain(|job| job.sources[0].path.extension().is_some_and(|it| it == "json"));
    assert_eq!(layout(&inventory), ["alone"]);
}

#[test]
fn groups_that_fill_the_start_of_a_file_hide_neither_its_rank_nor_its_window() {
    let ranks = Vec::from_iter(0..20_000);
    let files = [("a", 0, 1), ("b", 0, 2), ("c", 1, 1), ("d", 1, 2)];
    let dir = tempfile::tempdir().unwrap();
    for (name, rank, number) in files {
        let events = &window(rank, number.into(), Some(number))["traceEvents"];
        let text = format!(
            r#"{{"schemaVersion": 1, "distributedInfo": {{"backend": "nccl", "rank": {rank},
            "world_size": 20000, "pg_config": [{{"ranks": {ranks:?}}}]}}, "traceEvents": {events}}}"#
        );
        std::fs::write(dir.path().join(format!("{name}.json")), text).unwrap();
    }
    assert_eq!(layout(&find(&dir).unwrap()), ["a c | b d"]);
}

#[test]
fn an_error_in_a_digest_names_the_other_damaged_ones() {
    let traces = folder([("a.json", window(0, 10, None)), ("b.json", window(1, 10, None))]);
    let (paths, shard) = ([traces.path().to_owned()], "0/1".parse().unwrap());
    let digests = crate::Digests::plan(&paths, &ReadOptions::default(), shard, |_| Vec::new());
    let dir = tempfile::tempdir().unwrap();
    let damaged = digests.unwrap().each(|digest| {
        let path = dir.path().join(&digest.name);
        let bytes = digest.make(&path).unwrap().unwrap();
        fs::write(&path, &bytes[..bytes.len() - 1]).unwrap();
        path
    });
    let Err(error) = load(&dir) else { panic!() };
    assert_eq!([vec![error.path], error.also_unreadable].concat(), damaged);
}
