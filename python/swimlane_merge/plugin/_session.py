"""The end of the run, in the outermost pytest: it alone reports, for all processes."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import pytest

from . import _summary
from ._ledger import Ledger
from ._outcome import Outcome, process
from ._settings import Settings

if TYPE_CHECKING:
    from pytest import TerminalReporter  # noqa: PT013


class WholeSession:
    """Gathers the outcomes for the terminal, the JUnit file, the step summary and the status."""

    def __init__(self, ledger: Ledger, settings: Settings) -> None:
        self._ledger = ledger
        self._settings = settings
        self._on_test_cases: set[tuple[str, object]] = set()
        self._outcomes: list[Outcome] = []
        self._remarks: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        pairs = (pair for pair in report.user_properties if pair[0] == _summary.TRACE)
        self._on_test_cases.update((name, value) for name, value in pairs)

    # Before the JUnit file is written.
    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._gather(interrupted=session.exitstatus == pytest.ExitCode.INTERRUPTED)
        demanding = self._settings.strict or self._settings.gate is not None
        fails = any(outcome.fails for outcome in self._outcomes) if self._outcomes else demanding
        if fails and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
            self._remarks.append("The run fails for this, as --swimlane-strict or a gate asks.")
        self._record_in_junit(session.config)
        self._append_step_summary()

    def pytest_terminal_summary(self, terminalreporter: TerminalReporter) -> None:
        terminalreporter.section("swimlane-merge")
        for outcome in self._outcomes:
            terminalreporter.line(_summary.title(outcome), bold=True, red=outcome.fails)
            for line in _summary.lines(outcome):
                terminalreporter.line(f"  {line}")
        for remark in self._remarks:
            terminalreporter.line(_summary.plain(remark), yellow=True)

    def _gather(self, *, interrupted: bool) -> None:
        try:
            # What was written outside any test, or by one that died or did not load this plugin.
            for batch in () if interrupted else self._ledger.take_rest():
                self._ledger.post(process(batch, self._settings).line())
            self._outcomes = sorted(map(Outcome.parse, self._ledger.entries()), key=_summary.title)
            if not self._outcomes:
                self._remarks += [
                    f"This run wrote no captures in {', '.join(self._ledger.watched())}.",
                    "Turn capturing on in the runtime, or name its folder with --swimlane-dir.",
                ]
        except (OSError, ValueError) as error:
            self._remarks.append(f"The plugin lost track of this run's captures: {error}")

    def _record_in_junit(self, config: pytest.Config) -> None:
        """The tests of a child pytest are not in our file, so their traces go on the suite."""
        for plugin in config.pluginmanager.get_plugins():
            if add := getattr(plugin, "add_global_property", None):
                for outcome in self._outcomes:
                    for pair in _summary.properties(outcome):
                        if pair[0] == _summary.TRACE and pair not in self._on_test_cases:
                            add(*pair)

    def _append_step_summary(self) -> None:
        if path := os.environ.get("GITHUB_STEP_SUMMARY"):
            try:
                with open(path, "a", encoding="utf-8") as file:
                    file.write(_summary.markdown(self._outcomes, self._remarks))
            except OSError as error:
                self._remarks.append(f"The step summary could not be written: {error}")
