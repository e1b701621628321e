//! A delay is put down to the rank and the kernel in which it began, and is priced once.

use swimlane_model::RunsOn;

use super::*;

fn case(analysis: &Analysis) -> (Option<usize>, Cause, Option<&str>) {
    let verdict = analysis.verdict.as_ref().unwrap();
    let worst = verdict.losses.kernels.first().map(|loss| loss.name.as_str());
    (analysis.late_rank, verdict.cause.unwrap(), worst)
}

#[test]
fn one_delay_that_holds_up_two_links_is_charged_once() {
    let card = |start: i64| {
        let sends = [("a_push", start, start + 10), ("b_push", start + 10, start + 20)];
        let waits = [("a_wait", start + 20, 1_021), ("b_wait", start + 20, 1_022)];
        Card::new(&[sends, waits].concat()).edges(&[]).signal(0, 2).signal(1, 3)
    };
    let analysis = timeline([card(0), card(1_000)]).analysis;
    assert!(matches!(costs(&analysis)[..], [0, 990..=1_000]), "{:?}", costs(&analysis));
    assert_eq!(analysis.verdict.unwrap().cause, Some(Cause::LaunchSkew));
}

/// Starts at `launch` and sends at `sent`. It computes for 800 µs before it waits for that, and
/// waits for a second signal straight after sending it. The last rank first sends at `last`.
fn overlapping(launch: i64, sent: i64, last: i64) -> Card {
    let released = (sent + 811).max(last + 11);
    let (resent, done) = (released + 100, last + 922);
    let tasks = [
        ("attn", launch, sent),
        ("push", sent, sent + 10),
        ("overlap", sent + 10, sent + 810),
        ("wait", sent + 810, released),
        ("mlp", released, resent),
        ("push", resent, resent + 10),
        ("wait", resent + 10, done),
        ("add", done, done + 10),
    ];
    Card::new(&tasks).signal(1, 3).signal(5, 6)
}

#[test]
fn a_lag_that_overlap_hides_is_charged_where_it_shows() {
    for place in [|card| card, Card::loosely_placed] {
        let slow = [100, 700, 100].map(|sent| place(overlapping(0, sent, 700)));
        let analysis = timeline(slow).analysis;
        assert_eq!(costs(&analysis), [0, 600, 0]);
        assert_eq!(case(&analysis), (Some(1), Cause::Compute, Some("attn")));
        assert!(analysis.start.unwrap().skew_ns < 2 * US);

        let late = [0, 1_000].map(|launch| place(overlapping(launch, launch + 100, 1_100)));
        let analysis = timeline(late).analysis;
        assert!((998..=1_000).contains(&costs(&analysis)[1]), "{:?}", costs(&analysis));
        assert_eq!(case(&analysis), (Some(1), Cause::LaunchSkew, None));
    }
}

#[test]
fn a_lag_that_shows_at_two_links_is_explained_once() {
    // Rank 0 is second-last at the first link, and rank 2 at the second.
    let mut cards = [101, 1_100, 100].map(|sent| overlapping(0, sent, 1_100));
    let push = cards[2].task(5);
    cards[2].0.tasks[push].span = Some(Span::new(Ticks(1_212 * US), Ticks(1_221 * US)));
    let analysis = timeline(cards).analysis;
    assert_eq!(case(&analysis), (Some(1), Cause::Compute, Some("attn")));
    assert_eq!(analysis.verdict.unwrap().losses.kernels[0].peer_ns, 101 * US);
}

#[test]
fn a_lag_is_not_charged_again_at_each_overlapped_bucket() {
    let card = |lag: i64| {
        let mut tasks = vec![("forward", 0, 1_000 + lag)];
        for start in [1_000, 2_000, 3_000] {
            tasks.push(("backward", start + lag, start + 1_000 + lag));
            tasks.push(("allreduce", start + 1_000 + lag, start + 1_500));
        }
        Card::new(&tasks).edges(&[]).barrier(2).barrier(4).barrier(6)
    };
    let analysis = timeline([card(0), card(300)]).analysis;
    assert_eq!(costs(&analysis), [0, 300]);
    assert_eq!(case(&analysis), (Some(1), Cause::Compute, Some("forward")));
}

#[test]
fn a_new_delay_is_charged_although_a_side_kernel_hides_the_wait() {
    let card = |delay: i64| {
        let step = |start: i64| {
            let arrival = start + 100 + delay;
            let side = ("prefetch", arrival, arrival + 600);
            [("gemm", start, arrival), ("allreduce", arrival, start + 710), side]
        };
        Card::new(&[0, 710, 1_420].map(step).concat()).edges(&[]).barrier(1).barrier(4).barrier(7)
    };
    let analysis = timeline([card(0), card(600)]).analysis;
    assert_eq!(costs(&analysis), [0, 1_800]);
    assert_eq!(case(&analysis), (Some(1), Cause::Compute, Some("gemm")));
}

#[test]
fn a_delay_is_not_charged_again_in_another_subgroup() {
    let card = |rank: u32| {
        let arrival = if rank == 3 { 1_100 } else { 100 };
        let left = if rank >= 2 { 1_110 } else { 110 };
        let tasks = [
            ("attn", 0, arrival),
            ("tp", arrival, left),
            ("mlp", left, left + 300),
            ("dp", left + 300, 1_420),
        ];
        let (pair, column) = ([rank & 2, rank | 1], [rank & 1, rank | 2]);
        Card::new(&tasks).barrier(1).among(&pair, 0).barrier(3).among(&column, 0)
    };
    let analysis = timeline((0..4).map(card)).analysis;
    assert_eq!(costs(&analysis), [0, 0, 0, 1_000]);
    assert_eq!(case(&analysis), (Some(3), Cause::Compute, Some("attn")));
}

#[test]
fn a_lag_outlasts_a_broadcast_at_which_others_waited() {
    let card = |rank: usize| {
        let (arrival, left) = [(200, 210), (100, 210), (1_200, 1_210)][rank];
        let tasks = [
            ("gemm", 0, arrival),
            ("broadcast", arrival, left),
            ("add", left, left + 100),
            ("allreduce", left + 100, 1_320),
        ];
        let (sends, waits) = ((rank == 0).then_some(1), (rank > 0).then_some(1));
        Card::new(&tasks).exchange(sends, waits, WaitEnd::OwnEnd).barrier(3)
    };
    let analysis = timeline((0..3).map(card)).analysis;
    assert_eq!(costs(&analysis), [0, 0, 1_000]);
    assert_eq!(case(&analysis), (Some(2), Cause::Compute, Some("gemm")));
}

#[test]
fn a_rank_that_lingers_in_a_barrier_is_late_to_the_next() {
    let card = |left: i64| {
        let tasks = [("sync", 0, left), ("gemm", left, left + 100), ("sync", left + 100, 620)];
        Card::new(&tasks).barrier(0).barrier(2)
    };
    let analysis = timeline([card(10), card(510)]).analysis;
    assert_eq!(costs(&analysis), [0, 500]);
    assert_eq!(case(&analysis), (Some(1), Cause::Lingering, None));
}

/// Rank 4 of a ring starts `launch` late, and stays in its first wait for `stall` more.
fn ring(launch: i64, stall: i64) -> Analysis {
    const RANKS: usize = 7;
    let around = |rank: usize| [(rank + RANKS - 1) % RANKS, rank, (rank + 1) % RANKS];
    let mut tasks = [const { Vec::new() }; RANKS];
    let mut now = [0, 0, 0, 0, launch, 0, 0];
    for step in 0..3 {
        let sent = now.map(|start| start + 110);
        for rank in 0..RANKS {
            let released = around(rank).map(|peer| sent[peer]).into_iter().max().unwrap() + 1;
            let released = released + if (step, rank) == (0, 4) { stall } else { 0 };
            tasks[rank].push(("gemm", now[rank], sent[rank] - 10));
            tasks[rank]
                .extend([("push", sent[rank] - 10, sent[rank]), ("wait", sent[rank], released)]);
            now[rank] = released;
        }
    }
    let card = |rank: usize| {
        let mut card = Card::new(&tasks[rank]);
        for (step, receiver) in (0..3).flat_map(|step| around(rank).map(|to| (step, to))) {
            let (sends, waits) = if receiver == rank {
                (None, Some(3 * step + 2))
            } else {
                (Some(3 * step + 1), None)
            };
            let mut members = around(receiver).map(|peer| u32::try_from(peer).unwrap());
            members.sort_unstable();
            card = card.exchange(sends, waits, WaitEnd::OwnEnd).among(&members, step as u64);
        }
        card
    };
    timeline((0..RANKS).map(card)).analysis
}

#[test]
fn a_rank_that_stalls_in_a_ring_pays_for_it() {
    let analysis = ring(0, 400);
    assert_eq!(costs(&analysis), [0, 0, 0, 0, 400, 0, 0]);
    assert_eq!(case(&analysis), (Some(4), Cause::Lingering, None));
}

#[test]
fn neighbours_that_pass_a_delay_on_pay_nothing() {
    let analysis = ring(3_000, 0);
    assert_eq!(costs(&analysis), [0, 0, 0, 0, 3_000, 0, 0]);
    assert_eq!(case(&analysis), (Some(4), Cause::LaunchSkew, None));
}

/// Stages that each take `work` for a microbatch and hand it on, and then all meet.
fn pipeline(work: [i64; 4], records_more: Option<u32>) -> Analysis {
    const BATCHES: u64 = 4;
    let (mut tasks, mut now) = ([const { Vec::new() }; 4], [0; 4]);
    let mut add = |rank: usize, name, end| {
        tasks[rank].push((name, now[rank], end));
        now[rank] = end;
        now
    };
    let mut now = [0; 4];
    for rank in (0..BATCHES).flat_map(|_| 0..4) {
        now = add(rank, "forward", now[rank] + work[rank]);
        if rank < 3 {
            let handed = now[rank].max(now[rank + 1]) + 50;
            add(rank, "transfer", handed);
            now = add(rank + 1, "transfer", handed);
        }
    }
    (0..4).for_each(|rank| _ = add(rank, "allreduce", now[3] + 10));

    let card = |(rank, tasks): (u32, &Vec<_>)| {
        let (end, has_more) = (now[3] + 10, records_more == Some(rank));
        let more = [("forward", end, end + 3_000), ("allreduce", end + 3_000, end + 3_010)];
        let all = [tasks.as_slice(), if has_more { &more } else { &[] }].concat();
        let (mut card, mut places) = (Card::new(&all), 0..);
        card.0.tasks.iter_mut().for_each(|task| task.runs_on = RunsOn::Stream(0));
        for batch in 0..BATCHES {
            if rank > 0 {
                let receives = card.exchange(None, places.next(), WaitEnd::OwnEnd);
                card = receives.among(&[rank - 1, rank], batch);
            }
            places.next();
            if rank < 3 {
                let send = places.next();
                card = card.exchange(send, None, WaitEnd::OwnEnd).among(&[rank, rank + 1], batch);
                // As the readers say it: a send can be kept waiting too.
                card = card.exchange(None, send, WaitEnd::OwnEnd).among(&[rank], batch);
            }
        }
        card = card.barrier(tasks.len() - 1).among(&[0, 1, 2, 3], 0);
        if has_more { card.barrier(all.len() - 1).among(&[0, 1, 2, 3], 1) } else { card }
    };
    timeline((0..).zip(&tasks).map(card)).analysis
}

#[test]
fn only_a_slow_stage_pays_for_a_pipeline_s_waits() {
    let length = |analysis: &Analysis| analysis.ranks[0].span.unwrap().length() / US;
    assert_eq!(pipeline([1_000; 4], None).answer, Answer::Balanced);
    for slow in 0..4 {
        let mut work = [1_000; 4];
        work[slow] = 1_200;
        let analysis = pipeline(work, None);
        let mut expected = [0; 4];
        expected[slow] = length(&analysis) - length(&pipeline([1_000; 4], None));
        assert_eq!(costs(&analysis), expected);
        assert_eq!(case(&analysis), (Some(slow), Cause::Compute, Some("forward")));
    }
}

/// Passes a signal at 100 µs, goes on `stall` later, and waits for a second one until `done`.
fn stalling(stall: i64, done: i64, names: [&str; 2]) -> Card {
    let (resumed, resent) = (112 + stall, 212 + stall);
    let tasks = [
        ("attn", 0, 100),
        ("push", 100, 110),
        (names[0], 110, 111),
        ("mlp", resumed, resent),
        ("push", resent, resent + 10),
        (names[1], resent + 10, done),
        ("add", done, done + 10),
    ];
    Card::new(&tasks).signal(1, 2).signal(4, 5)
}

#[test]
fn a_stall_that_looks_like_a_deferred_wait_is_charged_if_all_had_come() {
    let analysis = timeline([0, 400, 0].map(|it| stalling(it, 623, ["first", "second"]))).analysis;
    assert_eq!(costs(&analysis), [0, 400, 0]);
    assert_eq!(case(&analysis), (Some(1), Cause::Lingering, None));
}

#[test]
fn a_stall_after_a_kernel_that_blocks_elsewhere_is_idle_time() {
    for place in [|card| card, Card::loosely_placed] {
        let analysis = timeline([0, 400].map(|it| place(stalling(it, 623, ["wait"; 2])))).analysis;
        assert_eq!((waits(&analysis), costs(&analysis)), (vec![402, 2], vec![0, 400]));
        assert_eq!(case(&analysis), (Some(1), Cause::Idle, None));
    }
}

#[test]
fn a_stall_after_a_long_wait_does_not_move_its_rank() {
    let stalled = Card::new(&[("push", 0, 10), ("wait", 10, 191), ("add", 700, 800)]).signal(0, 1);
    let analysis = timeline([stalled, blocking(180, 191)].map(Card::loosely_placed)).analysis;
    assert!(analysis.start.unwrap().skew_ns < 2 * US, "{:?}", analysis.start);
    assert_eq!((analysis.outcomes[0].last, analysis.findings[0].cause), (1, Cause::Idle));
}

#[test]
fn a_slow_network_is_no_rank_s_stall() {
    // Signals take 300 µs, so the rank that sent first leaves last, and is last at the next link.
    let card = |sent: i64, peer_sent: i64| {
        let (resent, done) = (peer_sent + 410, sent + 720);
        let tasks = [
            ("attn", 0, sent),
            ("push", sent, sent + 10),
            ("wait", sent + 10, peer_sent + 310),
            ("mlp", peer_sent + 310, resent),
            ("push", resent, resent + 10),
            ("wait", resent + 10, done),
        ];
        Card::new(&tasks).signal(1, 2).signal(4, 5)
    };
    let analysis = timeline([card(100, 300), card(300, 100)]).analysis;
    assert_eq!(costs(&analysis), [0, 200]);
}

#[test]
fn work_that_a_peer_did_while_it_waited_is_not_slower_compute() {
    // Both buckets are ready on rank 0 before rank 1, which idles for 900 µs, reduces the first.
    let card = |lag: i64, reduces: [(i64, i64); 2]| {
        let tasks = [
            ("embed", 0, 10),
            ("backward", 10 + lag, 410 + lag),
            ("allreduce", reduces[0].0, reduces[0].1),
            ("backward", 410 + lag, 810 + lag),
            ("allreduce", reduces[1].0, reduces[1].1),
        ];
        Card::new(&tasks).edges(&[]).barrier(2).barrier(4)
    };
    let cards =
        [card(0, [(410, 1_410), (1_410, 1_810)]), card(900, [(1_310, 1_410), (1_710, 1_810)])];
    let analysis = timeline(cards).analysis;
    assert_eq!(costs(&analysis), [0, 900]);
    assert_eq!(case(&analysis), (Some(1), Cause::Idle, None));
}

#[test]
fn a_late_receiver_pays_where_it_holds_up_the_reply() {
    // Rank 0's send is over at once, so nobody waits until rank 1 answers.
    let first = Card::new(&[("call", 0, 80), ("forward", 80, 180), ("call", 180, 5_300)]);
    let last =
        Card::new(&[("call", 5_000, 5_100), ("forward", 5_100, 5_200), ("call", 5_200, 5_280)]);
    let cards = [
        first.exchange(Some(0), None, WaitEnd::OwnEnd).exchange(None, Some(2), WaitEnd::OwnEnd),
        last.exchange(None, Some(0), WaitEnd::OwnEnd).exchange(Some(2), None, WaitEnd::OwnEnd),
    ];
    let analysis = timeline(cards).analysis;
    assert!((4_980..=5_020).contains(&costs(&analysis)[1]), "{:?}", costs(&analysis));
    assert_eq!(case(&analysis), (Some(1), Cause::LaunchSkew, None));
}

#[test]
fn a_stage_that_recorded_more_is_not_busier() {
    assert_eq!(costs(&pipeline([1_000; 4], Some(2))), [0; 4]);
}
