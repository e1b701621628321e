"""Merging one batch of captures, and what came of it."""

from __future__ import annotations

import hashlib
import json
import re
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .._command import StrPath, SwimlaneError, merge, run, run_json
from .._report import Json, Report
from ._files import Location
from ._ledger import Batch
from ._settings import Settings

_PAGE_NAME_LENGTH = 120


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
    page: str | None = None
    """The file that holds the report as HTML."""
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
    def tests(self) -> str:
        """The names of the writers. A key is a random word and then its test's name."""
        names = sorted(key.partition(" ")[2] for key in self.writers)
        return " or ".join(names) or "outside any test"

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
    attempt = _Attempt(settings.timeout)
    runs: dict[Path, dict[str, Location]] = defaultdict(dict)
    for path, location in batch.files.items():
        runs[Path(location["run"])][path] = location
    holding_others = {folder for path in batch.others for folder in Path(path).parents}

    reports = []
    for folder, files in runs.items():
        with attempt.noting_errors():
            shared = folder in holding_others or not any(map(folder.is_relative_to, batch.watched))
            for paths, name in _select(files, folder, attempt) if shared else [([folder], None)]:
                report = merge(*paths, dispatch=name, args=settings.args, timeout=attempt.left())
                reports.append(report.json)
    outcome.json = join(reports)
    if outcome.json:
        with attempt.noting_errors():
            _render(outcome, settings, attempt)
    outcome.error = "\n".join(dict.fromkeys(attempt.errors)) or None
    return outcome


def join(reports: Sequence[Json]) -> Json | None:
    """One report with the dispatches of all."""
    if len(reports) < 2:
        return next(iter(reports), None)
    return {
        "schema_version": reports[0]["schema_version"],
        "dispatches": [dispatch for report in reports for dispatch in report["dispatches"]],
        "unused": [unused for report in reports for unused in report.get("unused", ())],
    }


class _Attempt:
    """The time that is left for a batch, and what has gone wrong."""

    def __init__(self, seconds: float) -> None:
        self.errors: list[str] = []
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    def left(self) -> float:
        return max(0.0, self._end - time.monotonic())

    @contextmanager
    def noting_errors(self) -> Iterator[None]:
        try:
            yield
        except (SwimlaneError, OSError) as error:
            timed_out = f"timed out after {self._seconds:g} s; --swimlane-timeout allows more"
            self.errors.append(str(error) if self.left() else timed_out)


def _select(
    files: Mapping[str, Location], folder: Path, attempt: _Attempt
) -> list[tuple[Sequence[StrPath], str | None]]:
    """The paths and the dispatch of each merge that covers `files`, and no more of `folder`."""
    if not any(location["needs_folder"] for location in files.values()):
        return [(list(files), None)]
    # Naming these files would make them a stated subset, and a lost rank would go unnoticed.
    listed = run_json(["list", "--json", folder], attempt.left())["dispatches"]
    written, holders = set(files), {Path(file).parent.name for file in files}
    names = [
        dispatch["name"]
        for dispatch in listed
        if written.intersection(dispatch["files"])
        or (not dispatch["files"] and dispatch["name"] in holders)
    ]
    if not names:
        raise SwimlaneError(f"{min(files)} is new, but no dispatch has new records")
    return [([folder], name) for name in names]


def _render(outcome: Outcome, settings: Settings, attempt: _Attempt) -> None:
    """Works from the saved report, so that no capture is read again."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as saved:
        json.dump(outcome.json, saved)
        saved.flush()
        outcome.markdown = run(["report", saved.name, "--format=markdown"], attempt.left()).stdout
        if outcome.gate:
            check = ["check", saved.name, "--gate", outcome.gate]
            checked = run([*check, "--format=text"], attempt.left())
            outcome.gate_passed, outcome.gate_text = checked.returncode == 0, checked.stdout
            outcome.gate_markdown = run([*check, "--format=markdown"], attempt.left()).stdout
        if settings.html:
            html = run(["report", saved.name, "--format=html"], attempt.left()).stdout
            outcome.page = str(_keep(html, Path(settings.html, _page_name(outcome))))


def _page_name(outcome: Outcome) -> str:
    """A test's name can hold anything, and one test can have several reports."""
    dispatches = [(str(dispatch.run), dispatch.name) for dispatch in outcome.report.dispatches]
    digest = hashlib.sha256(json.dumps([outcome.tests, dispatches]).encode()).hexdigest()
    name = re.sub(r"[^A-Za-z0-9_]+", "-", outcome.tests)[-_PAGE_NAME_LENGTH:].strip("-")
    return f"{name}-{digest[:8]}.html"


def _keep(text: str, path: Path) -> Path:
    """Leaves the file whole or absent."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
        draft = Path(scratch, path.name)
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    return path
