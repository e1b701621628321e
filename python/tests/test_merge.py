"""`swimlane_merge.merge`, outside pytest."""

import subprocess
import sys

import job
import pytest

from swimlane_merge import SwimlaneError, merge


def test_the_report_names_the_late_rank(tmp_path):
    report = merge(job.capture(tmp_path, "d2", "d3"), dispatch="d3")
    (dispatch,) = report.dispatches
    assert report.ok
    assert (dispatch.name, dispatch.run, dispatch.late_rank) == ("d3", tmp_path, 2)
    assert (dispatch.verdict.link, dispatch.verdict.minor) == ("mlp_allreduce_wait", False)
    assert dispatch.output == tmp_path / "swimlane_d3.pftrace"
    assert dispatch.output.stat().st_size > 0
    assert 0 < dispatch.uncertainty_ns.with_links <= dispatch.uncertainty_ns.proven

    link = next(link for link in dispatch.links if link.name == "mlp_allreduce_wait")
    assert (link.kind, link.basis, link.late_rank) == ("signal", "inferred", 2)
    assert link.late_by_ns[0] <= link.late_by_ns[1]
    means = {
        rank.rank: kernel.mean_exec_ns
        for rank in dispatch.ranks
        for kernel in rank.kernels
        if kernel.name == "gate_up_proj"
    }
    assert means[2] / means[0] == pytest.approx(3, rel=0.2)


def test_the_findings_say_what_to_mend(tmp_path):
    healthy, slowed = merge(job.capture(tmp_path, "d2", "d3")).dispatches
    assert (healthy.answer, slowed.answer) == ("balanced", "slowed")
    assert not any(finding.blames_ranks for finding in healthy.findings)
    finding = slowed.findings[0]
    assert (finding.ranks, finding.cause, finding.names[0]) == ((2,), "compute", "gate_up_proj")
    assert finding.saves_range_ns[0] <= finding.saves_ns <= finding.saves_range_ns[1]
    assert slowed.balanced_ns == pytest.approx(healthy.makespan_ns, rel=0.1)


def test_a_refusal_is_in_the_report_beside_the_good_dispatch(tmp_path):
    report = merge(job.crashed(job.capture(tmp_path, "d2")))
    assert not report.ok
    assert report.dispatch("d2").status == "merged"
    refused = report.dispatch("d3")
    assert (refused.refusal.code, refused.refusal.ranks) == ("missing_rank", (1,))
    assert refused.output is None
    with pytest.raises(KeyError, match="has d2, d3"):
        report.dispatch("d4")


def test_strict_refuses_assumptions_unless_they_are_allowed(tmp_path):
    (dispatch,) = merge(job.capture(tmp_path)).dispatches
    codes = [note.code for note in dispatch.assumptions + dispatch.warnings]
    assert "all_peers" in codes
    assert not merge(tmp_path, strict=True).ok
    assert merge(tmp_path, strict=True, allow=codes).ok


def test_paths_are_never_taken_for_options_or_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("-o", "list"):
        assert merge(job.capture(name), output="-trace.pftrace").ok
    assert (tmp_path / "-trace.pftrace").is_file()


def test_no_captures_is_an_error(tmp_path):
    with pytest.raises(SwimlaneError, match="no captures found"):
        merge(tmp_path)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo nonsense", "did not print JSON"),
        ("echo '{'; kill -9 $$", "killed by signal 9"),
        ("exit 7", "exited with 7"),
    ],
)
def test_a_broken_binary_is_an_error(project, script, message):
    project.replace_binary(script)
    with pytest.raises(SwimlaneError, match=message):
        merge(".")


def test_a_missing_binary_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("SWIMLANE_MERGE_BIN", str(tmp_path / "absent"))
    with pytest.raises(SwimlaneError, match=r"cannot run .*absent"):
        merge(".")


def test_the_binary_is_found_without_the_path(monkeypatch):
    monkeypatch.setenv("PATH", "")
    version = subprocess.check_output([sys.executable, "-m", "swimlane_merge", "--version"])
    assert version.startswith(b"swimlane-merge ")
