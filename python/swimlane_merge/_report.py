"""The JSON report as typed values. Times are nanoseconds, and what is unknown is `None`."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

Json = dict[str, Any]
Grade = Literal["certain", "likely", "undecided"]
Answer = Literal["slowed", "balanced", "undecided", "hung"]
Cause = Literal["compute", "host", "launch_skew", "communication", "scheduling", "missing"]


@dataclass(frozen=True)
class Note:
    """An assumption or a warning."""

    code: str
    message: str


@dataclass(frozen=True)
class Refusal:
    """Why a dispatch's ranks could not be put on one clock."""

    code: str
    ranks: tuple[int, ...]
    message: str


@dataclass(frozen=True)
class Uncertainty:
    """The most by which two ranks can be misplaced against each other."""

    proven: int | None
    """By recorded evidence alone."""
    with_links: int | None
    """If the declared and inferred links are true."""


@dataclass(frozen=True)
class Kernel:
    """The executions of one kernel on one rank."""

    name: str
    count: int
    mean_exec_ns: int


@dataclass(frozen=True)
class Rank:
    """One rank of a dispatch."""

    rank: int
    node: int | None
    wait_ns: int
    kernels: tuple[Kernel, ...] = field(repr=False)


@dataclass(frozen=True)
class Link:
    """All occurrences of one wait or collective. The verdict is that of the costliest."""

    name: str
    kind: Literal["barrier", "signal"]
    basis: Literal["recorded", "declared", "inferred"]
    count: int
    late_rank: int | None
    grade: Grade
    late_by_ns: tuple[int, int] | None


@dataclass(frozen=True)
class Verdict:
    """The case against a dispatch's late rank."""

    cost_ns: int
    """How long it held the others up, over all links."""
    minor: bool
    """Whether that is too little of the dispatch to make it a straggler."""
    link: str
    """Where it cost most."""
    grade: Grade
    cause: str


@dataclass(frozen=True)
class Finding:
    """One thing that could be mended, and what that would save."""

    ranks: tuple[int, ...]
    nodes: tuple[int, ...]
    """The node of each rank. It is empty in a job that has no nodes."""
    cause: Cause
    names: tuple[str, ...]
    """Kernels, operators, frames or groups, the greatest first."""
    steps: tuple[int, ...] | None
    """The steps in which it cost, if the capture has steps."""
    saves_ns: int
    """How much shorter the makespan would be if this alone were mended."""
    saves_range_ns: tuple[int, int]

    @property
    def blames_ranks(self) -> bool:
        """Whether it is about some ranks holding others up, and does not slow all alike."""
        return self.cause not in ("communication", "scheduling")


@dataclass(frozen=True)
class Dispatch:
    """One step of the job, on all its ranks."""

    name: str
    status: Literal["merged", "refused", "failed"]
    run: Path | None
    output: Path | None
    refusal: Refusal | None
    error: str | None
    makespan_ns: int | None
    uncertainty_ns: Uncertainty
    late_rank: int | None
    late_node: int | None
    verdict: Verdict | None
    assumptions: tuple[Note, ...] = field(repr=False)
    warnings: tuple[Note, ...] = field(repr=False)
    ranks: tuple[Rank, ...] = field(repr=False)
    links: tuple[Link, ...] = field(repr=False)
    json: Json = field(repr=False)
    """All that the report says of it, including the keys that have no attribute here."""
    answer: Answer | None = None
    """Whether some ranks held the others up. A report that was saved without one has none."""
    findings: tuple[Finding, ...] = ()
    """The greatest saving first."""
    balanced_ns: int | None = None
    """The makespan with an even start and every rank at the usual pace."""
    suggested_flags: tuple[str, ...] = ()
    """Flags to add, which were seen to merge or to decide the dispatch."""


@dataclass(frozen=True)
class Report:
    """What a merge found."""

    dispatches: tuple[Dispatch, ...]
    json: Json = field(repr=False)
    """The whole report. Saved to a file, it is an input to `report`, `diff` and `check`."""

    @classmethod
    def from_json(cls, json: Json) -> Report:
        """Reads what `--json` printed, once parsed."""
        return cls(tuple(map(_dispatch, json["dispatches"])), json)

    @property
    def ok(self) -> bool:
        """Whether there are dispatches, and all were merged."""
        return {dispatch.status for dispatch in self.dispatches} == {"merged"}

    def dispatch(self, name: str) -> Dispatch:
        """The dispatch called `name`. Raises `KeyError` unless there is exactly one."""
        found = [dispatch for dispatch in self.dispatches if dispatch.name == name]
        if len(found) != 1:
            names = ", ".join(dispatch.name for dispatch in self.dispatches)
            raise KeyError(f"{len(found)} dispatches are called {name}; the report has {names}")
        return found[0]


def _dispatch(json: Json) -> Dispatch:
    bounds = json.get("uncertainty_ns") or {}
    refusal, verdict = json.get("refusal"), json.get("verdict")
    return Dispatch(
        name=json["name"],
        status=json["status"],
        run=_path(json.get("run")),
        output=_path(json.get("output")),
        refusal=_refusal(refusal) if refusal else None,
        error=json.get("error"),
        makespan_ns=json.get("makespan_ns"),
        uncertainty_ns=Uncertainty(bounds.get("proven"), bounds.get("with_links")),
        late_rank=json.get("late_rank"),
        late_node=json.get("late_node"),
        verdict=_verdict(verdict) if verdict else None,
        assumptions=tuple(map(_note, json.get("assumptions", ()))),
        warnings=tuple(map(_note, json.get("warnings", ()))),
        ranks=tuple(map(_rank, json.get("ranks", ()))),
        links=tuple(map(_link, json.get("links", ()))),
        json=json,
        answer=json.get("answer"),
        findings=tuple(map(_finding, json.get("findings", ()))),
        balanced_ns=json.get("balanced_ns"),
        suggested_flags=tuple(json.get("suggested_flags", ())),
    )


def _path(text: str | None) -> Path | None:
    return None if text is None else Path(text)


def _note(json: Json) -> Note:
    return Note(json["code"], json["message"])


def _refusal(json: Json) -> Refusal:
    return Refusal(json["code"], tuple(json["ranks"]), json["message"])


def _verdict(json: Json) -> Verdict:
    return Verdict(json["cost_ns"], json["minor"], json["link"], json["grade"], json["cause"])


def _finding(json: Json) -> Finding:
    steps, (least, most) = json.get("steps"), json["saves_range_ns"]
    return Finding(
        ranks=tuple(json["ranks"]),
        nodes=tuple(json.get("nodes", ())),
        cause=json["cause"],
        names=tuple(json["names"]),
        steps=None if steps is None else tuple(steps),
        saves_ns=json["saves_ns"],
        saves_range_ns=(least, most),
    )


def _rank(json: Json) -> Rank:
    kernels = (Kernel(k["name"], k["count"], k["mean_exec_ns"]) for k in json["kernels"])
    return Rank(json["rank"], json.get("node"), json["wait_ns"], tuple(kernels))


def _link(json: Json) -> Link:
    late_by = json.get("late_by_ns")
    return Link(
        name=json["name"],
        kind=json["kind"],
        basis=json["basis"],
        count=json["count"],
        late_rank=json.get("late_rank"),
        grade=json["grade"],
        late_by_ns=(late_by[0], late_by[1]) if late_by else None,
    )
