"""Digests from Python, and from the profiler's handler."""

import gzip
from pathlib import Path

import pytest

import swimlane_merge

TRACES = Path(__file__).resolve().parents[2] / "fixtures/gloo_slow_loader"


class Profile:
    """Stands in for `torch.profiler.profile`, with a trace that was recorded earlier."""

    def __init__(self, content):
        self.content = content

    def export_chrome_trace(self, path):
        Path(path).write_bytes(self.content)


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    folder = tmp_path / "temporary"
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    return folder


def findings(path):
    return swimlane_merge.report(path).dispatches[0].findings


def test_shards_make_the_digests_between_them(tmp_path):
    made = [swimlane_merge.digest(TRACES, output=tmp_path, shard=(i, 2)) for i in range(2)]
    assert made[0] + made[1] == sorted(tmp_path.iterdir())
    assert findings(tmp_path) == findings(TRACES)
    assert findings(tmp_path)[0].ranks == (1,)


@pytest.mark.parametrize("keeps", [False, True])
def test_each_rank_digests_its_own_trace(tmp_path, temporary, keeps):
    handler = swimlane_merge.trace_handler(tmp_path / "digests", temporary if keeps else None)
    for trace in TRACES.iterdir():
        handler(Profile(gzip.decompress(trace.read_bytes())))
    assert findings(tmp_path / "digests") == findings(TRACES)
    assert len(list(temporary.iterdir())) == (2 if keeps else 0)


def test_a_trace_that_cannot_be_digested_is_kept_and_the_job_goes_on(tmp_path, temporary):
    with pytest.warns(UserWarning, match="was kept.*cut short"):
        swimlane_merge.trace_handler(tmp_path / "digests")(Profile(b'{"traceEvents": ['))
    assert len(list(temporary.iterdir())) == 1
