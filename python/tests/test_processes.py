"""The plugin under xdist, and with a child pytest."""

import pytest

# simpler's way: the parent runs no test itself.
DISPATCHER = """
    import job, os
    def pytest_runtestloop(session):
        if "CHILD" not in os.environ:
            os.environ["CHILD"] = "1"
            for item in session.items:
                job.child_pytest(item.nodeid)
            return True
"""

# `test_slow` has half a records file on disk for the whole of `test_quick`, and of its merge.
OVERLAPPING = """
    import job, pytest
    @pytest.mark.xdist_group("1")
    def test_slow():
        job.{capture}("outputs/slow")
        records = job.Path("outputs/slow/rank1/d3", job.RECORDS)
        whole = records.read_bytes()
        records.write_bytes(whole[:1000])
        job.signal("half written")
        job.wait_for("quick is over")
        records.write_bytes(whole)
    @pytest.mark.xdist_group("2")
    def test_quick({fixture}):
        job.wait_for("half written")
        job.{capture}("outputs/quick")
        {check}
    @pytest.mark.xdist_group("2")
    def test_next():
        job.signal("quick is over")
"""
XDIST = ("-n2", "--dist=loadgroup")
QUICK, SLOW = "outputs/quick/swimlane_d3.pftrace", "outputs/slow/swimlane_d3.pftrace"


def overlapping(project, capture, check=""):
    fixture = "swimlane" if check else ""
    project.write(test_job=OVERLAPPING.format(capture=capture, fixture=fixture, check=check))


def test_each_worker_merges_its_own_captures(project):
    overlapping(project, "capture")
    result = project.run("--swimlane-strict", *XDIST)
    result.assert_outcomes(passed=3)
    assert result.ret == 0
    assert project.properties("swimlane_trace") == {"test_quick": [QUICK], "test_slow": [SLOW]}
    assert project.merges() == 2
    assert project.step_summary().count("# swimlane-merge") == 1


def test_captures_of_unknown_origin_wait_for_every_test_that_may_be_writing_them(project):
    overlapping(project, "capture_elsewhere")
    result = project.run("--swimlane-strict", *XDIST)
    assert result.ret == 0
    result.stdout.fnmatch_lines(["*::test_quick* or *::test_slow*"])
    assert project.traces() == [QUICK, SLOW]
    assert sorted(project.properties("swimlane_trace")["suite"])[0] == QUICK


@pytest.mark.parametrize("flags", [[], ["--swimlane-strict"]], ids=["alone", "with the flag"])
@pytest.mark.parametrize(
    ("capture", "check"),
    [
        ("capture", "assert [d.run.name for d in swimlane.report().dispatches] == ['quick']"),
        (
            "capture_elsewhere",
            "pytest.raises(Exception, swimlane.report).match('another test may have written'); "
            "assert [d.run.name for d in swimlane.report('outputs/quick').dispatches] == ['quick']",
        ),
    ],
    ids=["made here", "made elsewhere"],
)
def test_the_fixture_never_takes_another_workers_capture(project, flags, capture, check):
    overlapping(project, capture, check)
    result = project.run(*flags, *XDIST)
    result.assert_outcomes(passed=3)
    assert result.ret == 0


def test_the_parent_reports_what_its_children_merged(project):
    project.write(
        conftest=DISPATCHER,
        test_job="""
        import atexit, job, shutil
        def test_a():
            atexit.register(shutil.rmtree, job.capture("out/a") / "rank0")
        def test_b(): job.capture("out/b")
        """,
    )
    result = project.run("--swimlane-strict", "--swimlane-dir=out")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["*= swimlane-merge =*", "*::test_a", "*rank 2*", "*::test_b"])
    traces = ["out/a/swimlane_d3.pftrace", "out/b/swimlane_d3.pftrace"]
    assert project.properties("swimlane_trace") == {"suite": traces}
    assert project.merges() == 2
    assert project.step_summary().count("# swimlane-merge") == 1


def test_a_childs_refusal_fails_a_strict_parent_that_ignores_its_status(project):
    project.write(
        conftest=DISPATCHER, test_job="import job\ndef test_a(): job.crashed('outputs/a')"
    )
    result = project.run("--swimlane-strict")
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    result.stdout.fnmatch_lines(["*1 failed*", "*= swimlane-merge =*", "The run fails*"])


def test_a_test_sees_its_childs_captures_without_merging_them_again(project):
    project.write(
        inner="import job\ndef test_inner(): job.capture('outputs/a')",
        test_job="""
        import job
        def test_outer(swimlane):
            assert job.child_pytest("inner.py") == 0
            assert swimlane.report().dispatch("d3").late_rank == 2
        """,
    )
    result = project.run("--swimlane-strict")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["inner.py::test_inner", "*rank 2*"])
    assert project.merges() == 1


@pytest.mark.parametrize(
    ("conftest", "body", "title"),
    [
        (DISPATCHER, "os._exit(1)", "test_job.py::test_a"),
        (DISPATCHER.replace("nodeid", "nodeid, '-pno:swimlane'"), "pass", "outside any test"),
    ],
    ids=["a child that died", "a child without the plugin"],
)
def test_the_parent_merges_what_a_child_left(project, conftest, body, title):
    test = f"import job, os\ndef test_a(): job.capture('outputs/a'); {body}"
    project.write(conftest=conftest, test_job=test)
    result = project.run("--swimlane-merge")
    result.stdout.fnmatch_lines([title, "*d3: rank 2*"], consecutive=True)
    assert project.merges() == 1
