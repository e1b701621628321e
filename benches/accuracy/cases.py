"""The jobs that the benchmark records, and the faults that it plants in them."""

from __future__ import annotations

from dataclasses import dataclass, field

# The cause that a report should give for each kind of fault.
CAUSES = {
    "loader": "host",  # the data loader sleeps
    "rotating": "host",  # that, on another rank in each step
    "logging": "host",  # writing the metrics sleeps
    "checkpoint": "host",  # saving a checkpoint sleeps
    "gc": "host",  # Python really collects its garbage
    "kernel": "compute",  # the heavy operator is slow
    "backward": "compute",  # only its gradient is slow
    "extra": "compute",  # an operator that the other ranks do not run
    "batch": "compute",  # a larger batch
    "expert": "compute",  # the rank's expert gets more than its share of the tokens
}

# A word that a report should give among the names of each kind of fault.
NAMES = {
    "loader": "DataLoader",
    "rotating": "DataLoader",
    "logging": "write_metrics",
    "checkpoint": "save_checkpoint",
    "gc": "collect",
    "kernel": "mixer",
    "backward": "mixer_backward",
    "extra": "recompute",
    "batch": "mixer",
    "expert": "mixer",
}


@dataclass(frozen=True)
class Fault:
    """What slows some ranks. The default is a healthy run."""

    kind: str = "none"
    ranks: tuple[int, ...] = ()
    # Milliseconds for a sleep or an extra operator, and otherwise a factor.
    size: float = 0.0
    # The recorded steps in which it strikes, counted from 0. Empty means all.
    steps: tuple[int, ...] = ()

    def size_at(self, kind: str, rank: int, step: int) -> float | None:
        """Its size, if it is of this kind and strikes this rank in this step."""
        if kind != self.kind or step < 0 or (self.steps and step not in self.steps):
            return None
        struck = [self.ranks[step % len(self.ranks)]] if kind == "rotating" else self.ranks
        return self.size if rank in struck else None


@dataclass(frozen=True)
class Job:
    """A layout, which is recorded healthy and then with each of its faults."""

    layout: str
    ranks: int
    faults: list[Fault] = field(default_factory=list)
    # The size of the inner dimension, if there are two: stages, shards or tensor-parallel ranks.
    inner: int = 1
    layers: int = 3
    # How long the heavy operator takes on a usual batch. Its gradient takes twice that.
    operator_ms: float = 10.0
    steps: int = 6
    # One of the profiler's options: "shapes" or "stack".
    option: str = ""

    def name(self, backend: str, fault: Fault) -> str:
        """The folder of one recording, such as `gloo-ddp3-loader-1`."""
        words = [backend, f"{self.layout}{self.ranks}", fault.kind, *fault.ranks, self.option]
        return "-".join(str(word) for word in words if word != "")


JOBS = [
    Job("ddp", 2, [Fault("loader", (1,), 40)], layers=1, operator_ms=20, steps=4),
    Job(
        "ddp",
        3,
        [
            Fault("loader", (0,), 25),
            Fault("kernel", (2,), 1.3),
            Fault("backward", (1,), 1.8),
            Fault("rotating", (0, 1, 2), 45),
            Fault("checkpoint", (0,), 150, steps=(1, 4)),
        ],
    ),
    Job(
        "ddp",
        3,
        [Fault("logging", (2,), 35), Fault("gc", (0,), steps=(3,))],
        layers=2,
        operator_ms=15,
        option="stack",
    ),
    Job(
        "ddp",
        6,
        [
            Fault("loader", (1, 4), 70),
            Fault("kernel", (3, 4, 5), 1.5),
            Fault("batch", (5,), 2),
            Fault("extra", (2,), 20),
        ],
        layers=2,
        operator_ms=20,
    ),
    Job("accumulate", 2, [Fault("kernel", (0,), 1.5), Fault("loader", (1,), 50)], layers=2),
    Job("fsdp", 2, [Fault("kernel", (1,), 2), Fault("checkpoint", (0,), 200, steps=(2,))]),
    Job(
        "fsdp",
        3,
        [Fault("loader", (1,), 50), Fault("backward", (0,), 1.6), Fault("rotating", (0, 1, 2), 40)],
        option="shapes",
    ),
    Job(
        "hsdp",
        6,
        [Fault("kernel", (0, 4), 1.6), Fault("loader", (3,), 80)],
        inner=3,
        layers=2,
        operator_ms=25,
        option="shapes",
    ),
    Job("tp", 2, [Fault("kernel", (0,), 1.4), Fault("logging", (1,), 30)], inner=2, option="stack"),
    Job(
        "tp",
        6,
        [Fault("kernel", (5,), 1.7), Fault("loader", (2, 3), 60)],
        inner=2,
        layers=2,
        operator_ms=25,
        option="shapes",
    ),
    Job("gpipe", 2, [Fault("kernel", (1,), 1.5)], inner=2, layers=1, option="shapes"),
    Job(
        "pipeline",
        3,
        [Fault("kernel", (1,), 1.8), Fault("backward", (2,), 2), Fault("loader", (0,), 60)],
        inner=3,
        layers=1,
        option="shapes",
    ),
    Job(
        "pipeline",
        6,
        [Fault("kernel", (4,), 1.7), Fault("kernel", (2, 5), 1.5)],
        inner=3,
        layers=1,
        operator_ms=12,
        option="shapes",
    ),
    Job("moe", 3, [Fault("expert", (0,), 2), Fault("loader", (2,), 40)], option="shapes"),
    Job(
        "moe",
        4,
        [Fault("expert", (1, 3), 2), Fault("expert", (2,), 3, steps=(1, 4))],
        layers=2,
        operator_ms=20,
        option="shapes",
    ),
]
