"""Writes PyTorch traces of a data-parallel job with one slow host, a few ranks at a time.

The simulator in `crates/sim` holds a whole job in memory. This job is so plain that each rank can
be written alone: every all-reduce ends at a time that the slow host decides.
"""

from __future__ import annotations

import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

CALLS, CALLS_IN_STEP, RANKS_ON_HOST = 500, 100, 8
# In microseconds: the work before each call on an ordinary rank and on a slow one, and a transfer.
WORK, SLOW_WORK, TRANSFER = 4000.0, 5200.0, 400.0
PERIOD = 1.02 * SLOW_WORK + TRANSFER


@dataclass(frozen=True)
class LargeJob:
    """A job of 500 all-reduces, with `kernels` kernels before each."""

    ranks: int
    kernels: int

    @property
    def slow_ranks(self) -> list[int]:
        """The ranks of the slow host."""
        first = self.ranks // RANKS_ON_HOST * 2 // 3 * RANKS_ON_HOST
        return list(range(first, first + RANKS_ON_HOST))

    def write(self, rank: int, folder: Path) -> None:
        """Writes the trace of one rank."""
        group = f'{{"pg_name": "0", "pg_size": {self.ranks}, "ranks": {list(range(self.ranks))}}}'
        events = ",\n".join(self._events(rank))
        (folder / f"rank{rank}.json").write_text(
            f'{{"schemaVersion": 1, "host_name": "node{rank // RANKS_ON_HOST}",\n'
            f'"distributedInfo": {{"backend": "nccl", "rank": {rank}, "world_size": {self.ranks}, '
            f'"pg_config": [{group}]}},\n'
            f'"baseTimeNanoseconds": 1782967788000000000, "traceEvents": [\n{events}]}}\n'
        )

    def _events(self, rank: int) -> Iterator[str]:
        noise = random.Random(rank)
        work = SLOW_WORK if rank in self.slow_ranks else WORK
        # Each host's wall clock is a little off.
        origin = 1e6 + random.Random(rank // RANKS_ON_HOST).uniform(-500, 500)
        for call in range(CALLS):
            host = device = origin + call * PERIOD
            if call % CALLS_IN_STEP == 0:
                step = f"ProfilerStep#{call // CALLS_IN_STEP}"
                yield _event("user_annotation", step, host, CALLS_IN_STEP * PERIOD - 1, "")
            first_id = call * (self.kernels + 1)
            device += 30
            for nth in range(self.kernels):
                length = work / self.kernels * noise.uniform(0.99, 1.01)
                yield _event("cpu_op", "aten::mm", host + 1, 18, _SHAPES)
                yield from _launch(f"gemm_{nth}", first_id + nth, host + 5, device, length)
                host, device = host + 20, device + length + 1
            end = origin + (call + 1) * PERIOD - 10 + noise.uniform(0, 2)
            arguments = (
                '"Collective name": "allreduce", "In msg nelems": 1048576, "dtype": "Float", '
                f'"Group size": {self.ranks}, "Process Group Name": "0", "Seq": {call + 1}'
            )
            yield _event("cpu_op", "record_param_comms", host + 1, 18, arguments)
            yield from _launch(_ALL_REDUCE, first_id + self.kernels, host + 5, device, end - device)
            yield _event("cuda_runtime", "cudaStreamSynchronize", host + 20, end - host - 15, "")


_ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"
_SHAPES = (
    '"Record function id": 0, "Sequence number": 1, "Fwd thread id": 0, "Concrete Inputs": '
    '["", ""], "Input type": ["c10::BFloat16", "c10::BFloat16"], "Input Strides": [[4096, 1], '
    '[1, 4096]], "Input Dims": [[8192, 4096], [4096, 4096]]'
)
_GRID = (
    '"queued": 0, "device": 0, "context": 1, "stream": 7, "registers per thread": 168, '
    '"shared memory": 147456, "blocks per SM": 4.7, "warps per SM": 37.9, "grid": [32, 16, 1], '
    '"block": [256, 1, 1], "est. achieved occupancy %": 0'
)


def _launch(kernel: str, number: int, at: float, start: float, length: float) -> Iterator[str]:
    correlation = f'"External id": {number}, "correlation": {number}'
    flow = f'"id": {number}, "cat": "ac2g", "name": "ac2g"'
    yield _event("cuda_runtime", "cudaLaunchKernel", at, 8, correlation)
    yield f'{{"ph": "s", {flow}, "pid": 100, "tid": 100, "ts": {at:.3f}}}'
    yield _event("kernel", kernel, start, length, f"{correlation}, {_GRID}")
    yield f'{{"ph": "f", {flow}, "pid": 0, "tid": 7, "ts": {start:.3f}, "bp": "e"}}'


def _event(category: str, name: str, start: float, length: float, arguments: str) -> str:
    place = '"pid": 0, "tid": 7' if category == "kernel" else '"pid": 100, "tid": 100'
    return (
        f'{{"ph": "X", "cat": "{category}", "name": "{name}", {place}, '
        f'"ts": {start:.3f}, "dur": {length:.3f}, "args": {{{arguments}}}}}'
    )
