"""Which folders each running test has made.

Captures are written by other processes, so their writer is unknown when several tests run at once.
But the runtimes make a run's folder from Python, in the test's own process, and an audit hook sees
that without patching anything.
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

# For each event, where its arguments have the new path and the descriptor that it is relative to.
_EVENTS = {"os.mkdir": (0, 2), "os.rename": (1, 3)}
_recording: list[Claims] = []


class Claims:
    """One test's folders, in a file that the other tests read."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._below: tuple[bytes, ...] = ()

    def start(self, watched: Sequence[str]) -> None:
        """Records what this process makes below `watched`. Those folders are nobody's."""
        self._below = tuple(os.fsencode(os.path.join(folder, "")) for folder in watched)
        _install_hook()
        _recording.append(self)

    def stop(self) -> None:
        if self in _recording:
            _recording.remove(self)

    def read(self) -> set[Path]:
        try:
            return {Path(os.fsdecode(path)) for path in self._file.read_bytes().split(b"\0")[:-1]}
        except FileNotFoundError:
            return set()

    def add(self, path: bytes) -> None:
        if path.startswith(self._below):
            with self._file.open("ab") as file:
                file.write(path + b"\0")


@functools.cache
def _install_hook() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event in _EVENTS and _recording:
        path, relative_to = (args[position] for position in _EVENTS[event])
        # An exception here would be raised from the test's own call.
        with contextlib.suppress(OSError, ValueError):
            if relative_to in (-1, None):
                _recording[-1].add(os.path.realpath(os.fsencode(path)))
