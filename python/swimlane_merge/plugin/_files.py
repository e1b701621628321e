"""As much of the producers' layouts as it takes to notice a capture. The binary knows the rest.

The binary cannot be asked instead. These questions are put under a lock, whenever any test starts
or ends, about files that may be half written or already deleted.
"""

from __future__ import annotations

import gzip
import os
import re
import zlib
from collections.abc import Iterable
from pathlib import Path

_ENDINGS = (".json", ".json.gz", ".xplane.pb")
# The sidecar is written first, so it is all that a crashed rank leaves.
_CAPTURE = re.compile(
    r"""(?x)
    ( (chip|l2)_(swimlane|perf)_records.* | perf_swimlane_.* | records_e\d+ | dispatch_identity
    | trace_view | .*\.pt\.trace )\.json(\.gz)?
    | .*\.xplane\.pb"""
)
_PYTORCH_KEYS = (b'"deviceProperties"', b'"distributedInfo"')
_BELOW_RUN = re.compile(
    r"""(?x)
    ( (?P<rank> ((/network[1-3]\d+)* /node\d+)? /rank(\d+|_local) (/d\d+)? )* (/swimlane-\d+)?
    | (/(rank|proc|process|worker|w|task|host|node)[-_]?\d+)? /plugins/profile/[^/]+
    | /[^/]*_ascend_pt/ASCEND_PROFILER_OUTPUT )
    /[^/]+ $"""
)


def scan(folders: Iterable[str]) -> dict[str, str]:
    """Every file that could be a capture, with a value that changes whenever it is written."""
    found = {}
    for top in folders:
        for folder, children, names in os.walk(top):
            children[:] = [child for child in children if not child.startswith(".")]
            for name in names:
                if name.endswith(_ENDINGS) and not name.startswith("."):
                    path = os.path.join(folder, name)
                    try:
                        status = os.stat(path)
                    except OSError:
                        continue
                    # A copy can keep an old modification time, but never an old change time.
                    found[path] = f"{status.st_ctime_ns} {status.st_size}"
    return found


def is_capture(path: str) -> bool:
    """Whether a file from `scan` is a capture. A PyTorch trace can have any name."""
    if _CAPTURE.fullmatch(os.path.basename(path)):
        return True
    if not os.path.isfile(path):
        return False
    try:
        with gzip.open(path) if path.endswith(".gz") else open(path, "rb") as file:
            head = file.read(4096)
    except (OSError, EOFError, zlib.error):
        return False
    return any(key in head for key in _PYTORCH_KEYS)


def run_folder(capture: str) -> Path:
    """The folder that holds all ranks of a capture's run."""
    return Path(_BELOW_RUN.sub("", capture) or "/")


def is_in_rank_folder(capture: str) -> bool:
    below = _BELOW_RUN.search(capture)
    return bool(below and below["rank"])


def own_folders(capture: str) -> list[Path]:
    """The folders that exist for the sake of a capture's run, innermost first."""
    run = run_folder(capture)
    outermost = run.parent if run.name == "dfx_outputs" else run
    return [folder for folder in Path(capture).parents if folder.is_relative_to(outermost)]
