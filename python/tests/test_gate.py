"""The regression gate, from the command line and from a mark."""

import subprocess

import job
import pytest

from swimlane_merge import find_binary


@pytest.fixture(autouse=True)
def _gate(project):
    """A gate made from the example's healthy dispatches. In d3, gate_up_proj is slow."""
    good = job.capture(project.path / "good", "d0", "d1", "d2")
    write = [find_binary(), "check", good, "--gate", "gate.toml", "--write-baseline"]
    subprocess.run(write, check=True)


def test_a_regression_fails_its_test_and_names_the_kernel(project):
    project.write(
        test_job="""
        import job
        def test_good(): job.capture("outputs/a", "d0", "d1", "d2")
        def test_slow(): job.capture("outputs/a", "d3")
        def test_idle(): pass
        """
    )
    result = project.run("--swimlane-gate=gate.toml")
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(["*_ test_slow _*", "*the gate failed", "*gate_up_proj*"])
    result.stdout.fnmatch_lines(["*::test_good", "*PASS: * metrics*", "*::test_slow", "*FAIL: *"])
    assert project.properties("swimlane_gate") == {"test_good": ["passed"], "test_slow": ["failed"]}
    first, _, _ = project.step_summary().partition("<details>")
    assert "test_slow" in first
    assert "gate_up_proj" in first


def test_a_mark_gates_only_its_own_test(project):
    project.write(
        inner="import job\ndef test_inner(): job.capture('outputs/c')",
        test_job="""
        import job, pytest
        gated = pytest.mark.swimlane_gate("gate.toml")
        @gated
        def test_gated(): job.capture("outputs/a")
        def test_free(): job.capture("outputs/b")
        @gated
        def test_parent(): assert job.child_pytest("inner.py") == 1
        """,
    )
    project.run("--swimlane-merge", "--strict-markers").assert_outcomes(passed=2, failed=1)
    assert project.properties("swimlane_gate") == {"test_gated": ["failed"]}


def test_a_gate_with_nothing_to_check_fails(project):
    project.write(test_job="def test_idle(): pass")
    assert project.run("--swimlane-gate=gate.toml").ret == pytest.ExitCode.TESTS_FAILED

    project.write(test_job="import pytest\n@pytest.mark.swimlane_gate('gate.toml')\ndef test(): 0")
    result = project.run("--swimlane-merge")
    result.assert_outcomes(passed=1, errors=1)
    result.stdout.fnmatch_lines(["*its gate needs captures*"])


def test_a_gate_that_cannot_be_read_fails(project):
    (project.path / "gate.toml").write_text("[[")
    project.write(test_job="import job\ndef test_good(): job.capture('outputs/a', 'd0')")
    result = project.run("--swimlane-gate=gate.toml")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*error: *gate.toml*"])
