"""Digesting on a real Ray cluster of two nodes. `.ci/test-ray` runs these with no network."""

import shlex
import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import ray
from ray.cluster_utils import Cluster
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

import swimlane_merge
import swimlane_merge.ray

TRACES = Path(__file__).resolve().parents[2] / "fixtures/gloo_slow_loader"
NODE = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 80 << 20}

pytestmark = pytest.mark.timeout(300)


@pytest.fixture
def cluster():
    interfaces = {name for _, name in socket.if_nameindex()}
    is_up = [
        name for name in interfaces if name != "lo" and name in Path("/proc/net/route").read_text()
    ]
    assert not is_up, "run these tests with .ci/test-ray"
    cluster = Cluster(initialize_head=True, head_node_args={**NODE, "include_dashboard": False})
    yield cluster
    ray.shutdown()
    cluster.shutdown()


def connect(cluster):
    ray.init(address=cluster.address, _node_ip_address="127.0.0.1")
    cluster.wait_for_nodes()


def findings(path):
    return swimlane_merge.report(path).dispatches[0].findings


def test_the_shard_of_a_node_that_is_killed_is_done_by_the_other(cluster, tmp_path, monkeypatch):
    # On the second node the command never ends, so that node is sure to die in mid-run.
    begun, stuck = tmp_path / "begun", tmp_path / "stuck"
    stuck.write_text(f"#!/bin/sh\ntouch {shlex.quote(str(begun))}\nexec sleep 100\n")
    stuck.chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setenv("SWIMLANE_MERGE_BIN", str(stuck))
        doomed = cluster.add_node(**NODE)
    connect(cluster)

    # Ray may give the first node every shard, unless that node's only CPU is taken meanwhile.
    @ray.remote(num_cpus=1)
    class Occupant:
        def arrive(self):
            pass

    on_first = NodeAffinitySchedulingStrategy(cluster.head_node.node_id, soft=False)
    occupant = Occupant.options(scheduling_strategy=on_first).remote()
    ray.get(occupant.arrive.remote())

    digests = tmp_path / "digests"
    with ThreadPoolExecutor() as pool:
        done = pool.submit(swimlane_merge.ray.digest, TRACES, output=digests)
        while not begun.exists():
            assert not done.done(), done.result()
            time.sleep(0.1)
        assert len(list(digests.glob("*"))) < 2
        ray.kill(occupant)
        cluster.remove_node(doomed, allow_graceful=False)
        assert done.result() == sorted(digests.iterdir())
    assert findings(digests) == findings(TRACES)
    assert findings(digests)[0].ranks == (1,)


def test_each_node_digests_what_it_has_and_a_bad_trace_is_named(cluster, tmp_path):
    cluster.add_node(**NODE)
    connect(cluster)
    digests = swimlane_merge.ray.digest(TRACES, output=tmp_path / "digests", on_each_node=True)
    assert len(digests) == 2
    assert findings(tmp_path / "digests") == findings(TRACES)

    cut = sorted(shutil.copytree(TRACES, tmp_path / "cut").iterdir())[1]
    cut.write_bytes(cut.read_bytes()[:-100])
    with pytest.raises(swimlane_merge.SwimlaneError, match=rf"shard 1/2: .*{cut.name}.*cut short"):
        swimlane_merge.ray.digest(cut.parent, output=tmp_path / "others")
