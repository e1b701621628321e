"""One test, from its setup to its teardown."""

from __future__ import annotations

import uuid
from contextlib import suppress
from dataclasses import replace

from ._ledger import Ledger
from ._outcome import Outcome, process
from ._settings import Settings


class Watch:
    """Collects the captures of one run of one test."""

    def __init__(self, ledger: Ledger, settings: Settings, name: str, gate: str | None) -> None:
        self.ledger = ledger
        self.key = f"{uuid.uuid4().hex} {name}"
        self.settings = replace(settings, gate=gate or settings.gate)
        self.outcomes: list[Outcome] = []
        """Those of the captures that are certainly this test's."""
        self._for_others = settings
        self._claims = ledger.claims(self.key)

    def begin(self) -> None:
        self.ledger.begin(self.key, self.settings.inside)
        self._claims.start(self.ledger.watched())

    def stop(self) -> None:
        self._claims.stop()

    def for_children(self) -> Settings:
        return replace(self.settings, inside=[*self.settings.inside, self.key])

    def collect(self, *, ending: bool = False) -> None:
        """Merges the captures that are ready."""
        for batch in self.ledger.take(self.key, ending=ending):
            is_own = batch.writers == {self.key}
            outcome = process(batch, self.settings if is_own else self._for_others)
            self.ledger.post(outcome.line())
            if is_own:
                self.outcomes.append(outcome)

    def add_error(self, error: str) -> None:
        outcome = replace(Outcome.pending([self.key], self.settings), error=error)
        self.outcomes.append(outcome)
        # If the ledger is what broke, the end of the session says so.
        with suppress(OSError):
            self.ledger.post(outcome.line())

    def with_children(self) -> list[Outcome]:
        """This test's outcomes, and those of any child pytest that it ran."""
        lines = (line for line in self.ledger.entries() if self.key.partition(" ")[0] in line)
        theirs = [outcome for outcome in map(Outcome.parse, lines) if self.key in outcome.inside]
        return [*theirs, *self.outcomes]
