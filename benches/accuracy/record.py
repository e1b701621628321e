#!/usr/bin/env python3
"""Records PyTorch jobs with and without planted faults, for score.py. Needs PyTorch.

Each recording is a folder of traces. NAME.reference/truth.json beside it says what was planted, and
what that cost: the length of the recorded steps, less that of the same steps with no fault.
"""

from __future__ import annotations

import argparse
import gc
import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
import torch.distributed as dist

from cases import JOBS, NAMES, Fault, Job
from training import Rank, make_step

WARM_UP_STEPS = 3


def run(rank: Rank, step: Callable[[], None], folder: Path | None) -> float:
    """Profiles one run, into `folder` if there is one. Gives its length on the median rank."""
    job = rank.job
    dist.barrier()
    with torch.profiler.profile(
        schedule=torch.profiler.schedule(wait=0, warmup=WARM_UP_STEPS, active=job.steps, repeat=1),
        record_shapes=job.option == "shapes",
        with_stack=job.option == "stack",
    ) as profiler:
        start = end = 0
        for number in range(-WARM_UP_STEPS, job.steps):
            rank.step = number
            start = time.time_ns() if number == 0 else start
            step()
            end = time.time_ns()
            profiler.step()
    spans = [0] * job.ranks
    dist.all_gather_object(spans, end - start)
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        profiler.export_chrome_trace(str(folder / f"rank{rank.number}.pt.trace.json.gz"))
    return statistics.median(spans)


def write_truth(folder: Path, rank: Rank, fault: Fault, span: float, healthy: list[float]) -> None:
    """Says what was planted in the recording in `folder`, and what it cost."""
    name = NAMES.get(fault.kind)
    on_gpu = rank.device.type == "cuda"
    if on_gpu and name in ("mixer", "mixer_backward", "recompute"):
        name = "spin_kernel"
    truth = {
        "fault": fault.kind,
        "late_ranks": fault.ranks,
        "name_contains": name,
        "saving_ns": round(span - statistics.median(healthy)) if fault.ranks else None,
        "span_ns": span,
        "healthy_span_ns": statistics.median(healthy),
        "healthy_spans_ns": healthy,
        "steps": rank.job.steps,
        "nccl": on_gpu,
        "torch": torch.__version__,
    }
    reference = folder.with_name(f"{folder.name}.reference")
    reference.mkdir(exist_ok=True)
    (reference / "truth.json").write_text(json.dumps(truth) + "\n")


def record(number: int, job: Job, backend: str, store: Path, out: Path) -> None:
    """One rank's part in all the recordings of a job."""
    device = torch.device("cpu")
    if backend == "nccl":
        device = torch.device("cuda", number % torch.cuda.device_count())
        torch.cuda.set_device(device)
        if job.ranks > torch.cuda.device_count():
            # NCCL lets ranks share a GPU only if it takes them to be on different hosts.
            os.environ.update(NCCL_HOSTID=str(number), NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    # A collection that nobody planted would be a fault that the truth does not know.
    gc.disable()
    dist.init_process_group(backend, init_method=store.as_uri(), rank=number, world_size=job.ranks)
    rank = Rank(job, number, device, Fault())
    step = make_step(rank)

    # The median of three healthy runs, around the others, is not moved by one disturbance.
    healthy = [run(rank, step, None)]
    spans = {}
    for fault in [Fault(), *job.faults]:
        rank.fault = fault
        spans[fault] = run(rank, step, out / job.name(backend, fault))
    rank.fault = Fault()
    healthy += [spans[Fault()], run(rank, step, None)]
    if number == 0:
        for fault, span in spans.items():
            write_truth(out / job.name(backend, fault), rank, fault, span, healthy)
            print(f"{job.name(backend, fault)}: {span / 1e6:.0f} ms", flush=True)
    # Freeing the model can deadlock: it joins gloo's threads, and holds the lock that they need.
    os._exit(0)


def main() -> None:
    """Records the jobs that were asked for, or all."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, metavar="DIR", help="the folder to record into")
    parser.add_argument("jobs", nargs="*", metavar="JOB", help="a layout and a size, such as ddp3")
    usual = "nccl" if torch.cuda.device_count() else "gloo"
    parser.add_argument("--backend", choices=["gloo", "nccl"], default=usual)
    args = parser.parse_args()
    names = [f"{job.layout}{job.ranks}" for job in JOBS]
    if unknown := set(args.jobs) - set(names):
        parser.error(f"no job {', '.join(sorted(unknown))}; use {', '.join(dict.fromkeys(names))}")

    for name, job in zip(names, JOBS):
        if name in (args.jobs or names):
            with tempfile.TemporaryDirectory() as scratch:
                torch.multiprocessing.start_processes(
                    record,
                    (job, args.backend, Path(scratch) / "store", args.out),
                    nprocs=job.ranks,
                    # Forking saves importing PyTorch in every rank, but CUDA does not survive it.
                    start_method="fork" if args.backend == "gloo" else "spawn",
                )


if __name__ == "__main__":
    main()
