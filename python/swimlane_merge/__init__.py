"""Puts the per-rank traces of a multi-card job on one clock and says which rank was late.

>>> report = swimlane_merge.merge("dfx_outputs", dispatch="d3")
>>> report.dispatches[0].late_rank
2
"""

from ._command import SwimlaneError, find_binary, merge, report
from ._digest import digest, trace_handler
from ._report import (
    Dispatch,
    Finding,
    Kernel,
    Link,
    Note,
    Rank,
    Refusal,
    Report,
    Uncertainty,
    Verdict,
)

__all__ = [
    "Dispatch",
    "Finding",
    "Kernel",
    "Link",
    "Note",
    "Rank",
    "Refusal",
    "Report",
    "SwimlaneError",
    "Uncertainty",
    "Verdict",
    "digest",
    "find_binary",
    "merge",
    "report",
    "trace_handler",
]
