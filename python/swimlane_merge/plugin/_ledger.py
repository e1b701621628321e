"""Who wrote which capture, shared by all pytest processes of a run.

Each process looks at the disk when a test starts and ends, under one lock. So a file that changed
since the last look was written by a test that is running now, and no clocks are compared. A capture
is handed out once, when no other test that may be writing it still runs.
"""

from __future__ import annotations

import fcntl
import json
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from . import _files
from ._claims import Claims


@dataclass(frozen=True)
class Batch:
    """Captures to merge together."""

    writers: frozenset[str]
    """The keys of the tests that may have written them; none if no test was running."""
    files: Mapping[str, _files.Location]
    others: Sequence[str]
    """All other captures on disk, which must be left alone."""
    watched: Sequence[str]
    """The folders that were searched. Outside them there may be other captures still."""


@dataclass
class _State:
    watched: list[str] = field(default_factory=list)
    seen: dict[str, str] = field(default_factory=dict)
    """What the last look found."""
    captures: dict[str, list[str] | None] = field(default_factory=dict)
    """The tests that may have written each; `None` once it is merged, or if it was there before."""
    locations: dict[str, _files.Location] = field(default_factory=dict)
    """Where the run of each unmerged capture lies."""
    running: dict[str, tuple[int, Sequence[str]]] = field(default_factory=dict)
    """Each running test's process, and the tests that it was started from."""

    def run_of(self, capture: str) -> Path:
        return Path(self.locations[capture]["run"])

    def unmerged(self) -> dict[str, frozenset[str]]:
        return {path: frozenset(keys) for path, keys in self.captures.items() if keys is not None}


class Ledger:
    """A temporary folder, made by the outermost pytest. A test is known by a unique key."""

    def __init__(self, folder: str, timeout: float) -> None:
        self.folder = Path(folder)
        self._timeout = timeout

    @classmethod
    def create(cls, timeout: float) -> Ledger:
        ledger = cls(tempfile.mkdtemp(prefix="swimlane-pytest-"), timeout)
        (ledger.folder / "state").write_text("{}")
        return ledger

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def watch(self, folders: Iterable[Path]) -> None:
        """Looks in `folders` from now on. The captures that they already hold are old."""
        with self._state() as state:
            added = sorted({os.path.realpath(folder) for folder in folders} - set(state.watched))
            known = tuple(os.path.join(folder, "") for folder in state.watched)
            state.watched += added
            old = {
                path: sign
                for path, sign in _files.scan(added).items()
                if not path.startswith(known)
            }
            state.seen.update(old)
            captures = _files.locate(list(old), self._timeout)
            state.captures.update(dict.fromkeys(captures))

    def watched(self) -> list[str]:
        with self._state() as state:
            return state.watched

    def claims(self, key: str) -> Claims:
        return Claims(self.folder / f"claims-{key.partition(' ')[0]}")

    def begin(self, key: str, inside: Sequence[str]) -> None:
        with self._state() as state:
            self._look(state)
            state.running[key] = (os.getpid(), inside)

    def assign(self, key: str, folders: Iterable[Path]) -> None:
        """Takes the test's word that the unmerged captures in `folders` are its own."""
        real = [os.path.realpath(folder) for folder in folders]
        with self._state() as state:
            state.watched += [folder for folder in real if folder not in state.watched]
            self._look(state)
            for path in state.unmerged():
                if any(Path(path).is_relative_to(folder) for folder in real):
                    state.captures[path] = [key]

    def take(self, key: str, *, ending: bool) -> list[Batch]:
        """The test's own captures; if it is `ending`, also those that were waiting for that."""
        with self._state() as state:
            self._look(state)
            if ending:
                state.running.pop(key, None)
                return _take(state, lambda keys: bool(keys) and keys.isdisjoint(state.running))
            return _take(state, lambda keys: keys == {key})

    def take_rest(self) -> list[Batch]:
        with self._state() as state:
            self._look(state)
            return _take(state, lambda _: True)

    def undecided(self, key: str) -> list[Path]:
        """The runs that this test or another wrote."""
        with self._state() as state:
            shared = (path for path, keys in state.unmerged().items() if key in keys)
            return sorted({state.run_of(path) for path in shared})

    def post(self, entry: str) -> None:
        """Leaves a line for the other processes."""
        with self._lock(), (self.folder / "entries").open("a", encoding="utf-8") as file:
            file.write(entry + "\n")

    def entries(self) -> list[str]:
        with self._lock(), (self.folder / "entries").open("a+", encoding="utf-8") as file:
            file.seek(0)
            return file.readlines()

    def _look(self, state: _State) -> None:
        found = _files.scan(state.watched)
        state.captures = {path: keys for path, keys in state.captures.items() if path in found}
        changed = [path for path, signature in found.items() if state.seen.get(path) != signature]
        # A test that started a child pytest is only waiting for it.
        waiting = {key for _, inside in state.running.values() for key in inside}
        made = {key: self.claims(key).read() for key in state.running.keys() - waiting}
        state.locations = {path: state.locations[path] for path in state.unmerged()}
        for path, location in _files.locate(changed, self._timeout).items():
            state.locations[path] = location
            makers = _makers(_files.own_folders(path, state.run_of(path)), made)
            state.captures[path] = sorted({*(state.captures.get(path) or ()), *makers})
        state.seen = found
        state.running = {key: test for key, test in state.running.items() if _is_alive(test[0])}

    @contextmanager
    def _state(self) -> Iterator[_State]:
        file, draft = self.folder / "state", self.folder / "draft"
        with self._lock():
            state = _State(**json.loads(file.read_bytes()))
            yield state
            # The process may be killed at any moment.
            draft.write_text(json.dumps(vars(state)))
            draft.replace(file)

    @contextmanager
    def _lock(self) -> Iterator[None]:
        with (self.folder / "lock").open("w") as file:
            # Unlike flock, this is not inherited by a process that a test forks meanwhile.
            fcntl.lockf(file, fcntl.LOCK_EX)
            yield


def _makers(own_folders: Iterable[Path], made: dict[str, set[Path]]) -> list[str]:
    """The tests that made a capture's innermost claimed folder; failing that, all of them."""
    for folder in own_folders:
        if makers := [key for key, folders in made.items() if folder in folders]:
            return makers
    return list(made)


def _take(state: _State, is_ready: Callable[[frozenset[str]], bool]) -> list[Batch]:
    runs: dict[Path, dict[str, frozenset[str]]] = defaultdict(dict)
    for path, keys in state.unmerged().items():
        runs[state.run_of(path)][path] = keys
    taken: dict[frozenset[str], list[str]] = defaultdict(list)
    for files in runs.values():
        for writers in _join_overlapping(files.values()):
            if is_ready(writers):
                taken[writers] += [
                    p for p, keys in files.items() if keys & writers or keys == writers
                ]
    for paths in taken.values():
        state.captures.update(dict.fromkeys(paths))
    return [
        Batch(
            writers,
            {path: state.locations[path] for path in sorted(paths)},
            sorted(state.captures.keys() - paths),
            state.watched,
        )
        for writers, paths in taken.items()
    ]


def _join_overlapping(groups: Iterable[frozenset[str]]) -> set[frozenset[str]]:
    """Files of one run that may have one writer may be one dispatch, so they stay together."""
    joined: set[frozenset[str]] = set()
    for group in groups:
        overlapping = {other for other in joined if other & group}
        joined = joined - overlapping | {group.union(*overlapping)}
    return joined


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True
