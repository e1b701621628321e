"""Digests: small files that hold what a report needs of each rank's trace."""

from __future__ import annotations

import os
import socket
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from ._command import StrPath, SwimlaneError, run_json


class Profile(Protocol):
    """What is used of a `torch.profiler.profile`."""

    def export_chrome_trace(self, path: str) -> object:
        """Writes the trace to `path`."""


def digest(
    *paths: StrPath,
    output: StrPath,
    shard: tuple[int, int] = (0, 1),
    timeout: float | None = None,
    args: Sequence[str] = (),
) -> list[Path]:
    """Digests the captures at or below `paths` into the folder `output`, and lists the digests.

    With `shard=(i, n)` it makes only the i-th of n shares, counted from 0. Digests that are already
    there are kept. Raises `SwimlaneError` if a trace cannot be read, once the others are done.
    """
    options = [f"--output={os.fspath(output)}", f"--shard={shard[0]}/{shard[1]}", *args]
    result = run_json(["digest", "--json", *options, "--", *paths], timeout)
    if result["errors"]:
        raise SwimlaneError("\n".join(result["errors"]))
    return sorted(map(Path, result["written"] + result["kept"]))


def trace_handler(output: StrPath, traces: StrPath | None = None) -> Callable[[Profile], None]:
    """A handler for `torch.profiler`'s `on_trace_ready`, so that each rank digests its own trace.

    The digests go to `output`. The traces are kept in the folder `traces`, if one is given. A trace
    that cannot be digested is kept in any case, and gives a warning instead of stopping the job.
    """

    def handle(profile: Profile) -> None:
        folder = Path(tempfile.gettempdir() if traces is None else traces).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        # PyTorch's own handler gives this name, and older versions record the host only there.
        trace = folder / f"{socket.gethostname()}_{os.getpid()}.{time.time_ns()}.pt.trace.json"
        profile.export_chrome_trace(str(trace))
        try:
            digest(trace, output=output)
        except SwimlaneError as error:
            warnings.warn(f"{trace} was kept, but not digested: {error}", stacklevel=2)
        else:
            if traces is None:
                trace.unlink()

    return handle
