"""Finding and running the `swimlane-merge` binary."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from importlib import metadata
from pathlib import Path
from typing import Union

from ._report import Json, Report

StrPath = Union[str, "os.PathLike[str]"]

NAME = "swimlane-merge"
OVERRIDE = "SWIMLANE_MERGE_BIN"


class SwimlaneError(Exception):
    """There is no report: the binary is missing or timed out, or found nothing to read."""


def merge(
    *paths: StrPath,
    dispatch: str | None = None,
    output: StrPath | None = None,
    strict: bool = False,
    allow: Iterable[str] = (),
    timeout: float | None = None,
    args: Sequence[str] = (),
) -> Report:
    """Merges the captures at or below `paths`, writes their traces and returns the report.

    The keywords are the command line's options, and `args` passes any others. `timeout` is in
    seconds. A dispatch that was refused or could not be read is in the report, with its reason:
    see `Report.ok`. Raises `SwimlaneError` when there is no report at all.
    """
    options = [*args, *(f"--allow={code}" for code in allow)]
    if dispatch is not None:
        options.append(f"--dispatch={dispatch}")
    if output is not None:
        options.append(f"--output={os.fspath(output)}")
    if strict:
        options.append("--strict")
    return Report.from_json(run_json(["merge", "--json", *options, "--", *paths], timeout))


def report(*paths: StrPath, timeout: float | None = None, args: Sequence[str] = ()) -> Report:
    """As `merge`, but writes no trace."""
    return Report.from_json(run_json(["report", "--json", *args, "--", *paths], timeout))


def find_binary() -> Path:
    """The binary named by `$SWIMLANE_MERGE_BIN`, else this package's, else the one on the PATH."""
    if override := os.environ.get(OVERRIDE):
        return Path(override)
    for candidate in _installed():
        if candidate.is_file():
            return candidate.resolve()
    if found := shutil.which(NAME):
        return Path(found)
    raise SwimlaneError(f"cannot find the {NAME} binary; reinstall the wheel, or set {OVERRIDE}")


def _installed() -> Iterator[Path]:
    site = Path(__file__).parent.parent
    # Where `pip install --target` leaves it, whatever the installation's record says.
    yield site / "bin" / NAME
    for distribution in metadata.distributions(name=NAME, path=[str(site)]):
        yield from (site / file for file in distribution.files or () if file.name == NAME)


def run(args: Sequence[StrPath], timeout: float | None) -> subprocess.CompletedProcess[str]:
    """Runs the binary. Raises `SwimlaneError` unless it ends by itself with something to show."""
    binary = find_binary()
    try:
        done = subprocess.run(
            [binary, *args],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        raise SwimlaneError(f"{NAME} timed out after {timeout:g} s") from None
    except OSError as error:
        raise SwimlaneError(f"cannot run {binary}: {error.strerror}") from error
    if done.returncode < 0:
        raise SwimlaneError(f"{NAME} was killed by signal {-done.returncode}")
    if not done.stdout:
        reason = done.stderr.strip().removeprefix("error: ")
        raise SwimlaneError(reason or f"{NAME} printed nothing, and exited with {done.returncode}")
    return done


def run_json(args: Sequence[StrPath], timeout: float | None) -> Json:
    """Runs the binary and parses what it prints."""
    try:
        parsed: Json = json.loads(run(args, timeout).stdout)
    except ValueError as error:
        raise SwimlaneError(f"{NAME} did not print JSON: {error}") from error
    return parsed
