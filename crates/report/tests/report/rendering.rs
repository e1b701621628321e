//! Reports that are very large, hostile or from another version.

use swimlane_report::{
    Answer, Dispatch, Doubt, DoubtReason, Finding, FindingCause, Grade, Kernel, Length, Link,
    LinkWait, Note, Printable, Rank, RankId, Report, Rows, Status, Step, Unused, Verdict,
};

fn dispatch(name: &str, ranks: u32, kernel: &str) -> Dispatch {
    let rank = |rank| Rank {
        id: RankId { node: None, rank },
        kernel_rows: Rows { read: 6, drawn: 3, left_out: [("stale".into(), 3)].into() },
        kernels: vec![Kernel { name: kernel.into(), count: 3, ..Kernel::default() }],
        ..Rank::default()
    };
    let note = |n| Note { code: format!("code_{n}"), message: format!("{kernel} ").repeat(99) };
    Dispatch {
        name: name.into(),
        status: Status::Merged,
        output: Some(format!("swimlane_{name}.pftrace")),
        makespan_ns: Some(1_000_000),
        assumptions: (0..9).map(note).collect(),
        warnings: (0..99).map(note).collect(),
        late_rank: Some(ranks - 1),
        verdict: Some(Verdict { cost_ns: 400_000, link: kernel.into(), ..Verdict::default() }),
        ranks: (0..ranks).map(rank).collect(),
        links: vec![Link { name: kernel.into(), ..Link::default() }],
        ..Dispatch::default()
    }
}

#[test]
fn a_summary_fits_one_screen() {
    let wide = vec![dispatch("d0", 1024, "gemm")];
    let mut long: Vec<_> = (0..500).map(|n| dispatch(&format!("d{n}"), 4, "gemm")).collect();
    long[250] = Dispatch::failed("d250", "it is cut short");
    for (dispatches, expected) in [(wide, "3072 of 6144 kernel rows"), (long, "d250")] {
        let summary =
            Report::new(dispatches, vec![Unused { path: "a.json".into(), reason: "why".into() }])
                .summary();
        assert!(summary.lines().count() <= 24 && summary.contains(expected), "{summary}");
    }
}

#[test]
fn a_short_report_keeps_the_late_rank_and_says_what_it_cut() {
    let report = Report::new(vec![dispatch("d0", 1024, "gemm")], Vec::new());
    let text = report.text(Length::Short);
    assert!(text.contains("\nrank 1023 ") && text.contains("Showing 5 of 1024 ranks"), "{text}");
    assert!(text.lines().count() <= 24, "{text}");
    assert!(report.text(Length::Full).contains("\nrank 512 "));
}

#[test]
fn an_undecided_answer_says_why_and_clears_nobody() {
    for (reason, why) in [
        (DoubtReason::NoLinks, "no link between the ranks is known"),
        (DoubtReason::SuspectedWait, "may be waiting for other ranks"),
        (DoubtReason::UnlinkedCalls, "calls with no link take 400 µs (40% of the dispatch)"),
        (DoubtReason::AbsentRanks, "rank 5 is absent, and the ranks here all waited 400 µs"),
        (DoubtReason::LostRecords, "records are lost for 400 µs"),
        (DoubtReason::Clocks, "the clocks are too far in doubt"),
    ] {
        let dispatch = Dispatch {
            answer: Some(Answer::Undecided),
            doubt: Some(Doubt { reason, open_ns: Some(400_000), rank: None }),
            absent_ranks: 1,
            absent: vec![RankId { node: None, rank: 5 }],
            ..dispatch("d0", 3, "gemm")
        };
        let answer = Report::new(vec![dispatch], Vec::new()).summary();
        assert!(answer.starts_with("The late rank is undecided: "), "{answer}");
        assert!(answer.contains(why) && !answer.contains("stands out"), "{answer}");
    }
}

#[test]
fn nothing_is_compared_across_ranks_under_a_bound_that_is_too_wide() {
    let mut dispatch = dispatch("d0", 3, "gemm");
    let text =
        |dispatch: &Dispatch| Report::new(vec![dispatch.clone()], Vec::new()).text(Length::Full);
    dispatch.uncertainty_ns.proven = Some(10_000);
    assert!(text(&dispatch).contains("Dispatch d0 took 1.00 ms"));
    dispatch.uncertainty_ns.proven = Some(100_000_000);
    let text = text(&dispatch);
    assert!(!text.contains("d0 took") && text.contains("a rank may be 100 ms off"), "{text}");
}

#[test]
fn names_from_inputs_stay_text() {
    let name = "\x1b[2J<script>|\n# [x](y)";
    let both = vec![dispatch(name, 2, name), Dispatch::failed(name, name)];
    let report = Report::new(both, vec![Unused { path: name.into(), reason: name.into() }]);
    let markdown = report.markdown(Length::Full);
    for output in [&report.summary(), &report.text(Length::Full), &markdown] {
        assert!(output.contains("script") && !output.contains('\x1b') && !output.contains("\n# "));
    }
    let page = report.html(Length::Full);
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains('\x1b'));
    assert!(!markdown.contains("<script>") && !markdown.contains("[x]("), "{markdown}");
}

#[test]
fn a_report_from_another_version_opens() {
    let json = r#"{"schema_version": 1, "new": 1, "dispatches": [{"name": "d0", "status": "merged",
        "ranks": [{"rank": 3, "node": 1, "new": []}], "links": [{"grade": "new"}]}]}"#;
    let dispatch = serde_json::from_str::<Report>(json).unwrap().dispatches.remove(0);
    assert_eq!(dispatch.ranks[0].id, RankId { node: Some(1), rank: 3 });
    assert_eq!((dispatch.links[0].grade, dispatch.makespan_ns), (Grade::Undecided, None));
}

#[test]
fn the_page_of_a_thousand_ranks_is_small_and_names_the_late_one() {
    let mut dispatch = dispatch("d0", 1024, "gemm");
    let step = |number| Step { number, span_ns: 2000, late_ranks: vec![517] };
    dispatch.steps = (0..500).map(step).collect();
    for rank in &mut dispatch.ranks {
        rank.host = Some(format!("gpu{}", rank.id.rank / 32));
        rank.excess_ns = vec![if rank.id.rank == 517 { 900 } else { 10 }; 500];
        (rank.compute_ns, rank.exposed_wait_ns) = (Some(600_000), Some(400_000));
    }
    dispatch.findings =
        vec![Finding { ranks: vec![517], cause: FindingCause::Compute, ..Finding::default() }];
    let page = Report::new(vec![dispatch], Vec::new()).html(Length::Short);
    assert!(page.len() < 500_000, "{} bytes", page.len());
    let late_rows = page.split("<tr").filter(|row| row.contains(r#"<td class="late""#));
    let late_rows = Vec::from_iter(late_rows);
    assert!(late_rows.len() == 1 && late_rows[0].contains(">rank 517<"), "{late_rows:?}");
    assert!(page.contains(">host gpu16<"));
}

#[test]
fn waits_that_may_overlap_are_not_summed() {
    let mut dispatch = dispatch("d0", 2, "all_reduce");
    let (id, wait_ns) = (dispatch.ranks[0].id, 7_770_000);
    dispatch.ranks[0].wait_ns = wait_ns;
    dispatch.ranks[0].waits = 9;
    let kernel = &mut dispatch.ranks[0].kernels[0];
    (kernel.waits, kernel.total_exec_ns) = (true, wait_ns);
    let ranks = vec![LinkWait { id, wait_ns, times_last: 0 }];
    dispatch.links = vec![Link { count: 9, cost_ns: wait_ns, ranks, ..Link::default() }];
    let text = Report::new(vec![dispatch], Vec::new()).text(Length::Full);
    assert!(text.contains("took 1.00 ms") && !text.contains("7.77 ms"), "{text}");
}
