"""What the `swimlane` fixture gives a test."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from .._command import StrPath, SwimlaneError
from .._report import Report
from ._ledger import Ledger
from ._outcome import join
from ._settings import Settings
from ._watch import Watch


class Swimlane:
    """The captures of the test that asked for the `swimlane` fixture."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch

    def report(self, *folders: StrPath) -> Report:
        """The report on all that this test has captured so far. Nothing is merged twice.

        `folders` are this test's own. Name them if they are outside `--swimlane-dir`, or if another
        process made them while other tests ran. Raises `SwimlaneError` if there is no report.
        """
        __tracebackhide__ = True
        watch = self._watch
        if folders:
            watch.ledger.assign(watch.key, map(Path, folders))
        watch.collect()
        outcomes = watch.with_children()
        for outcome in outcomes:
            if outcome.error:
                raise SwimlaneError(outcome.error)
        if json := join([outcome.json for outcome in outcomes if outcome.json]):
            return Report.from_json(json)
        if shared := watch.ledger.undecided(watch.key):
            raise SwimlaneError(
                f"another test may have written {', '.join(map(str, shared))}; "
                "name this test's folder, as in swimlane.report(folder)"
            )
        looked_in = ", ".join(watch.ledger.watched())
        raise SwimlaneError(f"this test wrote no captures in {looked_in}")


@contextmanager
def watch_alone(config: pytest.Config, name: str) -> Iterator[Watch]:
    """Serves the fixture without `--swimlane-merge`, so that its assertions are never skipped."""
    with ExitStack() as cleanup:
        settings = Settings().with_options(config)
        ledger = Ledger.create(settings.timeout)
        cleanup.callback(ledger.remove)
        ledger.watch(settings.folders(config))
        if hasattr(config, "workerinput"):
            ledger.begin("unknown tests of other workers", inside=())
        watch = Watch(ledger, settings, name, gate=None)
        watch.begin()
        cleanup.callback(watch.stop)
        yield watch
