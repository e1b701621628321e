//! What must hold in a PyTorch job.

use serde_json::Value;
use swimlane_sim::{Straggler, TorchJob, TorchTruth};

use crate::files::{Span, encloses, int, items, json, spread};

fn write(job: &TorchJob) -> (TorchTruth, Vec<Value>) {
    let dir = tempfile::tempdir().unwrap();
    let truth = job.write(&dir).unwrap();
    let traces = truth.ranks.iter().map(|rank| json(&dir.path().join(&rank.file))).collect();
    (truth, traces)
}

/// A slice on its rank's wall clock.
pub(crate) fn span(trace: &Value, event: &Value) -> Span {
    let ns = |key| {
        format!("{:.3}", event[key].as_f64().unwrap()).replace('.', "").parse::<i64>().unwrap()
    };
    let start = int(&trace["baseTimeNanoseconds"]) + ns("ts");
    start..=start + ns("dur")
}

pub(crate) fn of<'a>(trace: &'a Value, category: &'a str) -> impl Iterator<Item = &'a Value> {
    items(&trace["traceEvents"]).iter().filter(move |event| event["cat"] == category)
}

fn short(job: TorchJob) -> TorchJob {
    TorchJob { steps: 2, layers: 2, ..job }
}

#[test]
fn cpu_slices_nest_and_kernels_follow_their_launches() {
    let quick = TorchJob { kernel_ns: 1_000, collectives: false, ..TorchJob::default() };
    for job in [TorchJob::drifting(), quick].map(short) {
        let (truth, traces) = write(&job);
        for (rank, trace) in truth.ranks.iter().zip(&traces) {
            assert_eq!(
                (items(&trace["traceEvents"]).len(), of(trace, "kernel").count()),
                (rank.events, rank.kernels)
            );
            let cpu = ["user_annotation", "cpu_op", "cuda_runtime"]
                .into_iter()
                .flat_map(|cat| of(trace, cat));
            let cpu: Vec<_> = cpu.map(|event| span(trace, event)).collect();
            for (a, b) in cpu.iter().flat_map(|a| cpu.iter().map(move |b| (a, b))) {
                assert!(
                    a.end() < b.start() || b.end() < a.start() || encloses(a, b) || encloses(b, a)
                );
            }
            let mut free = 0;
            for kernel in of(trace, "kernel") {
                let id = &kernel["args"]["correlation"];
                let launch = of(trace, "cuda_runtime")
                    .find(|call| call["args"]["correlation"] == *id)
                    .unwrap();
                assert!(*span(trace, launch).end().max(&free) < *span(trace, kernel).start());
                free = *span(trace, kernel).end();
                let flow = of(trace, "ac2g").filter(|end| end["id"] == *id).map(|end| &end["ts"]);
                assert!(flow.eq([&launch["ts"], &kernel["ts"]]));
            }
        }
    }
}

#[test]
fn collectives_are_barriers_at_the_times_of_the_truth() {
    let (truth, traces) = write(&short(TorchJob { group_size: Some(2), ..TorchJob::drifting() }));
    assert_eq!(truth.links.len(), 8);
    for (index, link) in truth.links.iter().enumerate() {
        for member in &link.members {
            let (trace, clock) = (&traces[member.rank], truth.ranks[member.rank].clock);
            let kernel =
                of(trace, "kernel").find(|kernel| kernel["args"]["Seq"] == index / 2 + 1).unwrap();
            assert_eq!(kernel["args"]["Process Group Ranks"], ["[0, 1]", "[2, 3]"][index % 2]);
            assert_eq!(
                span(trace, kernel),
                clock.ticks(member.wait_start_ns)..=clock.ticks(member.wait_end_ns)
            );
            assert!(link.members.iter().all(|peer| peer.sender_start_ns < member.wait_end_ns));
        }
    }
}

#[test]
fn a_straggler_is_late_by_its_delay_give_or_take_the_jitter() {
    for straggler in
        [Straggler::delayed(3, "up_gemm", 500_000), Straggler::launched_late(3, 500_000)]
    {
        let job =
            TorchJob { layers: 1, straggler: Some(straggler.only_in(&[1])), ..TorchJob::default() };
        let (truth, _) = write(&job);
        assert_eq!(truth.links[1].last_rank(), Some(3));
        for (link, delay) in truth.links.iter().zip([0, 500_000, 0]) {
            assert!((spread(link) - delay).abs() <= job.jitter_ns, "{link:?}");
        }
    }
}

#[test]
fn host_names_and_sequence_numbers_can_be_left_out() {
    let (_, traces) = write(&short(TorchJob { hosts: 2, ..TorchJob::default() }));
    assert!(traces.iter().map(|trace| &trace["host_name"]).eq([
        "gpu-node-0",
        "gpu-node-0",
        "gpu-node-1",
        "gpu-node-1"
    ]));
    let (_, traces) =
        write(&short(TorchJob { seq: false, host_name: false, ..TorchJob::default() }));
    let text = traces[0].to_string();
    assert!(text.contains("allreduce") && !text.contains("\"Seq\"") && !text.contains("host_name"));
}
