#!/usr/bin/env python3
"""Runs swimlane-merge on what record.py recorded, and prints how often its findings are right."""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cases import CAUSES

# The causes of the findings that blame ranks. The others slow every rank alike.
BLAMING = ("compute", "host", "launch_skew", "missing")


@dataclass(frozen=True)
class Score:
    """One recording's truth, and the first finding in its report that blames ranks."""

    name: str
    truth: dict[str, Any]
    answer: str
    finding: dict[str, Any] | None

    @property
    def healthy(self) -> bool:
        return not self.truth["late_ranks"]

    @property
    def right_ranks(self) -> bool:
        """A healthy job must be called balanced. To be undecided about it is not right."""
        if self.finding is None:
            return self.healthy and self.answer == "balanced"
        return sorted(self.finding["ranks"]) == sorted(self.truth["late_ranks"])

    @property
    def right_cause(self) -> bool:
        """Both the kind of cause, and one of its names."""
        return (
            self.finding is not None
            and self.finding["cause"] == CAUSES.get(self.truth["fault"], self.finding["cause"])
            and any((self.truth["name_contains"] or "") in name for name in self.finding["names"])
        )

    @property
    def error(self) -> float | None:
        """The saving's error as a share of the measured one. A fault that is missed has -1."""
        if self.healthy or not self.truth["saving_ns"]:
            return None
        found: int = self.finding["saves_ns"] if self.finding else 0
        measured: int = self.truth["saving_ns"]
        return found / measured - 1

    def row(self) -> str:
        """Its line of the table."""
        found = self.finding or {"ranks": self.answer, "cause": "-", "saves_ns": None}
        cells = [
            self.name,
            f"{found['ranks']}{'' if self.right_ranks else ' (wrong)'}",
            f"{found['cause']}{'' if self.healthy or self.right_cause else ' (wrong)'}",
            *(
                f"{ns / 1e6:.0f} ms" if ns else "-"
                for ns in (found["saves_ns"], self.truth["saving_ns"])
            ),
            "-" if self.error is None else f"{self.error:+.0%}",
        ]
        return f"| {' | '.join(cells)} |"


def score(tool: str, truth_file: Path) -> Score:
    """Reports on the recording that a truth.json belongs to."""
    folder = truth_file.parent.with_suffix("")
    command = [tool, "report", str(folder), "--format", "json"]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    if not ran.stdout:
        sys.exit(f"{tool} gave no report on {folder}:\n{ran.stderr}")
    dispatch = json.loads(ran.stdout)["dispatches"][0]
    blaming = (finding for finding in dispatch["findings"] if finding["cause"] in BLAMING)
    truth = json.loads(truth_file.read_text())
    return Score(folder.name, truth, dispatch["answer"], next(blaming, None))


def print_totals(scores: list[Score]) -> None:
    """The figures over all recordings."""
    healthy, faulty = ([it for it in scores if it.healthy == kind] for kind in (True, False))
    print(f"\nRight ranks: {sum(it.right_ranks for it in faulty)} of {len(faulty)} faults")
    print(f"Right cause and name: {sum(it.right_cause for it in faulty)} of {len(faulty)} faults")
    print(f"Balanced: {sum(it.right_ranks for it in healthy)} of {len(healthy)} healthy runs")
    if errors := [abs(it.error) for it in faulty if it.error is not None]:
        print(f"Saving's error: {statistics.median(errors):.1%} median, {max(errors):.1%} worst")


def main() -> None:
    """Prints a line for each recording, and then the totals."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, metavar="DIR", help="what record.py wrote")
    parser.add_argument("--only", default="*", metavar="GLOB", help="the recordings to score")
    parser.add_argument("--tool", default="swimlane-merge", help="the command to run")
    args = parser.parse_args()
    truths = sorted(args.recordings.glob(f"{args.only}.reference/truth.json"))
    if not truths:
        parser.error(f"{args.recordings} has no such recording; make some with record.py")

    print("| Recording | Ranks | Cause | Saving | Measured | Error |")
    print("| --- | --- | --- | --: | --: | --: |")
    scores = []
    for truth in truths:
        scores.append(score(args.tool, truth))
        print(scores[-1].row(), flush=True)
    print_totals(scores)


if __name__ == "__main__":
    main()
