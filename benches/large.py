#!/usr/bin/env python3
"""Measures `report` on large PyTorch jobs: beside its peers, on one long trace, and on many ranks.

The peers need `pip install HolisticTraceAnalysis pysimdjson`, and what `tools/perfetto-sql` needs.
"""

from __future__ import annotations

import argparse
import gzip
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from multiprocessing import Pool
from pathlib import Path

from large_job import LargeJob
from run import ROOT, TARGET, TOOL, Cost, measure, prepare, run_tool, simulate, size

HTA = """
import sys
from hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_dir=sys.argv[1])
analysis.get_temporal_breakdown(visualize=False)
"""
SIMDJSON = """
import sys, simdjson
parser = simdjson.Parser()
for path in sys.argv[1:]:
    parser.load(path)
"""
# The numbers that must grow each time that a trace is repeated, by their keys.
GROWING = re.compile(r'("ts": |"correlation": |"id": |ProfilerStep#)(\d+)')


def as_rank(source: Path, rank: int, ranks: int) -> str:
    """The gzipped trace at `source`, as that of another rank."""
    trace = gzip.decompress(source.read_bytes()).decode()
    return re.sub(
        r'"rank": \d+, "world_size": \d+', f'"rank": {rank}, "world_size": {ranks}', trace
    )


def apart(writer: Callable[[Path, Path], Path], source: Path, folder: Path) -> Path:
    """Calls `writer` in another process, since a child's peak memory starts at its parent's."""
    with Pool(1) as pool:
        return pool.apply(writer, (source, folder))


def copies(source: Path, folder: Path) -> Path:
    """Writes a trace as eight ranks."""
    folder.mkdir(exist_ok=True)
    for rank in range(8):
        (folder / f"rank{rank}.json").write_text(as_rank(source, rank, 8))
    return folder


def repeated(source: Path, folder: Path) -> Path:
    """Writes the events of a trace again and again, each time later, until they make 2 GB."""
    trace = as_rank(source, 0, 1)
    first = trace.index("{", trace.index('"traceEvents"'))
    last = trace.rindex("{", 0, trace.index('"process_name"'))
    parts = GROWING.split(trace[first:last])
    keys, numbers = parts[1::3], [int(number) for number in parts[2::3]]
    strides = {}
    for key in set(keys):
        own = [number for its_key, number in zip(keys, numbers) if its_key == key]
        strides[key] = (max(own) - min(own) + 1) * (2 if key == '"ts": ' else 1)
    strides['"id": '] = strides['"correlation": '] = max(
        strides['"id": '], strides['"correlation": ']
    )
    folder.mkdir(exist_ok=True)
    with (folder / "rank0.json").open("w") as out:
        out.write(trace[:first])
        for turn in range(2_000_000_000 // (last - first) + 1):
            parts[2::3] = [str(number + turn * strides[key]) for key, number in zip(keys, numbers)]
            out.write("".join(parts))
        out.write(trace[last:])
    return folder


def print_row(*cells: str, cost: Cost) -> None:
    """One row of a table, which ends in the times and the peak memory."""
    figures = (
        f"{cost.seconds:.2f} s",
        f"{cost.cpu_seconds:.2f} s",
        f"{cost.peak_bytes / 1e6:.0f} MB",
    )
    print("|", " | ".join(cells + figures), "|", flush=True)


def print_peers(folder: Path, is_real: bool, args: argparse.Namespace) -> None:
    """Ourselves and the peers on the traces in `folder`. The quick ones take turns."""
    name = f"8 {'real' if is_real else 'simulated'} ranks, {size(folder) / 1e6:.0f} MB"
    files, out = sorted(folder.iterdir()), args.work / "out"
    quick: dict[str, Sequence[str | Path]] = {"`report`": [TOOL, "report", folder]}
    if args.released:
        quick["the released `report`"] = [args.released, "report", folder]
    quick["simdjson"] = [sys.executable, "-c", SIMDJSON, *files]
    turns = [[measure([line], out) for line in quick.values()] for _ in range(args.repeats)]
    for who, costs in zip(quick, zip(*turns)):
        print_row(name, who, cost=sorted(costs, key=lambda it: it.seconds)[len(costs) // 2])
    count = "select count(*) from slice"
    loads: list[list[str | Path]] = [[ROOT / "tools/perfetto-sql", file, count] for file in files]
    print_row(name, "Perfetto's trace processor", cost=measure(loads, out))
    hta: list[str | Path] = [sys.executable, "-c", HTA, folder]
    # It cannot load the simulator's traces.
    if is_real:
        print_row(name, "Holistic Trace Analysis", cost=measure([hta], out))


def write(job: LargeJob, folder: Path) -> None:
    """Writes the traces of `job` into an empty `folder`."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    with Pool() as pool:
        pool.map(partial(job.write, folder=folder), range(job.ranks))


def print_report(name: str, job: LargeJob, folder: Path, args: argparse.Namespace) -> None:
    """The cost of a report on `job`, once it has been seen to find the slow host."""
    line: list[str | Path] = [TOOL, "report", folder, "--align", "auto", "--json"]
    found = json.loads(subprocess.run(line, check=True, capture_output=True).stdout)
    first = found["dispatches"][0]["findings"][0]
    if first["ranks"] != job.slow_ranks:
        sys.exit(f"{name}: the slow ranks are {job.slow_ranks}, but it found {first}")
    cost = run_tool("report --align auto", folder, args.work, 1)
    print_row(f"{name}, {size(folder) / 1e6:.0f} MB", "`report`", cost=cost)


def print_many_ranks(args: argparse.Namespace) -> None:
    """Traces of 1,024 ranks and their digests, and then digests of small ranks."""
    traces, digests = args.work / "traces", args.work / "digests"
    job = LargeJob(ranks=1024, kernels=33)
    write(job, traces)
    print_report("1,024 large traces", job, traces, args)
    digest: list[str | Path] = [TOOL, "digest", traces, "-o", digests]
    print_row("The same", "`digest`", cost=measure([digest], args.work / "out"))
    print_report("Their digests", job, digests, args)
    for job in LargeJob(ranks=1024, kernels=1), LargeJob(ranks=10_240, kernels=1):
        shutil.rmtree(digests)
        write(job, traces)
        subprocess.run(digest, check=True, stdout=subprocess.DEVNULL)
        print_report(f"Digests of {job.ranks:,} small traces", job, digests, args)
    for folder in traces, digests:
        shutil.rmtree(folder)


def main() -> None:
    """Runs the parts that were asked for, or all."""
    parts = ["peers", "long", "ranks"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", type=Path, help="a real trace of about 50 MB, gzipped")
    parser.add_argument("--released", type=Path, help="an earlier release's binary, as a peer")
    parser.add_argument("--repeats", type=int, default=9, help="runs to take the median of")
    parser.add_argument("--work", type=Path, default=TARGET / "bench", help="needs 30 GB")
    args, chosen = prepare(parser, parts)
    trace = args.trace
    print("| Input | Run | Time | CPU | Peak memory |\n| --- | --- | --: | --: | --: |")
    if "peers" in chosen:
        if trace:
            print_peers(apart(copies, trace, args.work / "copies"), True, args)
        print_peers(simulate("torch-benchmark", args.work), False, args)
    if "long" in chosen:
        simulated = simulate("torch-benchmark --set ranks=1 --set steps=2200", args.work)
        real = {"real": apart(repeated, trace, args.work / "repeated")} if trace else {}
        for name, folder in {**real, "simulated": simulated}.items():
            cost = run_tool("report", folder, args.work, 3)
            print_row(f"One {name} trace, {size(folder) / 1e6:.0f} MB", "`report`", cost=cost)
    if "ranks" in chosen:
        print_many_ranks(args)


if __name__ == "__main__":
    main()
