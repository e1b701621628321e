"""Our event files, read back by TensorBoard's own reader."""

import json
import os
import subprocess

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import swimlane_merge


def test_tensorboard_reads_every_sample(tmp_path):
    binary, run = swimlane_merge.find_binary(), os.environ["EXAMPLE_RUN"]
    subprocess.run([binary, "check", run, "--tensorboard", tmp_path / "events"], check=True)
    report = json.loads(subprocess.check_output([binary, "report", run, "--json"]))

    events = EventAccumulator(str(tmp_path / "events"))
    events.Reload()

    makespans = events.Scalars("makespan_us")
    assert [event.step for event in makespans] == [0, 1, 2, 3]
    expected = [dispatch["makespan_ns"] / 1000 for dispatch in report["dispatches"]]
    assert [event.value for event in makespans] == pytest.approx(expected)
    slow = [event.value for event in events.Scalars("kernel/gate_up_proj/slowest_rank_us")]
    assert slow[3] == pytest.approx(3 * slow[0], rel=0.1)
