"""What the command tells the plugin of each producer's layout."""

import pytest

from swimlane_merge.plugin._files import locate


@pytest.mark.parametrize(
    ("capture", "has_ranks"),
    [
        ("chip_swimlane_records.json", False),
        ("perf_swimlane_20260201.json", False),
        ("swimlane-0/records_e3.json", False),
        ("rank1/l2_swimlane_records.json", True),
        ("rank12/d40/dispatch_identity.json", True),
        ("rank0/d0/swimlane-1/records_e2.json.gz", True),
        ("rank0/d0/rank0/d1/chip_swimlane_records.json", True),
        ("node1/rank0/d0/chip_swimlane_records.json", True),
        ("network10/node1/rank0/d0/chip_swimlane_records.json", True),
        ("rank_local/d0/chip_swimlane_records.json", True),
        ("worker0.123.pt.trace.json.gz", False),
        ("rank3/worker.123.pt.trace.json.zst", False),
        ("rank1/17.5-TP-1-DECODE.trace.json.gz", False),
        ("host_1_ascend_pt/ASCEND_PROFILER_OUTPUT/trace_view.json", False),
        ("plugins/profile/2026_01_01/host.xplane.pb", False),
        ("proc1/plugins/profile/2026_01_01/host.xplane.pb", False),
    ],
)
def test_a_capture_is_traced_to_its_run(capture, has_ranks):
    path = f"/rank7/outputs/d1/{capture}"
    assert locate([path], 60) == {path: {"run": "/rank7/outputs/d1", "needs_folder": has_ranks}}


@pytest.mark.parametrize("name", ["merged_swimlane.json", "deps.json", "broken.json.gz"])
def test_other_json_is_no_capture(tmp_path, name):
    (tmp_path / name).write_text('{"traceEvents": []}')
    assert not locate([str(tmp_path / name)], 60)
