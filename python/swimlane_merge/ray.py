"""Digesting on a Ray cluster. It needs `pip install 'swimlane-merge[ray]'`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from . import _digest
from ._command import StrPath, SwimlaneError


def digest(
    *paths: StrPath,
    output: StrPath,
    shards: int | None = None,
    on_each_node: bool = False,
    args: Sequence[str] = (),
) -> list[Path]:
    """As `swimlane_merge.digest`, on the cluster that `ray.init` has connected to.

    Every node must have this package, and reach `output` by the same path. If they all reach
    `paths` too, the work is split into `shards`, by default one for each CPU. Ray runs the shard of
    a node that dies again on another, which makes only what is missing. With `on_each_node`, each
    node digests what is at `paths` on its own disk instead.
    """
    if not ray.is_initialized():
        raise SwimlaneError("connect to the cluster first, with ray.init(address=...)")
    # A task does not run in the caller's folder.
    inputs, folder = [os.path.abspath(path) for path in paths], os.path.abspath(output)
    remote = ray.remote(_digest_shard)
    nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    if on_each_node:
        tasks = {
            f"node {node['NodeManagerHostname']} ({node['NodeID']:.8})": remote.options(
                scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            ).remote(inputs, folder, (0, 1), args)
            for node in nodes
        }
    else:
        count = shards or max(int(sum(node["Resources"]["CPU"] for node in nodes)), 1)
        spread = remote.options(scheduling_strategy="SPREAD")
        tasks = {
            f"shard {index}/{count}": spread.remote(inputs, folder, (index, count), args)
            for index in range(count)
        }
    digests: set[Path] = set()
    errors = []
    for name, task in tasks.items():
        try:
            digests.update(ray.get(task))
        except ray.exceptions.RayError as error:
            errors.append(f"{name}: {getattr(error, 'cause', None) or error}")
    if errors:
        raise SwimlaneError("\n".join(errors))
    return sorted(digests)


def _digest_shard(
    paths: list[str], output: str, shard: tuple[int, int], args: Sequence[str]
) -> list[Path]:
    return _digest.digest(*paths, output=output, shard=shard, args=args)
