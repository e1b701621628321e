"""These tests run the installed package, and real pytest processes that use it."""

import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

import swimlane_merge

HERE = Path(__file__).resolve().parent


@pytest.fixture(autouse=True)
def _environment(monkeypatch):
    monkeypatch.setenv("EXAMPLE_RUN", str(HERE.parents[1] / "fixtures/dfx_outputs"))
    for name in ("GITHUB_STEP_SUMMARY", "SWIMLANE_PYTEST_SETTINGS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def project(pytester, monkeypatch):
    return Project(pytester, monkeypatch)


class Project:
    """A user's test suite, in the current folder."""

    def __init__(self, pytester, monkeypatch):
        self.path = pytester.path
        self.write = pytester.makepyfile
        self._pytester = pytester
        self._monkeypatch = monkeypatch
        shutil.copy(HERE / "job.py", self.path)
        monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(self.path / "summary.md"))
        # The real binary, behind a script that logs each command.
        binary, log = (
            shlex.quote(str(p)) for p in (swimlane_merge.find_binary(), self.path / "log")
        )
        self.replace_binary(f'echo "$1" >>{log}; exec {binary} "$@"')

    def replace_binary(self, script):
        binary = self.path / "binary"
        binary.write_text(f"#!/bin/sh\n{script}\n")
        binary.chmod(0o755)
        self._monkeypatch.setenv("SWIMLANE_MERGE_BIN", str(binary))

    def run(self, *args):
        return self._pytester.runpytest_subprocess("--junitxml=junit.xml", *args, timeout=300)

    def merges(self):
        log = self.path / "log"
        return log.read_text().split().count("merge") if log.exists() else 0

    def traces(self):
        return sorted(str(path.relative_to(self.path)) for path in self.path.rglob("*.pftrace"))

    def step_summary(self):
        return (self.path / "summary.md").read_text(encoding="utf-8")

    def properties(self, name):
        """The values of a JUnit property, for each test case that has it, or for the suite."""
        found = {}
        for element in ElementTree.parse(self.path / "junit.xml").iter():
            for entry in element.findall(f"properties/property[@name='{name}']"):
                # Some versions of xdist add "@group" to a test's name.
                case = element.get("name").partition("@")[0]
                owner = case if element.tag == "testcase" else "suite"
                found.setdefault(owner, []).append(entry.get("value").replace(f"{self.path}/", ""))
        return found
