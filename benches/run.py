#!/usr/bin/env python3
"""Builds the tool, simulates its workloads, and prints time, peak memory and output size.

A peer is a command line, with placeholders for its files. For example:

  --simpler-peer 'python -m simpler_setup.tools.swimlane_converter {input} -o {output}'
  --kineto-peer 'python fuse.py {output} {inputs}'
"""

from __future__ import annotations

import argparse
import gzip
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
TOOL, SIMULATOR = TARGET / "release/swimlane-merge", TARGET / "release/examples/simulate"


@dataclass(frozen=True)
class Workload:
    """A simulated job, and the ways in which the tool is run on it."""

    job: str
    commands: Sequence[str] = ("merge",)
    peer: str | None = None


WORKLOADS = {
    "decode": Workload("decode", ("merge", "merge --flows all"), "simpler"),
    "prefill": Workload("prefill", ("merge", "merge --flows all"), "simpler"),
    "kineto": Workload("torch-benchmark", peer="kineto"),
    "wide": Workload("wide"),
    "huge": Workload("huge", ("report",)),
}

# Each is a job, a tenth of it, and a command. Ten times the work should take about ten times.
SCALING = {
    "rows": ("prefill", "prefill --set steps=819", "merge"),
    "ranks": ("wide --set ranks=1000", "wide --set ranks=100", "merge"),
    "dispatches": ("small --set dispatches=1000", "small --set dispatches=100", "merge"),
    "log lines": (
        "small --set dispatches=5000",
        "small --set dispatches=500",
        "merge --dispatch d3",
    ),
}


MANY_RANKS = "torch --set ranks={} --set steps=2 --set layers=1"


@dataclass(frozen=True)
class Cost:
    """What some commands took."""

    seconds: float
    cpu_seconds: float
    peak_bytes: int
    output_bytes: int


def build() -> None:
    """Builds the tool and the simulator."""
    for what in ([], ["-p", "swimlane-sim", "--example", "simulate"]):
        subprocess.run(["cargo", "build", "--release", *what], cwd=ROOT, check=True)


def prepare(
    parser: argparse.ArgumentParser, parts: Sequence[str]
) -> tuple[argparse.Namespace, Sequence[str]]:
    """Builds, makes the folder to work in, and gives the arguments and the chosen `parts`."""
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of: {' '.join(parts)}")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"unknown parts: {' '.join(sorted(unknown))}")
    build()
    args.work.mkdir(parents=True, exist_ok=True)
    return args, args.parts or parts


def size(folder: Path) -> int:
    """The bytes of all files below a folder, before compression."""
    total = 0
    for file in filter(Path.is_file, folder.rglob("*")):
        with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as content:
            total += content.seek(0, os.SEEK_END)
    return total


def measure(commands: Sequence[Sequence[str | Path]], out: Path) -> Cost:
    """Runs the commands in turn. They write into `out`, which is removed afterwards."""
    out.mkdir(exist_ok=True)
    cpu, peak, start = 0.0, 0, time.perf_counter()
    for command in commands:
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            sys.exit(f"exit {child.returncode} from: {shlex.join(map(str, command))}")
        cpu += usage.ru_utime + usage.ru_stime
        peak = max(peak, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
    cost = Cost(time.perf_counter() - start, cpu, peak, size(out))
    shutil.rmtree(out)
    return cost


def simulate(job: str, work: Path) -> Path:
    """The folder of a job, written unless an earlier run left it."""
    preset, *settings = job.split()
    folder = work / "-".join(word for word in job.split() if word != "--set")
    if not folder.exists():
        unfinished = work / "unfinished"
        shutil.rmtree(unfinished, ignore_errors=True)
        subprocess.run([SIMULATOR, preset, unfinished, *settings], check=True)
        unfinished.rename(folder)
        # Otherwise the first runs would share the disk with this.
        os.sync()
    return folder


def run_tool(command: str, folder: Path, work: Path, repeats: int) -> Cost:
    """The run with the median time."""
    out = work / "out"
    line: list[str | Path] = [TOOL, *command.split(), folder]
    if command.startswith("merge"):
        line += ["-o", out]
    costs = sorted((measure([line], out) for _ in range(repeats)), key=lambda cost: cost.seconds)
    return costs[len(costs) // 2]


def run_peer(template: str, folder: Path, work: Path) -> Cost:
    """Runs a peer once on all of `{inputs}`, or once for each `{input}`."""
    out = work / "out"
    files = sorted(folder.rglob("chip_swimlane_records.json")) or sorted(folder.glob("*.json*"))
    batches = [files] if "{inputs}" in template else [[file] for file in files]
    commands = []
    for number, batch in enumerate(batches):
        inputs, output = shlex.join(map(str, batch)), shlex.quote(str(out / f"{number}.json"))
        commands.append(shlex.split(template.format(input=inputs, inputs=inputs, output=output)))
    return measure(commands, out)


def print_row(name: str, command: str, folder: Path, cost: Cost, peer: Cost | None) -> None:
    """One row of the table."""
    output = f"{cost.output_bytes / 1e6:.0f} MB" if cost.output_bytes else "-"
    ratios = "-"
    if peer:
        # The lesser of the peer's two times, so that a busy machine cannot flatter us.
        speed = min(peer.seconds, peer.cpu_seconds) / cost.seconds
        ratios = f"{speed:.0f}x as fast, 1/{peer.output_bytes / cost.output_bytes:.1f} the size"
    print(
        f"| {name} | {command} | {size(folder) / 1e6:.0f} MB | {cost.seconds:.2f} s "
        f"| {cost.cpu_seconds:.2f} s | {cost.peak_bytes / 1e6:.0f} MB | {output} | {ratios} |",
        flush=True,
    )


def print_workloads(names: Sequence[str], args: argparse.Namespace) -> None:
    """The table of workloads, each after its peer."""
    print("| Workload | Command | Input | Time | CPU | Peak memory | Output | Against the peer |")
    print("| --- | --- | --: | --: | --: | --: | --: | --- |")
    for name in names:
        workload = WORKLOADS[name]
        given = args.kineto_traces if name == "kineto" else None
        folder = given or simulate(workload.job, args.work)
        # Before the peer, since the disk is long busy with deleting its gigabytes.
        costs = [run_tool(line, folder, args.work, args.repeats) for line in workload.commands]
        template = workload.peer and getattr(args, f"{workload.peer}_peer")
        peer = run_peer(template, folder, args.work) if template else None
        if peer:
            print_row(name, "the peer", folder, peer, None)
        for command, cost in zip(workload.commands, costs):
            print_row(name, f"`{command}`", folder, cost, peer)


def print_scaling(args: argparse.Namespace) -> None:
    """The table of what ten times the work costs."""
    print("\n| Ten times the | Command | Time | Ratio | Peak memory |")
    print("| --- | --- | --: | --: | --: |")
    for name, (whole, tenth, command) in SCALING.items():
        small, large = (
            run_tool(command, simulate(job, args.work), args.work, args.repeats)
            for job in (tenth, whole)
        )
        print(
            f"| {name} | `{command}` | {small.seconds:.2f} s to {large.seconds:.2f} s "
            f"| {large.seconds / small.seconds:.1f} "
            f"| {small.peak_bytes / 1e6:.0f} MB to {large.peak_bytes / 1e6:.0f} MB |",
            flush=True,
        )


def print_many_ranks(args: argparse.Namespace) -> None:
    """The table of what 16,000 PyTorch ranks of 117 events cost against 1,000."""
    print("\n| Sixteen times the ranks | CPU | Ratio | Peak memory | Ratio |")
    print("| --- | --: | --: | --: | --: |")
    jobs = [simulate(MANY_RANKS.format(ranks), args.work) for ranks in (1_000, 16_000)]
    for command in ("report", "merge"):
        small, large = (run_tool(command, job, args.work, args.repeats) for job in jobs)
        print(
            f"| `{command}` | {small.cpu_seconds:.2f} s to {large.cpu_seconds:.2f} s "
            f"| {large.cpu_seconds / small.cpu_seconds:.1f} "
            f"| {small.peak_bytes / 1e6:.0f} MB to {large.peak_bytes / 1e6:.0f} MB "
            f"| {large.peak_bytes / small.peak_bytes:.1f} |",
            flush=True,
        )


def main() -> None:
    """Runs the parts that were asked for, or all."""
    parts = [*WORKLOADS, "scaling", "many-ranks"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--simpler-peer", metavar="COMMAND", help="run for each rank's records")
    parser.add_argument("--kineto-peer", metavar="COMMAND", help="run on all ranks' traces")
    parser.add_argument("--kineto-traces", type=Path, metavar="DIR", help="real traces to use")
    parser.add_argument("--repeats", type=int, default=5, help="runs to take the median of")
    parser.add_argument("--work", type=Path, default=TARGET / "bench", help="needs 7 GB")
    args, chosen = prepare(parser, parts)
    if workloads := [part for part in chosen if part in WORKLOADS]:
        print_workloads(workloads, args)
    if "scaling" in chosen:
        print_scaling(args)
    if "many-ranks" in chosen:
        print_many_ranks(args)


if __name__ == "__main__":
    main()
