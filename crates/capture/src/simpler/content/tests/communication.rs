//! What is taken for communication, and what only looks like it.

use swimlane_model::{LinkKind, Members};

use super::*;

/// Task `id`, with func id `id`, and arguments given as (access, tensor, shape) of INT32 tensors.
fn task(id: u8, args: &[(&str, u64, &[u32])]) -> Value {
    let arg = |&(access, tensor, shape): &(&str, u64, &[u32])| json!({ "type": access, "tensor_id": tensor.to_string(), "dtype": "INT32", "shape": shape });
    let mut task = node(id.into(), [-1, id.into(), -1]);
    task["args"] = args.iter().map(arg).collect();
    task
}

fn files(tasks: Value) -> Files {
    Files::new(json!({ "aicore_tasks": [[1, 0, 1, 200, 300]] })).with_graph(tasks, &[])
}

/// Each exchange as (the task that sends, the task that waits, its members).
fn exchanges(capture: &Capture) -> Vec<(Option<usize>, Option<usize>, Members)> {
    let index = |task: Option<swimlane_model::TaskId>| task.map(|task| task.index());
    capture
        .calls
        .iter()
        .map(|e| (index(e.sends), index(e.waits), group(e).members.clone()))
        .collect()
}

fn group(call: &swimlane_model::CommCall) -> &swimlane_model::Group {
    let swimlane_model::Peers::Group(group) = &call.peers else { panic!("{call:?}") };
    group
}

#[test]
fn a_wait_is_paired_with_the_nearest_earlier_writer_even_without_rows() {
    let (write, read) = ([("INOUT", 50, &[4, 1][..])], [("INPUT", 50, &[4, 1][..])]);
    let other = [("INOUT", 51, &[4, 1][..])];
    let tasks = [&write, &write, &other, &read, &write, &read, &write];
    let capture = files((0..).zip(tasks).map(|(id, args)| task(id, args)).collect()).build();
    let ranks = Members::Count(4);
    assert_eq!(exchanges(&capture), [(Some(1), Some(3), ranks.clone()), (Some(4), Some(5), ranks)]);
    assert_eq!(group(&capture.calls[0]).name, "func_3_d");
}

#[test]
fn tensors_that_only_look_like_signals_make_no_link() {
    let column = &[4, 1][..];
    let mut real = task(1, &[("INPUT", 50, column)]);
    real["args"][0]["dtype"] = "FLOAT32".into();
    for tasks in [
        json!([task(0, &[("INOUT", 50, &[4, 64])]), task(1, &[("INPUT", 50, &[4, 64])])]),
        json!([task(0, &[("INOUT", 50, &[1, 1])]), task(1, &[("INPUT", 50, &[1, 1])])]),
        json!([task(0, &[("OUTPUT", 50, column)]), task(1, &[("INPUT", 50, column)])]),
        json!([task(0, &[("INPUT", 50, column)]), task(1, &[("INOUT", 50, column)])]),
        json!([
            task(0, &[("INOUT", 50, column)]),
            task(1, &[("INPUT", 50, column), ("INOUT", 9, &[8])])
        ]),
        json!([task(0, &[("INOUT", 50, column)]), real]),
    ] {
        assert_eq!(exchanges(&files(tasks).build()), []);
    }
}

#[test]
fn a_tensor_that_an_allocation_created_is_no_signal() {
    let tasks = json!([task(0, &[("INOUT", 50, &[4, 1])]), task(1, &[("INPUT", 50, &[4, 1])])]);
    let files = files(tasks.clone());
    assert_eq!(files.build().calls.len(), 1);
    let edges = json!([{ "pred": 7, "succ": 0, "source": "creator", "tensor_id": "50" }]);
    files.write("deps.json", json!({ "tasks": tasks, "edges": edges }));
    assert_eq!(exchanges(&files.build()), []);
}

#[test]
fn built_in_collectives_have_their_own_meanings() {
    let read = |operation: &str, shape: &[u32], rank| {
        let mut files = files(json!([task(0, &[("INOUT", 50, shape)])]));
        let name = format!("builtin_tensor_{operation}__fp32_kernel");
        let map = json!({ "callable_id_to_name": { "0": name } });
        files.context.name_maps.push(files.write("names.json", map));
        files.context.rank = rank;
        let capture = files.build();
        (capture.calls[0].kind(), exchanges(&capture).remove(0))
    };
    let (me, four) = (Some(0), || Members::Count(4));
    assert_eq!(read("allreduce__sum", &[4, 2], 0), (LinkKind::Barrier, (me, me, four())));
    assert_eq!(read("allreduce_ring__sum", &[7, 4], 0), (LinkKind::Barrier, (me, me, four())));
    assert_eq!(read("barrier", &[], 0), (LinkKind::Barrier, (me, me, Members::Everyone)));
    assert_eq!(read("broadcast__root2", &[4], 2), (LinkKind::Signal, (me, None, four())));
    assert_eq!(read("broadcast__root2", &[4], 3), (LinkKind::Signal, (None, me, four())));
}

#[test]
fn an_edge_that_only_retains_orders_nothing() {
    let files = files(json!([]));
    let edge = |succ: u8, flags: Value| json!({ "pred": 0, "succ": succ, "flags": flags });
    let flags = [json!(["retain"]), json!(["wait", "retain"]), json!(["wait"]), Value::Null];
    let edges: Vec<_> = (1..).zip(flags).map(|(succ, flags)| edge(succ, flags)).collect();
    files.write("deps.json", json!({ "edges": edges }));
    let capture = files.build();
    let label =
        |&(_, after): &(_, swimlane_model::TaskId)| &capture.strings[capture.tasks[after].label];
    assert_eq!(capture.edges.iter().map(label).collect::<Vec<_>>(), ["t2", "t3", "t4"]);
}
