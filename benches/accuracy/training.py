"""A small model, and one training step of it in each of PyTorch's parallel layouts.

The heavy operator only lets time pass. So ranks that share a few cores do not slow each other, and
what a fault costs can be measured by running the job without it.
"""

from __future__ import annotations

import gc
import time
from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.pipelining import PipelineStage, Schedule1F1B, ScheduleGPipe
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn.parallel import DistributedDataParallel

from cases import Fault, Job

WIDTH, TOKENS, MICROBATCHES = 96, 24, 4
# A GPU spins for a number of cycles. This is about a millisecond's worth.
GPU_CYCLES_PER_MS = 1_700_000


@dataclass
class Rank:
    """This process, and how far its run has come. Warm-up steps count from below 0."""

    job: Job
    number: int
    device: torch.device
    fault: Fault
    step: int = -1

    def planted(self, kind: str) -> float | None:
        """The size of the fault, if it is of this kind and strikes here and now."""
        return self.fault.size_at(kind, self.number, self.step)

    def stall(self, kind: str) -> None:
        """Sleeps, if such a fault strikes."""
        if milliseconds := self.planted(kind):
            time.sleep(milliseconds / 1000)


def occupy(x: Tensor, milliseconds: float) -> Tensor:
    """Keeps the device of `x` for that long, and gives a copy of it."""
    if x.is_cuda:
        torch.cuda._sleep(int(milliseconds * GPU_CYCLES_PER_MS))
    else:
        time.sleep(milliseconds / 1000)
    return x.clone()


OPERATORS = torch.library.Library("model", "DEF")
for operator in ("mixer", "mixer_backward", "recompute"):
    OPERATORS.define(f"{operator}(Tensor x, float milliseconds) -> Tensor")
    OPERATORS.impl(operator, occupy, "CompositeExplicitAutograd")


class Heavy(torch.autograd.Function):
    """The heavy operator with its gradient."""

    @staticmethod
    def forward(context: torch.autograd.Function, x: Tensor, rank: Rank) -> Tensor:
        milliseconds = rank.job.operator_ms * len(x) / TOKENS * (rank.planted("kernel") or 1)
        context.backward_ms = 2 * milliseconds * (rank.planted("backward") or 1)
        if extra := rank.planted("extra"):
            torch.ops.model.recompute(x, extra)
        return torch.ops.model.mixer(x, milliseconds)

    @staticmethod
    def backward(context: torch.autograd.Function, gradient: Tensor) -> tuple[Tensor, None]:
        return torch.ops.model.mixer_backward(gradient, context.backward_ms), None


class Block(nn.Module):
    """One layer: the heavy operator, then two matrix products."""

    def __init__(self, rank: Rank) -> None:
        super().__init__()
        self.rank = rank
        self.norm = nn.LayerNorm(WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.down(self.up(self.mix(self.norm(x))).relu())

    def mix(self, x: Tensor) -> Tensor:
        return Heavy.apply(x, self.rank)


class AllToAll(torch.autograd.Function):
    """Sends each rank so many rows, and receives so many. The gradient goes the other way."""

    @staticmethod
    def forward(
        context: torch.autograd.Function, x: Tensor, sent: list[int], received: list[int]
    ) -> Tensor:
        context.way_back = (received, sent)
        rows = x.new_empty(sum(received), WIDTH)
        dist.all_to_all_single(rows, x.contiguous(), received, sent)
        return rows

    @staticmethod
    def backward(context: torch.autograd.Function, gradient: Tensor) -> tuple[Tensor, None, None]:
        return AllToAll.apply(gradient, *context.way_back), None, None


class ExpertBlock(Block):
    """A layer whose heavy operator is an expert: every rank sends it a share of its tokens."""

    def mix(self, x: Tensor) -> Tensor:
        rank, ranks = self.rank, self.rank.job.ranks
        weights = [rank.fault.size_at("expert", other, rank.step) or 1 for other in range(ranks)]
        sent = [int(len(x) * weight / sum(weights)) for weight in weights]
        sent[-1] += len(x) - sum(sent)
        received = [sent[rank.number]] * ranks
        tokens = AllToAll.apply(x, sent, received)
        return AllToAll.apply(Heavy.apply(tokens, rank), received, sent)


# Runs the forward and backward passes on a batch.
Passes = Callable[[Tensor], None]


def plain_passes(model: nn.Module) -> Passes:
    """The passes of a model that does its own communication."""
    return lambda batch: model(batch).square().mean().backward()


def data_parallel(model: nn.Sequential, rank: Rank) -> Passes:
    """DistributedDataParallel, with buckets so small that their all-reduces overlap the pass."""
    wrapped = DistributedDataParallel(model, bucket_cap_mb=0.1)
    passes = plain_passes(wrapped)

    def accumulating(batch: Tensor) -> None:
        with wrapped.no_sync():
            passes(batch)
        passes(batch)

    return accumulating if rank.job.layout == "accumulate" else passes


def sharded(model: nn.Sequential, rank: Rank) -> Passes:
    """FSDP2 over all ranks, or within groups that replicate each other."""
    job = rank.job
    shape = (job.ranks // job.inner, job.inner) if job.layout == "hsdp" else (job.ranks,)
    names = ("replicate", "shard")[-len(shape) :]
    mesh = init_device_mesh(rank.device.type, shape, mesh_dim_names=names)
    for module in [*model, model]:
        fully_shard(module, mesh=mesh)
    return plain_passes(model)


def tensor_parallel(model: nn.Sequential, rank: Rank) -> Passes:
    """Matrix products split within groups, and FSDP2 across the groups if there are several."""
    shape = (rank.job.ranks // rank.job.inner, rank.job.inner)
    mesh = init_device_mesh(rank.device.type, shape, mesh_dim_names=("dp", "tp"))
    for block in model:
        parallelize_module(block, mesh["tp"], {"up": ColwiseParallel(), "down": RowwiseParallel()})
    if shape[0] > 1:
        for module in [*model, model]:
            fully_shard(module, mesh=mesh["dp"])
    return plain_passes(model)


def pipelined(model: nn.Sequential, rank: Rank) -> Passes:
    """One stage a rank. The replicas of a stage all-reduce its gradients after the last batch."""
    stages = rank.job.inner
    shape = (rank.job.ranks // stages, stages)
    mesh = init_device_mesh(rank.device.type, shape, mesh_dim_names=("dp", "pp"))
    place = rank.number % stages
    stage = PipelineStage(model, place, stages, rank.device, group=mesh["pp"].get_group())
    kind = ScheduleGPipe if rank.job.layout == "gpipe" else Schedule1F1B
    schedule = kind(stage, MICROBATCHES, loss_fn=nn.functional.mse_loss)

    def passes(batch: Tensor) -> None:
        whole = batch.repeat(MICROBATCHES, 1)
        inputs = [whole] if place == 0 else []
        schedule.step(*inputs, target=whole if place == stages - 1 else None)
        if shape[0] > 1:
            gradients = torch.cat([parameter.grad.flatten() for parameter in model.parameters()])
            dist.all_reduce(gradients, group=mesh["dp"].get_group())

    return passes


LAYOUTS: dict[str, Callable[[nn.Sequential, Rank], Passes]] = {
    "ddp": data_parallel,
    "accumulate": data_parallel,
    "fsdp": sharded,
    "hsdp": sharded,
    "tp": tensor_parallel,
    "pipeline": pipelined,
    "gpipe": pipelined,
    "moe": lambda model, _rank: plain_passes(model),
}


class Batches(torch.utils.data.Dataset):
    """As many batches as are asked for."""

    def __init__(self, rank: Rank) -> None:
        self.rank = rank

    def __len__(self) -> int:
        return 1_000_000

    def __getitem__(self, _index: int) -> Tensor:
        self.rank.stall("loader")
        self.rank.stall("rotating")
        return torch.ones(int(TOKENS * (self.rank.planted("batch") or 1)), WIDTH)


def write_metrics(rank: Rank) -> None:
    """Stands for a logger. It has no annotation, so only Python stacks show it."""
    rank.stall("logging")


def make_step(rank: Rank) -> Callable[[], None]:
    """Builds the rank's part of the job, and gives the function that runs one step of it."""
    block = ExpertBlock if rank.job.layout == "moe" else Block
    model = nn.Sequential(*(block(rank) for _ in range(rank.job.layers))).to(rank.device)
    passes = LAYOUTS[rank.job.layout](model, rank)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-6, foreach=False)
    batches = iter(torch.utils.data.DataLoader(Batches(rank), batch_size=None))

    def step() -> None:
        batch = next(batches).to(rank.device)
        if rank.planted("gc") is not None:
            gc.collect()
        passes(batch)
        optimizer.step()
        optimizer.zero_grad()
        if rank.device.type == "cuda":
            torch.cuda.synchronize()
        write_metrics(rank)
        if rank.planted("checkpoint"):
            with torch.profiler.record_function("save_checkpoint"):
                rank.stall("checkpoint")

    return step
