"""What 240d8e9 released still works. Additions are free; nothing here may go."""

from __future__ import annotations

import dataclasses
import inspect
import json
from pathlib import Path

import pytest

import swimlane_merge
from swimlane_merge.plugin import Swimlane

RELEASED = Path(__file__).resolve().parents[2] / "fixtures/released/240d8e9"

FIELDS = {
    "Dispatch": "name status run output refusal error makespan_ns uncertainty_ns late_rank "
    "late_node verdict assumptions warnings ranks links json",
    "Kernel": "name count mean_exec_ns",
    "Link": "name kind basis count late_rank grade late_by_ns",
    "Note": "code message",
    "Rank": "rank node wait_ns kernels",
    "Refusal": "code ranks message",
    "Report": "dispatches json",
    "Uncertainty": "proven with_links",
    "Verdict": "cost_ns minor link grade cause",
}


@pytest.mark.parametrize("name", FIELDS)
def test_a_result_keeps_its_fields_in_order(name: str) -> None:
    fields = dataclasses.fields(getattr(swimlane_merge, name))
    released = FIELDS[name].split()
    assert [field.name for field in fields[: len(released)]] == released
    for added in fields[len(released) :]:
        assert (added.default, added.default_factory) != (dataclasses.MISSING,) * 2


def test_the_functions_keep_their_parameters() -> None:
    assert {*FIELDS, "SwimlaneError", "find_binary", "merge"} <= set(swimlane_merge.__all__)
    keywords = {"paths", "dispatch", "output", "strict", "allow", "timeout", "args"}
    assert keywords <= set(inspect.signature(swimlane_merge.merge).parameters)
    assert "folders" in inspect.signature(Swimlane.report).parameters
    assert issubclass(swimlane_merge.SwimlaneError, Exception)
    assert swimlane_merge.find_binary().is_file()


def test_a_saved_report_is_still_read() -> None:
    saved = json.loads((RELEASED / "example-report.json").read_text(encoding="utf-8"))
    report = swimlane_merge.Report.from_json(saved)
    assert report.ok
    assert report.dispatch("d3").late_rank == 2


def test_the_plugin_keeps_its_options(pytester: pytest.Pytester) -> None:
    words = pytester.runpytest_subprocess("--help").stdout.str().replace("=", " ").split()
    for option in ("merge", "dir", "strict", "gate", "timeout", "args"):
        assert f"--swimlane-{option}" in words
