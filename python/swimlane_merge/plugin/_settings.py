"""The options, and their way to other pytest processes.

Some suites run their multi-card tests in a child pytest whose arguments they build from scratch.
Only the environment reaches such a child, so that is how the settings travel, to xdist's workers
too.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import pytest

VARIABLE = "SWIMLANE_PYTEST_SETTINGS"
DEFAULT_DIRS = ("outputs", "build_output")
DEFAULT_TIMEOUT = 120.0
LONGEST_TIMEOUT = 86400.0


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("swimlane", "merging multi-card captures")
    group.addoption(
        "--swimlane-merge",
        action="store_true",
        help="merge the captures that each test wrote, and say which rank was late",
    )
    group.addoption(
        "--swimlane-dir",
        action="append",
        metavar="DIR",
        help=f"where tests write captures; may be repeated (default: {', '.join(DEFAULT_DIRS)})",
    )
    group.addoption(
        "--swimlane-strict",
        action="store_true",
        help="also fail a test whose captures cannot be merged, and a run that wrote none "
        "(to refuse assumptions too, add --swimlane-args=--strict)",
    )
    group.addoption(
        "--swimlane-gate",
        metavar="FILE",
        help="also fail a test whose captures do not pass this regression gate",
    )
    group.addoption(
        "--swimlane-html",
        metavar="DIR",
        help="also keep each test's report in this folder, as one self-contained page",
    )
    group.addoption(
        "--swimlane-timeout",
        type=_seconds,
        metavar="SECONDS",
        help=f"give up on a test's captures after this long (default: {DEFAULT_TIMEOUT:g})",
    )
    group.addoption(
        "--swimlane-args",
        type=shlex.split,
        metavar="ARGS",
        help='more options for each merge, as in --swimlane-args="--barrier allreduce"',
    )


def _seconds(text: str) -> float:
    try:
        if 0 < float(text) <= LONGEST_TIMEOUT:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected seconds, above 0 and up to {LONGEST_TIMEOUT:g}")


def is_requested(config: pytest.Config) -> bool:
    """A demand for strictness or a gate must not pass for want of another flag."""
    names = ("merge", "strict", "gate", "html")
    return any(config.getoption(f"swimlane_{name}") for name in names)


@dataclass(frozen=True)
class Settings:
    """Paths are absolute, since tests and children change directory."""

    ledger: str = ""
    dirs: Sequence[str] = ()
    strict: bool = False
    gate: str | None = None
    html: str | None = None
    timeout: float = DEFAULT_TIMEOUT
    args: Sequence[str] = ()
    inside: Sequence[str] = ()
    """The keys of the tests that this process was started from."""

    @classmethod
    def inherited(cls) -> Settings | None:
        """The settings of the pytest that started this one, if it is still running."""
        try:
            settings = cls(**json.loads(os.environ[VARIABLE]))
        except (KeyError, TypeError, ValueError):
            return None
        return settings if os.path.isdir(settings.ledger) else None

    def with_options(self, config: pytest.Config) -> Settings:
        """These settings, overridden by whatever is on this process's command line."""
        here = config.invocation_params.dir
        gate, html = config.getoption("swimlane_gate"), config.getoption("swimlane_html")
        if gate and not (here / gate).is_file():
            raise pytest.UsageError(f"--swimlane-gate: there is no file {gate}")
        return replace(
            self,
            dirs=[str(here / name) for name in config.getoption("swimlane_dir") or self.dirs],
            strict=config.getoption("swimlane_strict") or self.strict,
            gate=str(here / gate) if gate else self.gate,
            html=str(here / html) if html else self.html,
            timeout=config.getoption("swimlane_timeout") or self.timeout,
            args=config.getoption("swimlane_args") or self.args,
        )

    def folders(self, config: pytest.Config) -> list[Path]:
        """Where to look. Runtimes write below the current folder or the project's root."""
        bases = (config.invocation_params.dir, config.rootpath)
        defaults = [base / name for base in bases for name in DEFAULT_DIRS]
        return list(map(Path, self.dirs)) or defaults

    def export(self) -> Callable[[], None]:
        """Puts these settings in the environment, and returns the function that undoes it."""
        environment = pytest.MonkeyPatch()
        environment.setenv(VARIABLE, json.dumps(asdict(self)))
        return environment.undo
