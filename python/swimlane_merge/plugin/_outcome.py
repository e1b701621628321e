"""Merging one batch of captures, and what came of it."""

from __future__ import annotations

import json
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .._command import StrPath, SwimlaneError, merge, run, run_json
from .._report import Json, Report
from . import _files
from ._ledger import Batch
from ._settings import Settings


@dataclass
class Outcome:
    """Plain data, so that it can pass between processes."""

    writers: list[str]
    """The keys of the tests that may have written the captures."""
    inside: list[str] = field(default_factory=list)
    """The keys of the tests from which the writer was started."""
    strict: bool = False
    gate: str | None = None
    json: Json | None = None
    markdown: str = ""
    error: str | None = None
    gate_passed: bool = False
    gate_text: str = ""
    gate_markdown: str = ""

    @classmethod
    def pending(cls, writers: Sequence[str], settings: Settings) -> Outcome:
        return cls(sorted(writers), list(settings.inside), settings.strict, settings.gate)

    @classmethod
    def parse(cls, line: str) -> Outcome:
        return cls(**json.loads(line))

    def line(self) -> str:
        return json.dumps(vars(self))

    @property
    def report(self) -> Report:
        return Report.from_json(self.json or {"dispatches": []})

    @property
    def merged(self) -> bool:
        return self.error is None and self.report.ok

    @property
    def fails(self) -> bool:
        """Whether the user asked for this to be a failure."""
        if self.gate:
            return not (self.merged and self.gate_passed)
        return self.strict and not self.merged


def process(batch: Batch, settings: Settings) -> Outcome:
    """Merges `batch`, renders its report and applies the gate, all within the timeout."""
    outcome = Outcome.pending(list(batch.writers), settings)
    deadline = _Deadline(settings.timeout)
    try:
        for paths, dispatch in _selections(batch, deadline):
            report = merge(*paths, dispatch=dispatch, args=settings.args, timeout=deadline.left())
            outcome.json = join([outcome.json, report.json])
        with tempfile.NamedTemporaryFile("w", suffix=".json") as saved:
            json.dump(outcome.json, saved)
            saved.flush()
            outcome.markdown = deadline.show(["report", saved.name], "markdown")[1]
            if settings.gate:
                check = ["check", saved.name, "--gate", settings.gate]
                status, outcome.gate_text = deadline.show(check, "text")
                outcome.gate_passed = status == 0
                outcome.gate_markdown = deadline.show(check, "markdown")[1]
    except (SwimlaneError, OSError) as error:
        timed_out = f"timed out after {settings.timeout:g} s; --swimlane-timeout allows more"
        outcome.error = str(error) if deadline.left() else timed_out
    return outcome


def join(reports: Sequence[Json | None]) -> Json | None:
    """One report with the dispatches of all."""
    present = [report for report in reports if report]
    if len(present) < 2:
        return next(iter(present), None)
    return {
        "schema_version": present[0]["schema_version"],
        "dispatches": [dispatch for report in present for dispatch in report["dispatches"]],
        "unused": [unused for report in present for unused in report.get("unused", ())],
    }


class _Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    def left(self) -> float:
        return max(0.0, self._end - time.monotonic())

    def show(self, args: Sequence[StrPath], style: str) -> tuple[int, str]:
        done = run([*args, "--format", style], self.left())
        return done.returncode, done.stdout


def _selections(batch: Batch, deadline: _Deadline) -> Iterator[tuple[list[StrPath], str | None]]:
    """The paths, and perhaps a dispatch, of each merge that it takes to cover only the batch."""
    runs = defaultdict(list)
    for path in batch.files:
        runs[_files.run_folder(path)].append(path)
    holding_others = {folder for path in batch.others for folder in Path(path).parents}
    paths: list[StrPath] = []
    for folder, files in runs.items():
        if folder not in holding_others:
            paths.append(folder)
        elif any(map(_files.is_in_rank_folder, files)):
            # Naming the files would make them a stated subset, and a lost rank would go unnoticed.
            for name in _dispatches_of(files, folder, deadline):
                yield [folder], name
        else:
            paths += files
    if paths:
        yield paths, None


def _dispatches_of(files: Sequence[str], folder: Path, deadline: _Deadline) -> list[str]:
    written = {Path(file).parent for file in files}
    names = {capture.name for capture in written}

    def is_written(dispatch: Json) -> bool:
        holders = {Path(file).parent for file in dispatch["files"]}
        return bool(holders & written) if holders else dispatch["name"] in names

    listed = run_json(["list", "--json", folder], deadline.left())["dispatches"]
    if found := [dispatch["name"] for dispatch in listed if is_written(dispatch)]:
        return found
    raise SwimlaneError(f"{files[0]} is new, but belongs to no dispatch with records")
