"""The hooks around each test, in whichever process runs it."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import pytest

from . import _summary
from ._ledger import Ledger
from ._settings import Settings
from ._watch import Watch


class EachTest:
    """Merges after a test's call, and again after its teardown if fixtures wrote more."""

    def __init__(self, ledger: Ledger, settings: Settings) -> None:
        self.watch: Watch | None = None
        self._ledger = ledger
        self._settings = settings
        self._cleanup = ExitStack()
        self._judged = 0
        self._needs_captures = False
        self._timer: object = None

    # Not pytest_runtest_protocol: a plugin that reruns a test calls that once for all attempts.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._cleanup.close()
        watch = self.watch = Watch(self._ledger, self._settings, item.nodeid, _gate_of(item))
        self._judged, self._needs_captures = 0, False
        self._cleanup.callback(watch.for_children().export())
        self._cleanup.callback(watch.stop)
        with self._aside(item, watch):
            watch.begin()
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report: pytest.TestReport = (yield).get_result()
        watch = self.watch
        if watch is None or report.when == "setup":
            return
        ending = report.when == "teardown"
        with self._aside(item, watch):
            watch.collect(ending=ending)
            if ending and self._needs_captures and not watch.with_children():
                watch.add_error("its gate needs captures, and none are known to be this test's")
        self._needs_captures = report.passed and bool(item.get_closest_marker("swimlane_gate"))

        new, self._judged = watch.outcomes[self._judged :], len(watch.outcomes)
        properties = [pair for outcome in new for pair in _summary.properties(outcome)]
        item.user_properties += properties
        report.user_properties += properties
        if report.passed and (failing := [outcome for outcome in new if outcome.fails]):
            report.outcome = "failed"
            report.longrepr = "\n".join(map(_summary.failure, failing))
            # pytest would not count the failure of a test that it expected to fail.
            vars(report).pop("wasxfail", None)
        if ending:
            self.watch = None
            self._cleanup.close()

    def pytest_sessionfinish(self) -> None:
        self._cleanup.close()

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self, settings: object) -> None:
        self._timer = settings

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_cancel_timer(self) -> None:
        self._timer = None

    @contextmanager
    def _aside(self, item: pytest.Item, watch: Watch) -> Iterator[None]:
        """Keeps our time from pytest-timeout, and our own errors from ending the run."""
        timer = self._timer
        if timer:
            item.config.hook.pytest_timeout_cancel_timer(item=item)
        try:
            yield
        except Exception as error:  # The test may have patched or deleted anything that we use.
            watch.add_error(f"the plugin could not do its work: {error!r}")
        finally:
            if timer:
                item.config.hook.pytest_timeout_set_timer(item=item, settings=timer)


def _gate_of(item: pytest.Item) -> str | None:
    """The marker's file, which is relative to the test's own."""
    marker = item.get_closest_marker("swimlane_gate")
    if marker is None:
        return None
    file = next(iter((*marker.args, *marker.kwargs.values())), "")
    return str(item.path.parent / str(file))
