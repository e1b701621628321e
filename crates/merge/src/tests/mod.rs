//! Small dispatches built by hand, on clocks that are known exactly. Times are microseconds.

mod causes;
mod guesses;
mod pace;

use swimlane_capture::DispatchCaptures;
use swimlane_clock::{Span, Ticks};
use swimlane_model::{
    Capture, CommCall, Group, Kernel, KernelExecution, Members, Order, Peers, Rank, Runner,
    SequenceKey, Statement, Task, TaskId, WaitEnd,
};

use crate::{Analysis, Answer, Cause, Dispatch, GapKind, Grade, Options, Timeline, merge};

const US: i64 = 1_000;

struct Card(Capture);

impl Card {
    /// A rank with `tasks` as (name, start, end), each depending on the one before.
    fn new(tasks: &[(&str, i64, i64)]) -> Self {
        let mut capture = Capture { host: Some("host".into()), ..Capture::default() };
        capture.clock.calibration.statements =
            Vec::from([Order::HostFirst, Order::OwnFirst].map(|order| Statement {
                host: Ticks(0),
                own: Ticks(0),
                order,
                method: "test",
                claim: String::new(),
            }));
        for &(name, start, end) in tasks {
            let name = capture.strings.intern(name);
            let span = Span::new(Ticks(start * US), Ticks(end * US));
            let kernel = capture.kernels.push(Kernel { name, func_id: None });
            let task = capture.tasks.push(Task { name, span: Some(span), ..Task::default() });
            capture.executions.push(KernelExecution {
                task,
                kernel,
                span,
                received: None,
                scheduled: None,
            });
        }
        capture.edges = capture.tasks.ids().zip(capture.tasks.ids().skip(1)).collect();
        Self(capture)
    }

    fn task(&self, index: usize) -> TaskId {
        self.0.tasks.ids().nth(index).unwrap()
    }

    fn edges(mut self, edges: &[(usize, usize)]) -> Self {
        self.0.edges = edges.iter().map(|&(a, b)| (self.task(a), self.task(b))).collect();
        self
    }

    /// Leaves it only a host log's containment: its work lay somewhere in 100 ms.
    fn loosely_placed(mut self) -> Self {
        let end = self.0.tasks.iter().filter_map(|task| task.span).map(|span| span.end).max();
        let closing = &mut self.0.clock.calibration.statements[1];
        (closing.own, closing.host) = (end.unwrap(), Ticks(100_000 * US));
        self
    }

    /// Makes its latest exchange the `turn`-th among `ranks` alone.
    fn among(mut self, ranks: &[u32], turn: u64) -> Self {
        let exchange = self.0.calls.last_mut().unwrap();
        exchange.peers = peers(Members::Ranks(ranks.into()));
        exchange.turn = SequenceKey::Inferred(turn);
        self
    }

    fn exchange(mut self, sends: Option<usize>, waits: Option<usize>, wait_end: WaitEnd) -> Self {
        let name = self.0.strings.intern("link");
        self.0.calls.push(CommCall {
            name,
            turn: SequenceKey::Inferred(self.0.calls.len() as u64),
            peers: peers(Members::Everyone),
            sends: sends.map(|index| self.task(index)),
            waits: waits.map(|index| self.task(index)),
            wait_end,
            ..CommCall::default()
        });
        self
    }

    fn signal(self, sends: usize, waits: usize) -> Self {
        self.exchange(Some(sends), Some(waits), WaitEnd::FirstSuccessor)
    }

    fn barrier(self, task: usize) -> Self {
        self.exchange(Some(task), Some(task), WaitEnd::OwnEnd)
    }
}

fn timeline(cards: impl IntoIterator<Item = Card>) -> Timeline {
    let ranked = |(number, card): (u32, Card)| Capture { rank: Some(Rank::new(number)), ..card.0 };
    let captures: Vec<_> = (0..).zip(cards).map(ranked).collect();
    let dispatch = Dispatch { size: captures.len(), ..Dispatch::default() };
    let options = Options { max_drift_ppm: 0, ..Options::default() };
    merge(&dispatch, DispatchCaptures { captures, ..DispatchCaptures::default() }, &options)
        .unwrap()
}

fn waits(analysis: &Analysis) -> Vec<i64> {
    analysis.ranks.iter().map(|rank| rank.waits.iter().map(|(_, ns)| ns / US).sum()).collect()
}

fn costs(analysis: &Analysis) -> Vec<i64> {
    analysis.ranks.iter().map(|rank| (rank.cost_ns + US / 2) / US).collect()
}

fn path(timeline: &Timeline) -> Vec<(usize, &str, i64)> {
    let steps = timeline.analysis.critical_path.iter().map(|step| {
        let capture = &timeline.captures[step.capture].capture;
        let name = &capture.strings[step.name];
        (step.capture, name, (step.span.length() + US / 2) / US)
    });
    steps.collect()
}

/// Computes until `arrival`, sends for 10 µs, and waits until `release`.
fn blocking(arrival: i64, release: i64) -> Card {
    let (sent, end) = (arrival + 10, release + 50);
    let tasks = [
        ("gemm", 0, arrival),
        ("push", arrival, sent),
        ("wait", sent, release),
        ("add", release, end),
    ];
    Card::new(&tasks).signal(1, 2)
}

#[test]
fn the_last_sender_costs_its_lead_over_the_second_last() {
    let timeline = timeline([blocking(100, 513), blocking(500, 511), blocking(200, 512)]);
    let analysis = &timeline.analysis;
    assert_eq!((waits(analysis), costs(analysis)), (vec![403, 1, 302], vec![0, 300, 0]));
    assert_eq!((analysis.late_rank, analysis.outcomes[0].grade), (Some(1), Grade::Certain));
    let verdict = analysis.verdict.as_ref().unwrap();
    assert_eq!(
        (verdict.cause, verdict.losses.kernels[0].name.as_str()),
        (Some(Cause::Compute), "gemm")
    );
    assert_eq!(path(&timeline), [(1, "gemm", 500), (1, "push", 10), (0, "add", 50)]);
}

#[test]
fn a_late_sender_that_nobody_waited_for_costs_nothing() {
    let card = |sent: i64| {
        let tasks = [("gemm", 0, sent), ("push", sent, sent + 10), ("gemm", sent + 10, 900)];
        Card::new(&[tasks.as_slice(), &[("wait", 900, 901)]].concat()).signal(1, 3)
    };
    let analysis = timeline([card(10), card(400)]).analysis;
    assert_eq!((analysis.outcomes[0].grade, analysis.outcomes[0].cost_ns), (Grade::Undecided, 0));
}

#[test]
fn a_late_start_and_a_slow_kernel_that_hide_each_other_are_no_all_clear() {
    let card = |sent| {
        let tasks = [("push", sent, sent + 10), ("gemm", sent + 10, 900), ("wait", 900, 901)];
        Card::new(&tasks).signal(0, 2)
    };
    let analysis = timeline([card(0), card(400)]).analysis;
    assert_eq!((analysis.answer, costs(&analysis)), (Answer::Slowed, vec![200, 200]));
}

#[test]
fn a_slow_sender_is_named_although_another_started_later() {
    let slow = Card::new(&[("gemm", 0, 95), ("push", 95, 600), ("wait", 600, 601)]).signal(1, 2);
    let analysis = timeline([blocking(100, 601), slow]).analysis;
    let outcome = analysis.outcomes[0];
    assert_eq!((analysis.late_rank, costs(&analysis)), (Some(1), vec![0, 490]));
    assert_eq!((outcome.slow_sender, outcome.grade), (true, Grade::Likely));
    assert!(outcome.lead.bounds.min_ns.unwrap() <= -5 * US);
    assert_eq!(analysis.verdict.unwrap().losses.kernels[0].name, "push");
}

#[test]
fn a_long_sender_that_signals_early_keeps_nobody_waiting() {
    let long = Card::new(&[("gemm", 0, 100), ("push", 100, 600), ("wait", 600, 601)]).signal(1, 2);
    let outcome = timeline([blocking(100, 111), long]).analysis.outcomes[0];
    assert_eq!((outcome.cost_ns, outcome.grade), (0, Grade::Undecided));
}

#[test]
fn a_deferred_wait_counts_a_gap_that_nothing_else_explains() {
    let deferred = |other_end, resumed| {
        let tasks =
            [("push", 0, 10), ("wait", 10, 11), ("other", 10, other_end), ("add", resumed, 900)];
        Card::new(&tasks).edges(&[(0, 1), (0, 2), (1, 3), (2, 3)]).signal(0, 1)
    };
    let analysis = timeline([deferred(100, 500), deferred(498, 500), deferred(11, 14)]).analysis;
    assert_eq!(waits(&analysis), [490, 1, 1]);
    let first = &analysis.ranks[0];
    assert_eq!([first.compute_ns, first.exposed_wait_ns, first.idle_ns], [500 * US, 400 * US, 0]);
}

#[test]
fn a_gap_after_a_wait_that_blocked_is_not_waiting() {
    let card = Card::new(&[("push", 0, 10), ("wait", 10, 200), ("add", 700, 800)]).signal(0, 1);
    assert_eq!(waits(&timeline([card, blocking(180, 191)]).analysis), [190, 1]);
}

#[test]
fn a_deferred_wait_that_ends_the_program_still_had_to_wait() {
    let card = |sent| {
        let tasks = [("gemm", 0, sent), ("push", sent, sent + 10), ("wait", sent + 10, sent + 11)];
        Card::new(&tasks).signal(1, 2)
    };
    let analysis = timeline([card(100), card(700)]).analysis;
    assert_eq!((analysis.late_rank, costs(&analysis)), (Some(1), vec![0, 600]));
}

#[test]
fn a_collective_s_own_work_is_not_waiting() {
    let card =
        |arrival, end| Card::new(&[("gemm", 0, arrival), ("allreduce", arrival, end)]).barrier(1);
    let timeline = timeline([card(100, 541), card(500, 540)]);
    assert_eq!(waits(&timeline.analysis), [401, 0]);
    assert_eq!(timeline.analysis.ranks[0].compute_ns, 140 * US);
    assert_eq!(path(&timeline), [(1, "gemm", 500), (0, "allreduce", 41)]);
}

#[test]
fn a_root_is_late_only_against_receivers_that_were_there() {
    let root = || Card::new(&[("broadcast", 300, 310)]).exchange(Some(0), None, WaitEnd::OwnEnd);
    let receiver = |start, end| {
        Card::new(&[("broadcast", start, end)]).exchange(None, Some(0), WaitEnd::OwnEnd)
    };
    assert_eq!(costs(&timeline([root(), receiver(100, 311)]).analysis), [200, 0]);
    assert_eq!(timeline([root(), receiver(800, 810)]).analysis.outcomes[0].cost_ns, 0);
}

#[test]
fn a_cycle_in_the_graph_ends_the_path() {
    let tasks = [("a", 0, 10), ("b", 0, 12), ("c", 12, 12), ("d", 12, 12), ("e", 12, 20)];
    let edges = [(0, 1), (1, 0), (1, 2), (2, 3), (3, 2), (3, 4), (4, 4)];
    assert_eq!(path(&timeline([Card::new(&tasks).edges(&edges)])), [(0, "b", 12), (0, "e", 8)]);
}

#[test]
fn a_task_that_queued_for_a_core_follows_the_task_that_had_it() {
    let tasks = [("a", 0, 10), ("b", 11, 100), ("c", 101, 200), ("d", 201, 300)];
    let mut card = Card::new(&tasks).edges(&[(0, 1), (0, 2), (0, 3)]);
    for index in 1..tasks.len() {
        let (task, before) = (card.task(index), card.task(index - 1));
        card.0.tasks[task].core_freed = Some((before, Ticks(tasks[index - 1].2 * US)));
    }
    let timeline = timeline([card]);
    assert_eq!(path(&timeline), [(0, "a", 10), (0, "b", 89), (0, "c", 99), (0, "d", 99)]);
    let gaps = timeline.analysis.critical_path.iter().map(|step| step.gap_before);
    assert_eq!(Vec::from_iter(gaps), [GapKind::Other, GapKind::Data, GapKind::Core, GapKind::Core]);
    assert_eq!(timeline.analysis.limits.unwrap().floor_ns, Some(109 * US));
}

#[test]
fn with_no_graph_the_path_follows_the_order_of_tasks() {
    let tasks = [("a", 0, 10), ("beside", 0, 4), ("b", 30, 50)];
    assert_eq!(path(&timeline([Card::new(&tasks).edges(&[])])), [(0, "a", 10), (0, "b", 20)]);
}

#[test]
fn a_long_wait_does_not_say_which_of_two_senders_was_late() {
    let sender = |sent| {
        let card = Card::new(&[("gemm", 0, sent), ("push", sent, sent + 10)]);
        card.exchange(Some(1), None, WaitEnd::OwnEnd)
    };
    let receiver = Card::new(&[("gemm", 0, 100), ("wait", 100, 611)]);
    let cards = [receiver.exchange(None, Some(1), WaitEnd::OwnEnd), sender(100), sender(600)];
    let analysis = timeline(cards.map(Card::loosely_placed)).analysis;
    assert_eq!((analysis.late_rank, analysis.outcomes[0].grade), (None, Grade::Undecided));
    assert_eq!(analysis.start.unwrap().grade, Grade::Undecided);
}

#[test]
fn a_late_receiver_is_named_only_if_the_broadcast_waited_for_it() {
    let broadcast = |others_end: i64| {
        let card = |arrival, end| Card::new(&[("load", 0, arrival), ("broadcast", arrival, end)]);
        let root = card(100, others_end).exchange(Some(1), None, WaitEnd::OwnEnd);
        let root = root.exchange(None, Some(1), WaitEnd::OwnEnd).among(&[0], 0);
        let receivers = [card(100, others_end), card(900, 930)];
        let receivers = receivers.map(|card| card.exchange(None, Some(1), WaitEnd::OwnEnd));
        timeline([root].into_iter().chain(receivers)).analysis
    };
    let waited = broadcast(930);
    assert_eq!((waited.late_rank, costs(&waited)), (Some(2), vec![0, 0, 800]));
    assert_eq!((waited.outcomes[0].sender, waited.outcomes[0].last), (0, 2));
    assert_eq!(broadcast(130).outcomes[0].cost_ns, 0);
}

fn peers(members: Members) -> Peers {
    Peers::Group(Group { name: format!("{members:?}"), members, runner: Runner::TaskGraph }.into())
}
