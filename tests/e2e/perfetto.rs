//! The Perfetto writer. Perfetto misreads crossed slices and drops bad arrows without a word, so
//! most of these tests compare the rows in its trace processor with what was meant.

mod first_screen;
mod loaded;
mod scene;

use swimlane_capture::{FlowDetail, ReadOptions, discover};
use swimlane_clock::Ticks;
use swimlane_emit::{Detail, TraceOptions, write_perfetto};
use swimlane_model::{
    CommCall, Counter, Domain, Group, Members, Peers, Rank, Runner, SequenceKey, Value, View,
};
use swimlane_timeline::{Timeline, dispatches, merge};

use crate::support::{fixture, perfetto, repository};
use loaded::{Loaded, Row};
use scene::{Scene, timeline};

/// The four dispatches of the example job.
fn example(options: &ReadOptions) -> Vec<Timeline> {
    let job = &discover(&[fixture()], options).unwrap().runs[0];
    let merged = dispatches(job, None).into_iter().map(|dispatch| {
        merge(&dispatch, job.read(&dispatch.members).unwrap(), &Default::default()).unwrap()
    });
    merged.collect()
}

fn d3() -> Vec<Timeline> {
    example(&ReadOptions::default()).split_off(3)
}

/// A rank with one kernel.
fn small_rank(rank: Rank) -> Scene {
    let mut scene = Scene::new(rank);
    let lane = scene.lane(View::Worker, "core", 0);
    scene.task("kernel", &[(lane, 100, 200)]);
    scene
}

/// A rank with enough events for several sequences, which are cut among events of one time.
fn large_rank() -> Scene {
    let mut scene = Scene::new(Rank::new(0));
    let lane = scene.lane(View::Scheduler, "thread", 0);
    let first = scene.slice(lane, "all", 0, 1_000_000);
    for step in 0..17_000 {
        let outer = scene.slice(lane, "outer", step * 10, step * 10 + 10);
        scene.slice(lane, &format!("inner {}", step % 300), step * 10, step * 10 + 10);
        if step % 1000 == 0 {
            scene.flow(first, outer);
        }
    }
    scene
}

#[test]
fn the_bytes_do_not_depend_on_the_thread_count() {
    let ranks = (1..40).map(|number| small_rank(Rank::new(number)));
    let timelines = [timeline("d0", [large_rank()].into_iter().chain(ranks))];
    let [one, five] = [1, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let mut bytes = Vec::new();
        pool.install(|| write_perfetto(&timelines, &TraceOptions::default(), &mut bytes)).unwrap();
        bytes
    });
    assert!(one.len() > 1_000_000 && one == five);
}

#[test]
fn an_output_that_fills_up_is_an_error() {
    let timelines = [timeline("d0", [small_rank(Rank::new(0))])];
    let result = write_perfetto(&timelines, &TraceOptions::default(), &mut [0; 200].as_mut_slice());
    assert_eq!(result.unwrap_err().kind(), std::io::ErrorKind::WriteZero);
}

#[test]
fn timelines_on_different_clocks_do_not_share_a_trace() {
    let mut timelines = d3();
    timelines.push(timeline("step", [small_rank(Rank::new(0))]));
    let error = write_perfetto(&timelines, &TraceOptions::default(), &mut Vec::new()).unwrap_err();
    assert!(error.to_string().contains("cannot share a trace"), "{error}");
}

#[test]
#[ignore = "needs Perfetto"]
fn the_example_loads_as_meant() {
    let trace = Loaded::as_meant(&d3(), &TraceOptions::default());
    let of_one_rank = |path: &&String| {
        !["rank 1 >", "rank 2 >", "rank 3 >"].iter().any(|rank| path.contains(rank))
    };
    let tree: Vec<_> = trace.tracks.iter().filter(of_one_rank).map(String::as_str).collect();
    insta::assert_snapshot!("track_tree", tree.join("\n"));

    let link = &trace.on("Critical path > Links")[1].args;
    let facts = ["link", "basis", "late_rank", "grade"].map(|name| &link[name]);
    assert_eq!(facts, ["mlp_allreduce_wait", "inferred", "2", "certain"]);
    let waited = |rank| {
        trace.on(rank).iter().filter(|row| row.name == "wait").map(|row| row.dur).sum::<i64>()
    };
    assert!(waited("rank 0") > 3 * waited("rank 2"));
    let kernel = trace
        .slices
        .iter()
        .find(|row| row.name == "gate_up_proj" && row.path.contains("Worker View"));
    let Row { args, dur, .. } = kernel.unwrap();
    let parts: i64 =
        ["setup_ns", "kernel_ns"].map(|name| args[name].parse::<i64>().unwrap()).iter().sum();
    assert!((parts - dur).abs() <= 2 + dur / 5000, "{parts} ns in a bar of {dur} ns");
    assert!(args.contains_key("task") && args.contains_key("func_id"));
}

#[test]
#[ignore = "needs Perfetto"]
fn an_early_dispatched_kernel_is_drawn_apart_from_its_wait_on_the_core() {
    let mut scene = Scene::new(Rank::new(0));
    let lane = scene.lane(View::Worker, "core", 0);
    for (name, received, start) in [("early", 1_000, 6_001_000), ("usual", 7_000_000, 7_000_700)] {
        let (_, slices) = scene.task(name, &[(lane, start, start + 5_000)]);
        scene.0.drawing.slices[slices[0]].span.start = Ticks(received);
        scene.0.executions.last_mut().unwrap().received = Some(Ticks(received));
    }
    let timelines = [timeline("d0", [scene])];
    let bars = |options: &TraceOptions, lane| {
        let trace = Loaded::new(&timelines, options);
        Vec::from_iter(
            trace.on(lane).iter().map(|row| format!("{} {}+{}", row.name, row.ts, row.dur)),
        )
    };
    let all = ["waiting to run 1000+6000000", "early 6001000+5000", "usual 7000000+5700"];
    assert_eq!(bars(&TraceOptions::default(), "> core"), all);
    assert_eq!(
        bars(&TraceOptions { to_ns: Some(2_000), ..TraceOptions::default() }, "> core"),
        all[..2]
    );
    assert_eq!(
        bars(&TraceOptions { detail: Detail::Tasks, ..TraceOptions::default() }, "> Tasks"),
        all[1..]
    );
}

#[test]
#[ignore = "needs Perfetto"]
fn every_arrow_of_combined_dispatches_loads_as_meant() {
    let all = ReadOptions { flows: FlowDetail::All, overhead: true, ..ReadOptions::default() };
    let trace = Loaded::as_meant(&example(&all), &TraceOptions::default());
    assert!(trace.flows.len() > 1000 && !trace.samples.is_empty());
}

#[test]
#[ignore = "needs Perfetto"]
fn dispatches_nodes_ranks_and_lanes_are_in_numeric_order() {
    let rank = |node, number| {
        let mut scene = Scene::new(Rank { node, number });
        for core in [10, 2, 1] {
            let lane = scene.lane(View::Worker, &format!("AIC_{core}"), core);
            scene.task("kernel", &[(lane, 100, 200)]);
        }
        scene
    };
    let timelines = [
        timeline("d2", (0..12).map(|number| rank(None, number))),
        timeline("d10", [2, 10].map(|node| rank(Some(node), 0))),
    ];
    let trace = Loaded::as_meant(&timelines, &TraceOptions::default());
    let ranks = (0..12).map(|number| format!("d2 > rank {number}"));
    let ranks = ranks.chain([2, 10].map(|node| format!("d10 > node {node} rank 0")));
    let lanes = ranks.flat_map(|rank| {
        [1, 2, 10].map(|core| format!("2 dispatches > dispatch {rank} > Worker View > AIC_{core}"))
    });
    let found: Vec<_> = trace.tracks.into_iter().filter(|path| path.contains("AIC")).collect();
    assert_eq!(found, lanes.collect::<Vec<_>>());
}

#[test]
#[ignore = "needs Perfetto"]
fn a_thousand_ranks_and_many_sequences_load_as_meant() {
    let ranks = (1..1024).map(|number| small_rank(Rank::new(number)));
    let timelines = [timeline("d0", [large_rank()].into_iter().chain(ranks))];
    let trace = Loaded::as_meant(&timelines, &TraceOptions::default());
    let rows =
        trace.tracks.iter().filter_map(|path| path.strip_prefix("rank ")?.parse::<u32>().ok());
    assert!(rows.eq(1..1024), "the ranks are out of order");
}

#[test]
#[ignore = "needs Perfetto"]
fn crossing_tied_and_deep_slices_keep_their_ends() {
    let mut scene = Scene::new(Rank::new(0));
    let lanes = ["deep", "instants", "stairs"].map(|name| scene.lane(View::Scheduler, name, 0));
    for n in 0..1100 {
        scene.slice(lanes[0], "nested", n, 5000 - n);
        scene.slice(lanes[1], "instant", 7, 7);
        scene.slice(lanes[2], "step", n, n + 30);
    }
    scene.slice(lanes[0], "", 1, 2);
    let trace = Loaded::as_meant(&[timeline("d0", [scene])], &TraceOptions::default());
    assert_eq!(trace.on("deep").len(), 1101);
}

/// Every span over four instants, on each of three lanes, with an arrow from each to each.
#[test]
#[ignore = "needs Perfetto"]
fn no_arrow_is_lost_or_reversed_however_its_ends_lie() {
    let mut scene = Scene::new(Rank::new(0));
    let mut slices = Vec::new();
    for view in [View::Worker, View::Scheduler, View::Host] {
        let lane = scene.lane(view, "lane", 0);
        for (start, end) in
            [10, 11, 20, 30].into_iter().flat_map(|a| [10, 11, 20, 30].map(|b| (a, b)))
        {
            if start <= end {
                slices.push(scene.slice(lane, &format!("slice {}", slices.len()), start, end));
            }
        }
    }
    for (&from, &to) in slices.iter().flat_map(|from| slices.iter().map(move |to| (from, to))) {
        scene.flow(from, to);
    }
    let trace = Loaded::as_meant(&[timeline("d0", [scene])], &TraceOptions::default());
    assert_eq!(trace.flows.len(), 900);
}

#[test]
#[ignore = "needs Perfetto"]
fn a_barrier_has_one_labelled_arrow_to_each_rank_that_it_released() {
    let ranks = [(0, 100), (1, 900), (2, 500)].map(|(number, arrival)| {
        let mut scene = Scene::new(Rank::new(number));
        let lane = scene.lane(View::Worker, "stream", 0);
        let task = Some(scene.task("all_reduce", &[(lane, arrival, 1000)]).0);
        let name = scene.0.strings.intern("all_reduce");
        scene.0.calls.push(CommCall {
            name,
            turn: SequenceKey::Recorded(0),
            peers: Peers::Group(
                Group { name: "all".into(), members: Members::Everyone, runner: Runner::TaskGraph }
                    .into(),
            ),
            sends: task,
            waits: task,
            ..CommCall::default()
        });
        scene
    });
    let trace = Loaded::as_meant(&[timeline("d0", ranks)], &TraceOptions::default());
    assert_eq!(trace.flows.len(), 2);
    for (from, to) in &trace.flows {
        assert!(from.path.contains("rank 1 > Worker View") && to.path.ends_with(" > Links"));
        assert_eq!((to.ts, &*to.args["basis"]), (1000, "recorded"));
    }
}

#[test]
#[ignore = "needs Perfetto"]
fn negative_times_are_shifted_and_arguments_keep_their_values() {
    let mut scene = Scene::new(Rank::new(0));
    let lane = scene.lane(View::Host, "thread", 0);
    let slice = scene.slice(lane, "early", -500, 100);
    let long = "é".repeat(20_000);
    let text = Value::Text(scene.0.strings.intern(&long));
    let values =
        [Value::Int(-3), Value::Uint(u64::MAX), Value::Real(0.25), Value::Bool(false), text];
    let names = ["a", "b", "c", "d", "e"].map(|name| scene.0.strings.intern(name));
    scene.0.drawing.slices[slice].args = scene.0.args.add(names.into_iter().zip(values));

    let trace = Loaded::as_meant(&[timeline("d0", [scene])], &TraceOptions::default());
    assert_eq!(trace.named("Trace info").args["times_shifted_by_ns"], "500");
    let found: Vec<_> = trace.named("early").args.values().collect();
    assert_eq!(found, ["-3", "18446744073709551615", "0.25", "0", &long]);
}

/// Three tasks of two blocks, each block with a scheduler bar and an arrow to the next task's.
fn pipeline() -> Timeline {
    let mut scene = Scene::new(Rank::new(0));
    let cores = [0, 1].map(|core| scene.lane(View::Worker, &format!("AIC_{core}"), core));
    let scheduler = scene.lane(View::Scheduler, "Sched_0", 0);
    let mut before = Vec::new();
    for (name, start) in [("a", 100), ("b", 150), ("c", 400)] {
        let blocks = [(cores[0], start, start + 40), (cores[1], start + 20, start + 80)];
        let blocks = scene.task(name, &blocks).1;
        before.iter().zip(&blocks).for_each(|(&from, &to)| scene.flow(from, to));
        scene.slice(scheduler, "dispatch", start - 10, start);
        before = blocks;
    }
    let name = scene.0.strings.intern("queue");
    let samples =
        [(90, 1.0), (120, 0.0), (200, 2.0), (390, 0.0)].map(|(at, value)| (Ticks(at), value));
    scene.0.drawing.counters.push(Counter {
        view: View::Scheduler,
        group: None,
        name,
        series: None,
        domain: Domain::Own,
        samples: samples.to_vec(),
    });
    timeline("d0", [scene])
}

#[test]
#[ignore = "needs Perfetto"]
fn whole_tasks_are_one_bar_each_and_their_arrows_follow() {
    let trace = Loaded::new(
        &[pipeline()],
        &TraceOptions { detail: Detail::Tasks, ..TraceOptions::default() },
    );
    let bars = trace.on("Worker View > Tasks").into_iter();
    let bars: Vec<_> =
        bars.map(|row| (&*row.name, row.ts, row.dur, &*row.args["blocks"])).collect();
    assert_eq!(bars, [("a", 100, 80, "2"), ("b", 150, 80, "2"), ("c", 400, 80, "2")]);
    let arrows: Vec<_> = trace.flows.iter().map(|(from, to)| (&*from.name, &*to.name)).collect();
    assert_eq!(arrows, [("a", "b"), ("b", "c")]);
    assert_eq!(trace.written.captures[0][0].kernel_rows, [("folded_into_task", 3)].into());
    assert!(trace.on("AIC_0").is_empty());
}

#[test]
#[ignore = "needs Perfetto"]
fn a_window_keeps_slices_whole_and_counts_the_rest() {
    let window = TraceOptions { from_ns: Some(160), to_ns: Some(300), ..TraceOptions::default() };
    let trace = Loaded::as_meant(&[pipeline()], &window);
    assert_eq!((trace.named("a").ts, trace.named("a").dur), (120, 60));
    assert_eq!(trace.samples, [("queue".to_owned(), 160, 0.0), ("queue".to_owned(), 200, 2.0)]);
    let omitted = &trace.written.captures[0][0];
    assert_eq!(omitted.kernel_rows, [("outside_window", 3)].into());
    assert_eq!(
        (omitted.slices["outside_window"], omitted.samples["outside_window"], omitted.flows),
        (6, 2, 3)
    );
    let info = &trace.named("Trace info").args;
    let rows = ["read", "drawn", "left_out_outside_window"]
        .map(|what| &info[&format!("kernel_rows_{what}")]);
    assert_eq!(rows, ["6", "3", "3"]);
}

#[test]
#[ignore = "needs Perfetto"]
fn a_window_with_nothing_in_it_says_so() {
    let trace = Loaded::as_meant(
        &[pipeline()],
        &TraceOptions { to_ns: Some(-5), ..TraceOptions::default() },
    );
    assert_eq!(trace.slices.len(), 1);
    assert_eq!(trace.named("Trace info").args["kernel_rows_drawn"], "0");
}

#[test]
#[ignore = "needs Perfetto"]
fn views_that_are_left_out_take_their_arrows_with_them() {
    let timelines = d3();
    let views =
        |views: &[View]| TraceOptions { views: Some(views.to_vec()), ..TraceOptions::default() };
    let trace = Loaded::as_meant(&timelines, &views(&[View::Host, View::Scheduler]));
    let rows = timelines[0].captures[0].capture.executions.len() as u64;
    assert_eq!(trace.written.captures[0][0].kernel_rows, [("view_not_selected", rows)].into());
    assert_eq!(trace.named("Trace info").args["cross_rank_arrows_left_out"], "6");

    let trace =
        Loaded::new(&timelines, &TraceOptions { detail: Detail::Tasks, ..views(&[View::Worker]) });
    let rank = |row: &Row| row.path.split(" > ").next().map(str::to_owned);
    assert_eq!(trace.flows.iter().filter(|(from, to)| rank(from) != rank(to)).count(), 6);
}

#[test]
#[ignore = "needs Perfetto"]
fn the_queries_in_the_manual_give_rows() {
    let manual = std::fs::read_to_string(repository().join("docs/trace.md")).unwrap();
    let blocks = manual.split("```sql").skip(1);
    let queries: Vec<_> = blocks.map(|block| block.split("```").next().unwrap()).collect();
    let mut file = tempfile::NamedTempFile::new().unwrap();
    write_perfetto(&d3(), &TraceOptions::default(), &mut file).unwrap();
    let [kernels, waits, links] = &perfetto(file.path(), &queries)[..] else {
        panic!("the manual has {} queries", queries.len())
    };
    assert_eq!([&kernels[0]["rank"], &kernels[0]["kernel"]], ["rank 2", "gate_up_proj"]);
    assert_eq!(waits[0]["rank"], "rank 2");
    assert_eq!([&links[0]["link"], &links[0]["grade"]], ["mlp_allreduce_wait", "certain"]);
}
