"""Noticing new files, and asking the command which of them are captures."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypedDict

from .._command import SwimlaneError, run_json

# A command line has a limited length.
_FILES_AT_ONCE = 500


class Location(TypedDict):
    """What `swimlane-merge list --locate` says of a capture."""

    run: str
    """The folder that holds all ranks of its run."""
    needs_folder: bool
    """Whether a lost rank would go unnoticed if the run's files were named one by one."""


def scan(folders: Iterable[str]) -> dict[str, str]:
    """Every file that could be a capture, with a value that changes whenever it is written."""
    found = {}
    for top in folders:
        for folder, children, names in os.walk(top):
            children[:] = [child for child in children if not child.startswith(".")]
            for name in names:
                # Logs and build products are many, and change all the time.
                if (".json" in name or ".pb" in name) and not name.startswith("."):
                    path = os.path.join(folder, name)
                    try:
                        status = os.stat(path)
                    except OSError:
                        continue
                    # A copy can keep an old modification time, but never an old change time.
                    found[path] = f"{status.st_ctime_ns} {status.st_size}"
    return found


def locate(files: Sequence[str], timeout: float) -> dict[str, Location]:
    """The captures among `files`.

    If the command does not answer, each file counts as one. Merging it then fails in the same way,
    and that failure reaches the test that wrote it.
    """
    found: dict[str, Location] = {}
    try:
        for start in range(0, len(files), _FILES_AT_ONCE):
            some = files[start : start + _FILES_AT_ONCE]
            answers = run_json(["list", "--locate", "--", *some], timeout)["files"]
            found.update((file, answer) for file, answer in zip(some, answers) if answer)
    except SwimlaneError:
        return {file: Location(run=os.path.dirname(file), needs_folder=False) for file in files}
    return found


def own_folders(capture: str, run: Path) -> list[Path]:
    """The folders that exist for the sake of a capture's run, innermost first."""
    outermost = run.parent if run.name == "dfx_outputs" else run
    return [folder for folder in Path(capture).parents if folder.is_relative_to(outermost)]
