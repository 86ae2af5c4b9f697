"""Runs pcclab, and reads its results as pandas frames.

    run = pcclab.run("demo", firmware="barre", set={"nic.cores": 2})
    run.summary["jobs"][0]["time_s"], run.flows, run.series
    pcclab.sweep("demo", vary={"switch.ecn.kmin": ["50KB", "200KB"]})

The manual's page is docs/python.md.
"""

from ._commands import command, compare, run, sweep
from ._errors import CheckFailed, Error, FirmwareFault, InputError, Interrupted, PcclabWarning, Stalled
from ._program import program
from ._report import Report
from ._run import Explanation, Run
from ._run import open_run as open
from ._tables import open_table

__version__ = "0.1.0"

__all__ = [
    "CheckFailed",
    "Error",
    "Explanation",
    "FirmwareFault",
    "InputError",
    "Interrupted",
    "PcclabWarning",
    "Report",
    "Run",
    "Stalled",
    "command",
    "compare",
    "open",
    "open_table",
    "program",
    "run",
    "sweep",
]
