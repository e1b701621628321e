//! Work that all-to-alls hand out unevenly.

use serde_json::{Value, json};

use crate::support::*;

const RANKS: usize = 4;
const LAYERS: usize = 8;
const MS_IN_EVERY_LAYER: i64 = 8_000_000;
const HOT: [i64; RANKS] = [12, 4, 4, 4];

/// What the traces say of the shares.
#[derive(Clone, Copy, PartialEq)]
enum Sizes {
    Listed,
    /// The lists are cut short, as in a large group.
    Totals,
    Unrecorded,
}

/// Four GPUs run layers of attention, a dispatch, an expert, a combine and an all-reduce.
struct Job {
    sizes: Sizes,
    /// How many ranks exchange tokens.
    group_size: usize,
    /// Each rank's batch, as a multiple of the smallest. Attention takes 10 ms for that one.
    batches: [i64; RANKS],
}

const PLAIN: Job = Job { sizes: Sizes::Totals, group_size: RANKS, batches: [1; RANKS] };

fn kernel(name: &str, [start_ms, end_ms]: [i64; 2], args: &Value) -> Value {
    json!({"ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": 7,
           "ts": 1000 * start_ms, "dur": 1000 * (end_ms - start_ms), "args": args})
}

impl Job {
    fn all_to_all(
        &self,
        group: &[usize],
        number: usize,
        lists: [&[i64]; 2],
        ms: [i64; 2],
    ) -> Value {
        let is_recorded = self.sizes != Sizes::Unrecorded;
        let totals = lists.map(|list| is_recorded.then(|| list.iter().sum::<i64>()));
        let lists = lists.map(|list| match self.sizes {
            Sizes::Listed => format!("{list:?}"),
            _ => "[1, ..., 1]".to_owned(),
        });
        let args = json!({"Collective name": "all_to_allv", "Seq": number, "dtype": "Float",
            "Process Group Name": (1 + group[0]).to_string(),
            "Process Group Ranks": format!("{group:?}"), "Group size": group.len(),
            "In msg nelems": totals[0], "In split size": lists[0],
            "Out msg nelems": totals[1], "Out split size": lists[1]});
        kernel("ncclDevKernel_SendRecv", ms, &args)
    }

    /// `tokens` is given the layer, and `expert_ms` the rank and its tokens.
    fn analysed(
        &self,
        tokens: impl Fn(usize) -> [i64; RANKS],
        expert_ms: impl Fn(usize, i64) -> i64,
    ) -> Value {
        let folder = scratch();
        for rank in 0..RANKS {
            let group = Vec::from_iter(
                (0..RANKS).filter(|it| it / self.group_size == rank / self.group_size),
            );
            let (mut events, mut now) = (Vec::new(), 0);
            for layer in 0..LAYERS {
                let (tokens, batch) = (tokens(layer), self.batches[rank]);
                let out = Vec::from_iter(group.iter().map(|&to| batch * tokens[to]));
                let back = Vec::from_iter(group.iter().map(|&it| self.batches[it] * tokens[rank]));
                let sent = now + 10 * batch;
                let received = now + 10 * self.batches.iter().max().unwrap() + 1;
                let done = |rank: usize| received + expert_ms(rank, tokens[rank]);
                let combined = group.iter().copied().map(done).max().unwrap() + 1;
                let end = (0..RANKS).map(done).max().unwrap() + 2;
                events.push(kernel("attention", [now, sent], &json!({})));
                events.push(self.all_to_all(&group, 2 * layer, [&out, &back], [sent, received]));
                if done(rank) > received {
                    events.push(kernel("expert", [received, done(rank)], &json!({})));
                }
                events.push(self.all_to_all(
                    &group,
                    2 * layer + 1,
                    [&back, &out],
                    [done(rank), combined],
                ));
                let args = json!({"Collective name": "allreduce", "Seq": layer,
                    "Process Group Name": "0", "Process Group Ranks": "[0, 1, 2, 3]"});
                events.push(kernel("ncclDevKernel_AllReduce", [combined, end], &args));
                now = end;
            }
            let trace = json!({"distributedInfo": {"rank": rank, "world_size": RANKS},
                "host_name": "one", "baseTimeNanoseconds": 1_790_857_026_000_000_000_i64,
                "traceEvents": events});
            std::fs::write(folder.path().join(format!("rank{rank}.json")), trace.to_string())
                .unwrap();
        }
        report(&folder, &[]).exits(0).dispatch()
    }
}

/// The ranks, the detail and the milliseconds saved in a layer, of each finding on compute.
fn found(dispatch: &Value) -> Value {
    let compute = list(&dispatch["findings"]).iter().filter(|it| it["cause"] == "compute");
    let in_a_layer = |finding: &Value| int(&finding["saves_ns"]) / MS_IN_EVERY_LAYER;
    compute.map(|it| json!([it["ranks"], it["detail"], in_a_layer(it)])).collect()
}

#[test]
fn a_hot_expert_is_priced_at_an_even_share() {
    for fixed_ms in [0, 30] {
        let dispatch = PLAIN.analysed(|_| HOT, |_, tokens| fixed_ms + 10 * tokens);
        assert_eq!(found(&dispatch), json!([[[0], "uneven_shares", 60]]));
        assert_eq!(int(&dispatch["balanced_ns"]), (73 + fixed_ms) * MS_IN_EVERY_LAYER);
        assert_eq!(dispatch["verdict"]["kernels"][0]["name"], "expert");
        let greatest = &dispatch["communication"][0]["greatest_share"];
        assert_eq!(*greatest, json!({"rank": 0, "percent": 50.0}));
    }
}

#[test]
fn a_cold_expert_is_not_the_pace_that_the_others_could_keep() {
    let dispatch = PLAIN.analysed(|_| [7, 7, 7, 3], |_, tokens| 10 * tokens);
    assert_eq!(found(&dispatch), json!([[[0, 1, 2], "uneven_shares", 10]]));
}

#[test]
fn a_hot_expert_that_moves_is_on_all_ranks() {
    let tokens = |layer| std::array::from_fn(|rank| HOT[(rank + layer) % RANKS]);
    let dispatch = PLAIN.analysed(tokens, |_, tokens| 10 * tokens);
    assert_eq!(found(&dispatch), json!([[[0, 1, 2, 3], "uneven_shares", 60]]));
}

#[test]
fn uneven_shares_that_cost_no_time_are_no_finding() {
    assert_eq!(PLAIN.analysed(|_| HOT, |rank, _| 60 + i64::from(rank == 1))["answer"], "balanced");
    let dispatch = PLAIN.analysed(|_| HOT, |rank, _| if rank == 2 { 90 } else { 60 });
    assert_eq!(found(&dispatch), json!([[[2], null, 30]]));
}

#[test]
fn a_slow_card_is_told_from_a_large_share() {
    let dispatch = PLAIN.analysed(|_| HOT, |rank, tokens| tokens * if rank == 0 { 12 } else { 10 });
    assert_eq!(found(&dispatch), json!([[[0], "uneven_shares", 72], [[0], null, 24]]));
}

#[test]
fn a_slow_card_and_a_hot_expert_that_hide_each_other_are_no_all_clear() {
    let dispatch = PLAIN.analysed(|_| HOT, |rank, tokens| tokens * if rank == 2 { 30 } else { 10 });
    assert_eq!(found(&dispatch), json!([[[0, 2], "uneven_shares", 60]]));
    assert_eq!(dispatch["findings"][0]["mixed"], true);
}

#[test]
fn an_expert_that_gets_nothing_counts_towards_the_even_share() {
    let dispatch =
        Job { sizes: Sizes::Listed, ..PLAIN }.analysed(|_| [12, 8, 4, 0], |_, tokens| 10 * tokens);
    assert_eq!(found(&dispatch), json!([[[0, 1], "uneven_shares", 60]]));
}

#[test]
fn a_larger_batch_is_not_put_down_to_the_shares_that_bring_it_back() {
    let job = Job { sizes: Sizes::Listed, batches: [1, 1, 4, 1], ..PLAIN };
    let dispatch = job.analysed(|_| [6; RANKS], |_, tokens| 10 * tokens);
    assert_eq!(found(&dispatch), json!([[[2], null, 30]]));
    assert!(list(&dispatch["communication"]).iter().all(|it| it["greatest_share"].is_null()));
}

#[test]
fn a_slow_card_is_compared_with_the_ranks_of_other_groups() {
    let job = Job { sizes: Sizes::Listed, group_size: 2, ..PLAIN };
    let dispatch =
        job.analysed(|_| [8, 4, 6, 6], |rank, tokens| tokens * if rank == 0 { 15 } else { 10 });
    assert_eq!(found(&dispatch), json!([[[0], null, 40], [[0], "uneven_shares", 30]]));
}

#[test]
fn a_recorded_hot_expert_saves_what_was_measured() {
    let capture = repository().join("fixtures/gloo_uneven_shares");
    let cause = "The cause is more work, from uneven all-to-all shares: model::mixer_backward";
    assert!(run(&[&"report", &capture]).exits(0).stdout.contains(cause));
    let digests = scratch();
    run(&[&"digest", &capture, &"-o", &digests.path()]).exits(0);
    for input in [&capture, digests.path()] {
        let finding = &report(input, &[]).exits(0).dispatch()["findings"][0];
        assert_eq!((&finding["ranks"], &finding["detail"]), (&json!([0]), &json!("uneven_shares")));
        let range = int(&finding["saves_range_ns"][0])..=int(&finding["saves_range_ns"][1]);
        assert!(range.contains(&363_000_000), "{finding}");
    }
}

#[test]
fn the_range_allows_for_shares_that_are_not_recorded() {
    let dispatch =
        Job { sizes: Sizes::Unrecorded, ..PLAIN }.analysed(|_| HOT, |_, tokens| 10 * tokens);
    assert_eq!(found(&dispatch), json!([[[0], null, 80]]));
    let least_ms = int(&dispatch["findings"][0]["saves_range_ns"][0]) / MS_IN_EVERY_LAYER;
    assert!((55..=60).contains(&least_ms), "{least_ms}");
}
