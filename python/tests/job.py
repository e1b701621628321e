"""Stands in for a runtime: writes the example's captures. Each test project gets a copy."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

RECORDS = "chip_swimlane_records.json"


def capture(run, *dispatches, ranks=range(4)):
    """Adds dispatches to the folder `run`. Rank 2 is late in d3, which is the default."""
    example, run = Path(os.environ["EXAMPLE_RUN"]), Path(run)
    run.mkdir(parents=True, exist_ok=True)
    for log in example.glob("host.*.log"):
        shutil.copy(log, run)
    for rank in ranks:
        for dispatch in dispatches or ["d3"]:
            shutil.copytree(
                example / f"rank{rank}/{dispatch}",
                run / f"rank{rank}/{dispatch}",
                dirs_exist_ok=True,
            )
    return run


def crashed(run):
    """A run whose rank 1 died before it wrote its records."""
    (capture(run) / "rank1/d3" / RECORDS).unlink()
    return run


def capture_elsewhere(run):
    """Like `capture`, but another process makes the folders."""
    subprocess.run([sys.executable, __file__, run], check=True)


def rename_kernel(run, old, new):
    for path in Path(run).glob("rank*/d*/name_map.json"):
        path.write_text(path.read_text().replace(json.dumps(old), json.dumps(new)))


def child_pytest(*args):
    """Starts pytest as simpler does: none of the parent's arguments are passed on."""
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *args]
    return subprocess.run(command).returncode


def signal(name):
    Path(name).touch()


def wait_for(name):
    for _ in range(1200):
        if Path(name).exists():
            return
        time.sleep(0.05)
    raise TimeoutError(name)


if __name__ == "__main__":
    capture(sys.argv[1])
