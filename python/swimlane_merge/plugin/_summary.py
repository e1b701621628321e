"""Outcomes in words. Names come from tests and captures, so each format escapes them."""

from __future__ import annotations

import math
import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from .._report import Dispatch, Finding
from ._outcome import Outcome

TRACE = "swimlane_trace"

_DISPATCHES_LISTED = 8
_FINDINGS_LISTED = 3
_RANKS_LISTED = 8
_NAME_LENGTH = 80
# GitHub drops a step's whole summary if it exceeds 1 MiB, and other plugins write there too.
_MARKDOWN_BYTES = 500_000
_MARKUP = re.compile(r"[\\`*\[\]<>|#~&$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def plain(text: str) -> str:
    """`text` on one line, with its control codes spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def title(outcome: Outcome) -> str:
    return plain(outcome.tests)


def lines(outcome: Outcome) -> list[str]:
    """The terminal's account: the dispatches that matter most, then the gate."""
    dispatches = outcome.report.dispatches
    listed = sorted(dispatches, key=_interest, reverse=True)[:_DISPATCHES_LISTED]
    found = [line for dispatch in dispatches if dispatch in listed for line in _account(dispatch)]
    if len(listed) < len(dispatches):
        found.append(f"and {len(dispatches) - len(listed)} more dispatches")
    notes = {
        "assumes": {note.code for dispatch in dispatches for note in dispatch.assumptions},
        "warnings": {note.code for dispatch in dispatches for note in dispatch.warnings},
    }
    found += [f"{kind}: {', '.join(sorted(codes))}" for kind, codes in notes.items() if codes]
    findings = [(dispatch, finding) for dispatch in dispatches for finding in dispatch.findings]
    findings.sort(key=lambda pair: (pair[1].blames_ranks, pair[1].saves_ns), reverse=True)
    found += [f"finding in {_finding(*pair)}" for pair in findings[:_FINDINGS_LISTED]]
    suggestions = sorted({dispatch.suggested_flags for dispatch in listed} - {()})
    found += [f"try adding to --swimlane-args: {shlex.join(flags)}" for flags in suggestions]
    if outcome.page:
        found.append(f"page: {_nearby(Path(outcome.page))}")
    if outcome.error:
        found += f"error: {outcome.error}".splitlines()
    if outcome.gate_text:
        # The first line counts the metrics, including any that are undecided.
        found += ["gate:", *_gate_table(outcome)[: 1 if outcome.gate_passed else None]]
    return list(map(plain, found))


def failure(outcome: Outcome) -> str:
    if outcome.merged:
        return "\n".join(["swimlane-merge: the gate failed", *map(plain, _gate_table(outcome))])
    return "\n".join(
        ["swimlane-merge: the captures could not be merged or checked", *lines(outcome)]
    )


def properties(outcome: Outcome) -> Iterator[tuple[str, str]]:
    """The names and values for JUnit. pytest escapes them for XML."""
    for dispatch in outcome.report.dispatches:
        if dispatch.output:
            yield TRACE, str(dispatch.output)
        yield "swimlane_verdict", f"{dispatch.name}: {_verdict(dispatch)}"
        for finding in dispatch.findings[:_FINDINGS_LISTED]:
            yield "swimlane_finding", _finding(dispatch, finding)
    if outcome.page:
        yield "swimlane_page", outcome.page
    if outcome.error:
        yield "swimlane_error", outcome.error
    if outcome.gate:
        yield "swimlane_gate", "failed" if outcome.fails else "passed"


def markdown(outcomes: Sequence[Outcome], remarks: Sequence[str]) -> str:
    """The step summary, with trouble first so that it is never what gets cut."""
    parts = ["\n# swimlane-merge", *map(_escape, remarks)]
    size = 0
    for shown, outcome in enumerate(sorted(outcomes, key=lambda o: (not o.fails, o.merged))):
        section = _section(outcome)
        size += len(section.encode())
        if size > _MARKDOWN_BYTES:
            parts.append(f"The other {len(outcomes) - shown} results are in the log.")
            break
        parts.append(section)
    return "\n\n".join(parts) + "\n"


def _section(outcome: Outcome) -> str:
    dispatches = sorted(outcome.report.dispatches, key=_interest, reverse=True)
    points = [f"{dispatch.name}: {_verdict(dispatch)}" for dispatch in dispatches[:1]]
    if outcome.error:
        points.append(f"error: {outcome.error}")
    parts = [f"## {_escape(title(outcome))}", *map(_escape, points), outcome.gate_markdown]
    if outcome.markdown:
        parts.append(f"<details><summary>Report</summary>\n\n{outcome.markdown}\n</details>")
    return "\n\n".join(filter(None, parts))


def _escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", plain(text))


def _gate_table(outcome: Outcome) -> list[str]:
    return [f"  {line}".rstrip() for line in outcome.gate_text.splitlines()]


def _interest(dispatch: Dispatch) -> tuple[bool, bool, int]:
    verdict = dispatch.verdict
    is_straggler = verdict is not None and not verdict.minor
    return dispatch.status != "merged", is_straggler, verdict.cost_ns if verdict else 0


def _account(dispatch: Dispatch) -> list[str]:
    detail = dispatch.refusal.message if dispatch.refusal else dispatch.error or ""
    more = [_nearby(dispatch.output) + _bound(dispatch)] if dispatch.output else detail.splitlines()
    return [f"{dispatch.name}: {_verdict(dispatch)}", *(f"    {line}" for line in more)]


def _finding(dispatch: Dispatch, finding: Finding) -> str:
    """Such as "d3: compute on rank 2 costs 300 µs (25%), most in up_proj"."""
    share = f" ({finding.saves_ns / dispatch.makespan_ns:.0%})" if dispatch.makespan_ns else ""
    where = f" on {_ranks(finding)}" if finding.blames_ranks else ""
    name = "".join(f", most in {name[:_NAME_LENGTH]}" for name in finding.names[:1])
    cause = finding.cause.replace("_", " ")
    return f"{dispatch.name}: {cause}{where} costs {_duration(finding.saves_ns)}{share}{name}"


def _ranks(finding: Finding) -> str:
    if len(finding.ranks) > _RANKS_LISTED:
        return f"{len(finding.ranks)} ranks"
    if finding.nodes:
        return ", ".join(f"node {n} rank {r}" for n, r in zip(finding.nodes, finding.ranks))
    return f"rank{'s' if len(finding.ranks) > 1 else ''} {', '.join(map(str, finding.ranks))}"


def _verdict(dispatch: Dispatch) -> str:
    verdict = dispatch.verdict
    if dispatch.refusal:
        return f"refused ({dispatch.refusal.code})"
    if dispatch.status != "merged":
        return "failed"
    if len(dispatch.ranks) < 2:
        return "one rank"
    if dispatch.answer == "hung":
        return "the job hung"
    if dispatch.answer == "balanced":
        return "no rank stands out"
    if dispatch.answer == "undecided" or verdict is None or dispatch.late_rank is None:
        return (
            "some ranks were late" if dispatch.answer == "slowed" else "who was late is undecided"
        )
    if verdict.minor:
        return "no rank stands out"
    node = "" if dispatch.late_node is None else f"node {dispatch.late_node} "
    return (
        f"{node}rank {dispatch.late_rank} held the others up by {_duration(verdict.cost_ns)}, "
        f"most at {verdict.link} ({verdict.grade})"
    )


def _bound(dispatch: Dispatch) -> str:
    """The bound that the verdict rests on, which is the one with the links if there are any."""
    proven, linked = dispatch.uncertainty_ns.proven, dispatch.uncertainty_ns.with_links
    if len(dispatch.ranks) < 2:
        return ""
    if linked is not None and (proven is None or linked < proven):
        return f" (holds to {_duration(linked, math.ceil)}, if the links do)"
    if proven is not None:
        return f" (proven to {_duration(proven, math.ceil)})"
    return " (its clocks have no bound)"


def _duration(ns: int, rounding: Callable[[float], int] = round) -> str:
    unit, size = ("s", 10**9) if ns >= 10**9 else ("ms", 10**6) if ns >= 10**6 else ("µs", 1000)
    return f"{rounding(100 * ns / size) / 100:g} {unit}"


def _nearby(path: Path) -> str:
    try:
        return str(path.relative_to(os.getcwd()))
    except (OSError, ValueError):
        return str(path)
