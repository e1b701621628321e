//! How PyTorch's classic NCCL backend and its rewritten one record the same calls.

use super::linking::{in_group, job, links_of, nccl};
use super::*;

/// A call of the rewritten backend, which lists tensor sizes as shares and no ranks. In PyTorch
/// 2.15 its annotation is its bare `name`.
fn rewritten(
    at: i64,
    name: &str,
    position: u32,
    (operator, inputs): (&str, &[&str]),
) -> Vec<Value> {
    let args = json!({"Collective name": name, "In split size": "[8]", "Out split size": "[8]",
        "Process Group Ranks": "[]", "Seq": at});
    let mut events = nccl(at, operator, in_group("0", args), inputs);
    events[1]["args"]["Rank"] = position.into();
    events[2]["name"] = name.into();
    events
}

/// A send or a receive inside a batch of the classic backend, which launches nothing.
fn item(at: i64, name: &str, peer: u32) -> Vec<Value> {
    let key = if name == "send" { "Dst Rank" } else { "Src Rank" };
    nccl(at, name, in_group("0", json!({"Collective name": name, key: peer})), &[])[..2].to_vec()
}

/// The annotation that ends a batch, with its launch and its kernel.
fn coalesced(at: i64) -> Vec<Value> {
    nccl(at, "coalesced", json!({}), &[])[2..].to_vec()
}

#[test]
fn the_rewritten_backend_s_names_are_known() {
    for (name, operation) in [
        ("all_reduce", "all_reduce"),
        ("all_gather", "all_gather"),
        ("allGatherSingleImpl", "all_gather"),
        ("reduceScatterSingleImpl", "reduce_scatter"),
        ("allToAllSingleImpl", "all_to_all"),
        ("barrier", "barrier"),
    ] {
        let loaded = job("nccl", &[&[0, 1]], vec![rewritten(100, name, 0, ("op", &[])); 2]);
        assert_eq!(links_of(&loaded, 1), [format!("NCCL group 0: {operation} >120 <120")]);
    }
}

#[test]
fn roots_and_peers_need_no_shapes() {
    let call = |name, position| rewritten(100, name, position, ("op", &[]));
    for (names, positions, sender) in [
        (["broadcast"; 2], [1, 1], 2),
        (["gather_single"; 2], [1, 1], 1),
        (["reduce"; 2], [0, 0], 2),
        (["send", "recv"], [1, 0], 1),
    ] {
        let calls = vec![vec![], call(names[0], positions[0]), call(names[1], positions[1])];
        let loaded = job("nccl", &[&[1, 2]], calls);
        assert!(links_of(&loaded, sender)[0].ends_with(" >120"), "{names:?}");
        assert!(links_of(&loaded, 3 - sender)[0].ends_with(" <120"), "{names:?}");
    }
    // Where each member names itself, none is known to be the root, and other calls do not suffer.
    let own = |rank| [call("scatter", rank), rewritten(200, "barrier", rank, ("op", &[]))].concat();
    let loaded = job("nccl", &[&[0, 1]], vec![own(0), own(1)]);
    assert_eq!(links_of(&loaded, 0), ["NCCL group 0: barrier >220 <220"]);
    assert!(codes(&loaded.notes).contains(&"unlinked_calls"));
}

#[test]
fn an_all_to_all_waits_only_for_those_that_give_it_something() {
    let call =
        |inputs: &[&str]| rewritten(100, "all_to_all_v_single", 0, ("alltoall_base", inputs));
    let splits =
        [["[0, 0, 8]", "[0, 8, 0]"], ["[8, 0, 0]", "[0, 0, 8]"], ["[0, 8, 0]", "[8, 0, 0]"]];
    let ring = splits.map(|[received, sent]| call(&["", "", "", received, sent]));
    let loaded = job("nccl", &[&[0, 1, 2]], ring.into());
    let pair = |link: &swimlane_timeline::Link| {
        let from = link.members.iter().find(|it| it.sends.is_some() && it.waits.is_none());
        let to = link.members.iter().find(|it| it.waits.is_some() && it.sends.is_none());
        (from.unwrap().capture, to.unwrap().capture, link.members.len())
    };
    let mut pairs = Vec::from_iter(loaded.links.iter().map(pair));
    pairs.sort_unstable();
    assert_eq!(pairs, [(0, 1, 2), (1, 2, 2), (2, 0, 2)]);

    // Without shapes, the one size that is listed says nothing of the shares.
    let loaded = job("nccl", &[&[0, 1, 2]], vec![call(&[]); 3]);
    assert!(loaded.links.is_empty());
    assert_eq!(codes(&loaded.notes), ["unlinked_calls"]);
}

#[test]
fn a_batch_s_kernel_carries_out_the_items_before_it() {
    let both = |peer| [item(100, "send", peer), item(110, "recv", peer), coalesced(120)].concat();
    let apart = [item(100, "recv", 0), coalesced(110), item(200, "send", 0), coalesced(210)];
    let loaded = job("nccl", &[&[0, 1]], vec![both(1), apart.concat()]);
    let link = |ends| format!("NCCL group 0: send_recv {ends}");
    assert_eq!(links_of(&loaded, 0), [">140", "<140"].map(link));
    assert_eq!(links_of(&loaded, 1), ["<130", ">230"].map(link));
    assert!(!codes(&loaded.notes).contains(&"unlinked_calls"));
}

#[test]
fn a_call_whose_kernel_was_lost_is_no_item_of_the_next_batch() {
    let whole = |name, key: &str, peer| {
        nccl(50, name, in_group("0", json!({"Collective name": name, key: peer})), &[])
    };
    let sender = [whole("send", "Dst Rank", 1)[..4].to_vec(), item(100, "send", 1), coalesced(110)];
    let receiver = [whole("recv", "Src Rank", 0), item(100, "recv", 0), coalesced(110)];
    let loaded = job("nccl", &[&[0, 1]], vec![sender.concat(), receiver.concat()]);
    assert_eq!(links_of(&loaded, 1), ["NCCL group 0: send_recv <130"]);
}

#[test]
fn a_batch_of_the_rewritten_backend_is_linked_only_with_shapes() {
    let batch = |operator, inputs: &[&str]| {
        let item = cpu("cpu_op", operator, 1, (90, 95), json!({"Concrete Inputs": inputs}));
        [vec![item], rewritten(100, "batch_op_issue", 0, ("op", &[]))[1..].to_vec()].concat()
    };
    let ends = vec![batch("c10d::send", &["", "", "1"]), batch("c10d::recv_", &["", "", "0"])];
    assert_eq!(links_of(&job("nccl", &[&[0, 1]], ends), 1), ["NCCL group 0: send_recv <120"]);

    let loaded = job("nccl", &[&[0, 1]], vec![batch("c10d::send", &[]), batch("c10d::recv_", &[])]);
    assert!(loaded.links.is_empty());
    assert!(loaded.notes[0].message.contains("record_shapes"), "{:?}", loaded.notes);
}

#[test]
fn an_on_demand_capture_lists_a_group_s_ranks_in_a_string() {
    let files = [(1, "send", 1), (3, "recv", 0)].map(|(rank, name, peer)| {
        let mut file = trace(rank, 4, &rewritten(100, name, peer, ("op", &[])));
        file["distributedInfo"]["pg_config"] = json!([{"pg_name": "0", "ranks": "[1, 3]"}]);
        (format!("{rank}.json"), file)
    });
    let loaded = super::linking::link(&folder(files));
    assert_eq!(links_of(&loaded, 1), ["NCCL group 0: send_recv <120"]);
}

#[test]
fn the_kernels_of_one_call_are_one_task() {
    let mut call = nccl(100, "allreduce", in_group("0", json!({})), &[]);
    call.push(cpu("cuda_driver", "cuLaunchKernelEx", 1, (105, 106), json!({"correlation": 1})));
    call.push(kernel("ncclKernel_AllReduce_RING", 20, (152, 170), json!({"correlation": 1})));
    let loaded = job("nccl", &[&[0, 1]], vec![call; 2]);
    assert_eq!(links_of(&loaded, 0), ["NCCL group 0: all_reduce >120 <120"]);
    let capture = &loaded.captures[0];
    let lengths = capture.tasks.iter().map(|task| task.span.unwrap().length());
    assert_eq!((Vec::from_iter(lengths), capture.executions.len()), (vec![50_000], 2));
}

#[test]
fn calls_that_find_no_partner_are_counted() {
    let call = |at, name| nccl(at, name, in_group("0", json!({})), &[]);
    let reduce = call(100, "allreduce");
    for (other, expected) in [
        (vec![], "1 communication calls are not linked: not every rank recorded them"),
        (call(100, "allgather"), "2 communication calls are not linked: the ranks did not record"),
    ] {
        let loaded = job("nccl", &[&[0, 1]], vec![reduce.clone(), other]);
        assert!(loaded.notes[0].message.starts_with(expected), "{:?}", loaded.notes);
    }
}
