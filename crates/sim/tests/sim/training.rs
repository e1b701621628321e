//! What must hold in a training job. The expected savings are worked out by hand.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use swimlane_sim::{Fault, Slowdown, TrainingJob, TrainingTruth};

use crate::files::{Span, encloses, int, json};
use crate::kineto::{of, span};

const MS: i64 = 1_000_000;

fn write(job: &TrainingJob) -> (TrainingTruth, Vec<Value>) {
    let dir = tempfile::tempdir().unwrap();
    let truth = job.write(&dir).unwrap();
    let trace = |rank| json(&dir.path().join(format!("rank{rank}.pt.trace.json")));
    (truth, (0..job.ranks()).map(trace).collect())
}

fn truth(job: &TrainingJob) -> TrainingTruth {
    job.write(tempfile::tempdir().unwrap()).unwrap()
}

/// 4 steps of 3 layers with no noise. A layer computes for 6 ms, and its all-reduce takes 0.8 ms.
fn quiet() -> TrainingJob {
    TrainingJob {
        jitter_per_mille: 0,
        speed_spread_per_mille: 0,
        start_spread_ns: 0,
        ..TrainingJob::default()
    }
}

fn with(job: TrainingJob, ranks: &[usize], slowdown: Slowdown) -> TrainingJob {
    TrainingJob { faults: vec![Fault::steady(ranks, slowdown)], ..job }
}

/// Launches and gaps, which a sum by hand leaves out, take less than a millisecond in all.
#[track_caller]
fn assert_about(ns: i64, expected_ns: i64) {
    assert!((ns - expected_ns).abs() < MS, "{ns} is not about {expected_ns}");
}

#[test]
fn two_slow_ranks_cost_what_one_does_and_neither_saves_anything_alone() {
    let slow = Slowdown::Kernel { name: "mlp_gemm".into(), percent: 300 };
    for ranks in [&[1][..], &[1, 3]] {
        assert_eq!(truth(&with(quiet(), ranks, slow.clone())).faults[0].saving_ns, 4 * 3 * 2 * MS);
    }
    let faults = [1, 3].map(|rank| Fault::steady(&[rank], slow.clone())).into();
    let both = truth(&TrainingJob { faults, ..quiet() });
    assert_eq!([both.faults[0].saving_ns, both.faults[1].saving_ns], [0, 0]);
    assert_eq!(both.makespan_ns - both.healthy_makespan_ns, 24 * MS);
}

#[test]
fn a_host_stall_is_free_while_the_host_is_ahead_of_its_gpu() {
    let saving = |reads_loss| {
        let job =
            with(TrainingJob { reads_loss, ..quiet() }, &[2], Slowdown::Logging { ns: 10 * MS });
        truth(&job).faults[0].saving_ns
    };
    // The last step's stall comes after all kernels.
    assert_eq!([saving(true), saving(false)], [3 * 10 * MS, 0]);
}

#[test]
fn overlap_hides_all_but_the_last_all_reduce_of_a_step() {
    let length = |overlap| truth(&TrainingJob { overlap, ..quiet() }).makespan_ns;
    assert_about(length(false) - length(true), 4 * 2 * 800_000);
}

#[test]
fn a_pipeline_has_its_bubble_and_runs_at_the_pace_of_its_slowest_stage() {
    for alternate in [false, true] {
        let (stages, microbatches, kernel_ns) = (3, 5, 2 * MS);
        let job = TrainingJob {
            replicas: 1,
            stages,
            microbatches,
            alternate,
            layers: 1,
            steps: 1,
            kernel_ns,
            transfer_ns: 1_000,
            ..quiet()
        };
        let truth = truth(&with(job, &[2], Slowdown::Device { percent: 200 }));
        // The last stage also computes the loss, and the first ends with the optimizer.
        let (passes, loss, optimizer) = (6 * kernel_ns, kernel_ns / 30, kernel_ns / 4);
        assert_about(truth.healthy_makespan_ns, (5 + 3 - 1) * passes + 5 * loss + optimizer);
        assert_about(truth.faults[0].saving_ns, 5 * (passes + loss));
    }
}

#[test]
fn a_fault_in_turn_strikes_one_rank_a_step() {
    let fault = Fault {
        in_turn: true,
        steps: vec![0, 3],
        ..Fault::steady(&[3, 0, 1], Slowdown::Loader { ns: 9 * MS })
    };
    let (truth, traces) = write(&TrainingJob { faults: vec![fault], ..quiet() });
    assert_eq!((&truth.faults[0].late_ranks, truth.faults[0].saving_ns), (&vec![3], 18 * MS));
    let stalled = |trace| {
        let loads = of(trace, "user_annotation")
            .filter(|it| it["name"].as_str().unwrap().contains("DataLoader"));
        loads.filter(|load| load["dur"].as_f64().unwrap() > 9_000.0).count()
    };
    assert_eq!(Vec::from_iter(traces.iter().map(stalled)), [0, 0, 0, 2]);
}

#[test]
fn a_fault_leaves_the_noise_as_it_was() {
    let lengths = |job: &TrainingJob| {
        let traces = write(job).1;
        let gemms = of(&traces[1], "kernel").filter(|kernel| kernel["name"] == "mlp_gemm");
        Vec::from_iter(gemms.map(|kernel| kernel["dur"].to_string()))
    };
    let healthy = lengths(&TrainingJob::default());
    assert_eq!(BTreeSet::from_iter(&healthy).len(), 12);
    assert_eq!(
        lengths(&with(TrainingJob::default(), &[1], Slowdown::ExtraKernel { ns: MS })),
        healthy
    );
}

#[test]
fn random_jobs_obey_cuda_and_nccl_and_last_as_long_as_their_truth_says() {
    for job in (0..40).map(TrainingJob::random) {
        let job = TrainingJob { wall_offset_ns: Vec::new(), ..job };
        let (truth, traces) = write(&job);
        let (mut work, mut calls) = (Vec::new(), BTreeMap::<_, Vec<Span>>::new());
        for (rank, trace) in traces.iter().enumerate() {
            assert_threads_nest(trace);
            let launches: BTreeMap<_, _> = of(trace, "cuda_runtime")
                .map(|call| (int(&call["args"]["correlation"]), span(trace, call)))
                .collect();
            let (mut free, mut counts) = (BTreeMap::new(), BTreeMap::new());
            work.extend(of(trace, "gpu_memcpy").map(|copy| span(trace, copy)));
            for kernel in of(trace, "kernel") {
                let (span, args) = (span(trace, kernel), &kernel["args"]);
                assert!(launches[&int(&args["correlation"])].end() < span.start());
                assert!(free.insert(int(&kernel["tid"]), *span.end()) < Some(*span.start()));
                if let Some(group) = args["Process Group Name"].as_str() {
                    let sender = args["Src Rank"]
                        .as_u64()
                        .or(args["Dst Rank"].as_u64().and(Some(rank as u64)));
                    let nth = counts.entry((group, sender)).and_modify(|it| *it += 1).or_insert(0);
                    calls.entry((group, sender, *nth)).or_default().push(span.clone());
                }
                work.push(span);
            }
        }
        assert!(!calls.is_empty());
        for members in calls.values() {
            let last_start = members.iter().map(Span::start).max();
            assert!(members.len() > 1 && last_start < members.iter().map(Span::end).min());
        }
        let (start, end) = (work.iter().map(Span::start).min(), work.iter().map(Span::end).max());
        assert_eq!(end.unwrap() - start.unwrap(), truth.makespan_ns, "seed {}", job.seed);
    }
}

fn assert_threads_nest(trace: &Value) {
    let categories = ["user_annotation", "python_function", "cpu_op", "cuda_runtime"];
    let mut slices = Vec::from_iter(
        categories.iter().flat_map(|it| of(trace, it)).map(|it| (int(&it["tid"]), span(trace, it))),
    );
    slices.sort_by_key(|(thread, span)| (*thread, *span.start(), -span.end()));
    let mut open: Vec<&(i64, Span)> = Vec::new();
    for slice @ (thread, span) in &slices {
        open.retain(|(other, outer)| other == thread && outer.end() > span.start());
        assert!(open.iter().all(|(_, outer)| encloses(outer, span)));
        open.push(slice);
    }
}

#[test]
fn a_stall_at_the_end_of_the_warm_up_delays_the_first_recorded_step() {
    let job =
        with(TrainingJob { warm_up: true, ..quiet() }, &[2], Slowdown::Logging { ns: 10 * MS });
    let (truth, traces) = write(&job);
    assert_eq!(truth.faults[0].saving_ns, 4 * 10 * MS);
    let start =
        |trace| of(trace, "user_annotation").map(|it| *span(trace, it).start()).min().unwrap();
    assert_eq!(start(&traces[2]) - start(&traces[0]), 10 * MS);
}
