"""The plugin in a single pytest process."""

import job
import pytest

LATE = "*d3: rank 2 held the others up by *, most at mlp_allreduce_wait (*)"


def one_test(project, body):
    project.write(test_job=f"import job, os, pytest, shutil\ndef test_job():\n    {body}")


def test_nothing_happens_unless_asked(project):
    one_test(
        project, "job.capture('outputs/a'); assert 'SWIMLANE_PYTEST_SETTINGS' not in os.environ"
    )
    result = project.run()
    result.assert_outcomes(passed=1)
    result.stdout.no_fnmatch_line("*= swimlane-merge =*")
    assert project.merges() == 0
    assert not (project.path / "summary.md").exists()


def test_the_verdict_is_in_the_log_the_junit_file_and_the_step_summary(project):
    one_test(project, "job.capture('build_output/layer/dfx_outputs')")
    (project.path / "summary.md").write_text("an earlier line\n")
    result = project.run("--swimlane-merge", "--swimlane-strict")
    trace = "build_output/layer/dfx_outputs/swimlane_d3.pftrace"
    assert result.ret == 0
    result.stdout.fnmatch_lines(
        ["test_job.py::test_job", LATE, f"* {trace} (proven to * µs)", "*assumes: *all_peers*"],
        consecutive=True,
    )
    assert project.traces() == [trace]
    assert project.properties("swimlane_trace") == {"test_job": [trace]}
    assert project.step_summary().startswith("an earlier line\n")
    assert "d3: rank 2 held the others up" in project.step_summary()
    finding = project.properties("swimlane_finding")["test_job"][0]
    assert finding.startswith("d3: compute on rank 2 costs ")
    result.stdout.fnmatch_lines(
        [
            f"*finding in {finding}",
        ]
    )
    assert finding.endswith("most in gate_up_proj")
    assert "gate_up_proj" in project.step_summary()
    assert project.merges() == 1


def test_each_test_can_keep_a_page(project):
    project.write(
        test_job="""
        import job, pytest
        @pytest.mark.parametrize("name", ["../a", "..a"])
        def test_job(name): job.capture(f"outputs/run{len(name)}")
        """
    )
    result = project.run("--swimlane-html=pages")
    result.assert_outcomes(passed=2)
    pages = sorted(page for [page] in project.properties("swimlane_page").values())
    assert pages == sorted(f"pages/{page.name}" for page in (project.path / "pages").iterdir())
    assert len(pages) == 2
    for page in pages:
        assert "<h1>Rank 2 slows" in (project.path / page).read_text(encoding="utf-8")
        result.stdout.fnmatch_lines([f"*page: {page}"])


def test_the_bound_is_the_one_that_the_verdict_rests_on(project):
    # In d0 the links narrow the bound from 26.8 µs.
    one_test(project, "job.capture('outputs/a', 'd0')")
    result = project.run("--swimlane-merge")
    result.stdout.fnmatch_lines(["*swimlane_d0.pftrace (holds to 24.* µs, if the links do)"])


def test_a_failing_test_keeps_its_failure_and_gets_its_trace(project):
    one_test(project, "job.capture('outputs/a'); assert 0, 'wrong sum'")
    result = project.run("--swimlane-strict")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*AssertionError: wrong sum", LATE])
    assert project.properties("swimlane_trace") == {"test_job": ["outputs/a/swimlane_d3.pftrace"]}


@pytest.mark.parametrize("strict", [False, True])
def test_a_refusal_fails_the_test_only_if_strict(project, strict):
    one_test(project, "job.crashed('outputs/a')")
    result = project.run("--swimlane-strict" if strict else "--swimlane-merge")
    result.assert_outcomes(passed=int(not strict), failed=int(strict))
    assert result.ret == int(strict)
    result.stdout.fnmatch_lines(["*d3: refused (missing_rank)", "*rank 1: *"])
    assert "refused (missing_rank)" in project.step_summary()
    assert project.traces() == []


@pytest.mark.parametrize("strict", [False, True])
def test_a_merge_that_hangs_is_given_up(project, strict):
    one_test(project, "job.capture('outputs/a')")
    project.replace_binary("exec sleep 600")
    flag = "--swimlane-strict" if strict else "--swimlane-merge"
    result = project.run(flag, "--swimlane-timeout=0.2")
    result.assert_outcomes(passed=int(not strict), failed=int(strict))
    result.stdout.fnmatch_lines(["*error: timed out after 0.2 s; --swimlane-timeout allows more"])


def test_merging_does_not_count_against_pytest_timeout(project):
    one_test(project, "job.capture('outputs/a')")
    project.replace_binary("exec sleep 600")
    result = project.run("--swimlane-merge", "--timeout=3", "--swimlane-timeout=4")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["*error: timed out after 4 s*"])


def test_pytest_timeout_still_ends_a_test_that_hangs(project):
    one_test(project, "job.wait_for('never')")
    result = project.run("--swimlane-merge", "--timeout=0.5")
    result.stdout.fnmatch_lines(["*Failed: Timeout*"])


@pytest.mark.parametrize("strict", [False, True])
def test_a_run_without_captures_says_so(project, strict):
    job.capture("outputs/from_yesterday")
    one_test(project, "open('outputs/settings.json', 'w').write('{}')")
    result = project.run("--swimlane-strict" if strict else "--swimlane-merge")
    result.assert_outcomes(passed=1)
    assert result.ret == int(strict)
    result.stdout.fnmatch_lines(["This run wrote no captures in *outputs*"])
    assert "This run wrote no captures" in project.step_summary()
    assert project.merges() == 0


def test_each_test_gets_only_what_it_added_to_a_shared_folder(project):
    job.capture("outputs/a", "d0")
    project.write(
        test_job="""
        import job
        def test_first(): job.capture("outputs/a", "d1", "d2")
        def test_idle(): pass
        def test_second(): job.capture("outputs/a", "d3")
        def test_again(): job.capture("outputs/a", "d3")
        """
    )
    project.run("--swimlane-strict").assert_outcomes(passed=4)
    d1, d2, d3 = (f"outputs/a/swimlane_d{n}.pftrace" for n in (1, 2, 3))
    assert project.traces() == [d1, d2, d3]
    assert project.properties("swimlane_trace") == {
        "test_first": [d1, d2],
        "test_second": [d3],
        "test_again": [d3],
    }


@pytest.mark.parametrize(
    "body",
    [
        "job.capture('outputs/a', ranks=range(3))",
        "[f.unlink() for f in job.capture('outputs/a').glob('*/d3/' + job.RECORDS)]",
    ],
    ids=["one rank left nothing", "all ranks left only a sidecar"],
)
def test_an_incomplete_dispatch_in_a_shared_folder_is_refused(project, body):
    job.capture("outputs/a", "d2")
    one_test(project, body)
    project.run("--swimlane-merge").assert_outcomes(passed=1)
    assert project.properties("swimlane_verdict") == {"test_job": ["d3: refused (missing_rank)"]}


def test_a_single_card_capture_is_merged_without_the_older_runs_below_it(project):
    records = job.capture("outputs/older") / "rank0/d3" / job.RECORDS
    one_test(project, f"shutil.copy({str(records)!r}, 'outputs')")
    result = project.run("--swimlane-strict")
    result.stdout.fnmatch_lines(["*: one rank"])
    assert project.traces() == ["outputs/swimlane.pftrace"]


def test_a_pytorch_trace_is_noticed_under_any_name(project):
    event = {"ph": "X", "cat": "cpu_op", "name": "aten::mm", "pid": 1, "tid": 1, "ts": 5, "dur": 9}
    trace = {"schemaVersion": 1, "deviceProperties": [], "traceEvents": [event]}
    one_test(project, f"import json; os.mkdir('p'); json.dump({trace}, open('p/step.json', 'w'))")
    assert project.run("--swimlane-strict", "--swimlane-dir=p").ret == 0
    assert project.traces() == ["p/swimlane.pftrace"]


def test_a_folder_above_the_watched_one_is_not_merged_for_its_name(project):
    job.capture("unwatched")
    event = {"ph": "X", "cat": "cpu_op", "name": "aten::mm", "pid": 1, "tid": 1, "ts": 5, "dur": 9}
    trace = {"deviceProperties": [], "traceEvents": [event]}
    write = f"json.dump({trace}, open('worker1/p/step.json', 'w'))"
    one_test(project, f"import json; os.makedirs('worker1/p'); {write}")
    assert project.run("--swimlane-strict", "--swimlane-dir=worker1/p").ret == 0
    assert project.traces() == ["worker1/p/swimlane.pftrace"]


def test_the_processes_of_a_jax_run_are_merged_together(project):
    one_test(project, "shutil.copytree(os.environ['EXAMPLE_RUN'] + '/../jax_cpu', 'outputs/a')")
    result = project.run("--swimlane-strict")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["*: rank 1 held the others up*"])
    assert len(project.traces()) == 1


def test_an_unreadable_capture_does_not_cost_the_other_its_trace(project):
    cut = "(job.capture('outputs/a') / 'rank1/d3' / job.RECORDS).write_text('{')"
    one_test(project, f"{cut}; job.capture('outputs/b')")
    result = project.run("--swimlane-strict")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*d3: failed", "*rank1/d3/chip_swimlane_records.json*", LATE])
    assert project.traces() == ["outputs/b/swimlane_d3.pftrace"]


def test_captures_are_merged_before_a_fixture_cleans_up_and_after_it_writes(project):
    project.write(
        test_job="""
        import job, pytest, shutil
        @pytest.fixture
        def runtime():
            yield
            shutil.rmtree("outputs/call")
            job.capture("outputs/teardown")
        def test_job(runtime):
            job.capture("outputs/call")
        """
    )
    project.run("--swimlane-strict").assert_outcomes(passed=1)
    traces = [f"outputs/{phase}/swimlane_d3.pftrace" for phase in ("call", "teardown")]
    assert project.properties("swimlane_trace") == {"test_job": traces}


def test_folders_and_arguments_can_be_chosen(project):
    one_test(project, "[job.capture(run) for run in ('d1', 'y/a', 'outputs/a')]; os.chdir('y')")
    options = ["--swimlane-dir=d1", "--swimlane-dir=y", "--swimlane-args=--ranks 0"]
    project.run("--swimlane-merge", *options).assert_outcomes(passed=1)
    assert project.traces() == ["d1/swimlane_d3.pftrace", "y/a/swimlane_d3.pftrace"]
    assert project.properties("swimlane_verdict") == {"test_job": ["d3: one rank"] * 2}


def test_names_stay_text(project):
    name = "<img src=x>|*a*\x1b[2J\n# b"
    project.write(
        test_job=f"""
        import job, pytest
        @pytest.mark.parametrize("case", ["<b>&"])
        def test_job(case):
            job.rename_kernel(job.capture("outputs/a"), "mlp_allreduce_wait", {name!r})
        """
    )
    result = project.run("--swimlane-merge")
    assert r"most at <img src=x>|*a*\x1b[2J\n# b" in result.stdout.str()
    assert "<img src=x>|*a*" in project.properties("swimlane_verdict")["test_job[<b>&]"][0]
    summary = project.step_summary()
    assert r"test_job\[\<b\>\&\]" in summary
    assert r"most at \<img src=x\>\|\*a\*" in summary
    assert not any(markup in summary for markup in ("<img src=x>", "<b>", "\x1b", "\n# b"))


def test_the_plugins_own_trouble_is_told_and_changes_no_result(project):
    ledger = "json.loads(os.environ['SWIMLANE_PYTEST_SETTINGS'])['ledger']"
    one_test(project, f"import json; shutil.rmtree({ledger})")
    (project.path / "summary.md").mkdir()
    result = project.run("--swimlane-merge")
    assert result.ret == 0
    result.stdout.fnmatch_lines(
        ["The plugin lost track*", "The step summary could not be written*"]
    )


@pytest.mark.parametrize("option", ["--swimlane-gate=absent.toml", "--swimlane-timeout=0"])
def test_a_bad_option_stops_the_run_before_any_test(project, option):
    one_test(project, "job.capture('outputs/a')")
    assert project.run(option).ret == pytest.ExitCode.USAGE_ERROR
    assert not (project.path / "outputs").exists()


@pytest.mark.parametrize("flags", [[], ["--swimlane-merge"]], ids=["alone", "with the flag"])
def test_the_fixture_gives_this_tests_report(project, flags):
    job.capture("outputs/from_yesterday")
    project.write(
        test_job="""
        import job, pytest, swimlane_merge
        def test_grows(swimlane):
            job.capture("outputs/a", "d3")
            assert swimlane.report().dispatch("d3").late_rank == 2
            job.capture("outputs/a", "d0")
            assert [dispatch.name for dispatch in swimlane.report().dispatches] == ["d3", "d0"]
        def test_elsewhere(swimlane, tmp_path):
            assert swimlane.report(job.capture(tmp_path)).ok
        def test_nothing(swimlane):
            with pytest.raises(swimlane_merge.SwimlaneError, match="wrote no captures"):
                swimlane.report()
        """
    )
    project.run(*flags).assert_outcomes(passed=3)
    assert project.merges() == 3
