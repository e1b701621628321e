"""The pytest plugin: merges the captures that each test wrote, right after that test.

pytest imports this in every run, so it does nothing until an option or the fixture asks.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import pytest

from ._each_test import EachTest
from ._fixture import Swimlane, watch_alone
from ._ledger import Ledger
from ._session import WholeSession
from ._settings import Settings, add_options, is_requested

__all__ = ["Swimlane"]

_EACH_TEST = "swimlane-each-test"


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "swimlane_gate(file): under --swimlane-merge, check this test against a gate"
    )
    inherited = Settings.inherited()
    if config.getoption("collectonly") or not (inherited or is_requested(config)):
        return
    settings = (inherited or Settings()).with_options(config)
    if inherited:
        ledger = Ledger(settings.ledger, settings.timeout)
    else:
        ledger = Ledger.create(settings.timeout)
        config.add_cleanup(ledger.remove)
        settings = replace(settings, ledger=str(ledger.folder))
        config.pluginmanager.register(WholeSession(ledger, settings), "swimlane-whole-session")
    ledger.watch(settings.folders(config))
    config.add_cleanup(settings.export())
    config.pluginmanager.register(EachTest(ledger, settings), _EACH_TEST)


@pytest.fixture
def swimlane(request: pytest.FixtureRequest) -> Iterator[Swimlane]:
    """Gives the report on this test's captures: `swimlane.report()`."""
    each_test = request.config.pluginmanager.get_plugin(_EACH_TEST)
    if isinstance(each_test, EachTest) and each_test.watch:
        yield Swimlane(each_test.watch)
    else:
        with watch_alone(request.config, request.node.nodeid) as watch:
            yield Swimlane(watch)
