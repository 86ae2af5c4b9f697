"""The commands, as functions.

Any other keyword is an option of the command: backend="flow" is --backend flow, with_=[A, B] is
--with A --with B, and record=True is --record.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas

from ._arguments import Scenario, StrPath
from ._program import call
from ._run import Run
from ._tables import comparison_frame, experiment_frame

# With any of these, `compare` gives verdicts or a ranking in place of runs.
_VERDICT_OPTIONS = ("baseline", "suite", "seeds", "metric", "robust", "fail_if_worse", "junit", "markdown")


def _sweep_frame(document: dict[str, Any]) -> pandas.DataFrame:
    return experiment_frame(document, Path(document["folder"]))


def _comparison_frame(document: dict[str, Any]) -> pandas.DataFrame:
    return comparison_frame(document, Path(document["report"]).parent)


def _unchanged(document: Any) -> Any:
    return document


def run(
    scenario: Scenario | None = None,
    *,
    firmware: StrPath | None = None,
    set: Mapping[str, Any] | None = None,
    out: StrPath | None = None,
    check: bool = True,
    **options: Any,
) -> Run:
    """Runs a scenario: a ready one's name, a file, a result to repeat, or a dict.

    A run that fails a check, faults or stalls raises an Error whose `result` is the Run. With check=False
    the Run is returned, and the failure is a warning. Other keywords are options of `pcclab run`.
    """
    options.update(firmware=firmware, set=set, out=out)
    return call("run", [scenario], options, lambda summary: Run(summary["host"]["result"]), check)


def sweep(
    scenario: Scenario | None = None,
    *,
    vary: Mapping[str, Iterable[Any]] | None = None,
    firmware: StrPath | Iterable[StrPath] | None = None,
    seeds: int | None = None,
    set: Mapping[str, Any] | None = None,
    out: StrPath | None = None,
    check: bool = False,
    **options: Any,
) -> pandas.DataFrame:
    """Runs every combination of some settings, firmware and seeds, and returns a row for each run.

    `vary` gives each key a list of values, or one string as --vary takes it, such as "10us..1ms:5:log".
    Runs that fail draw a warning and keep their rows, or with check=True raise an Error that holds the frame.
    """
    options.update(vary=vary, firmware=firmware, seeds=seeds, set=set, out=out)
    return call("sweep", [scenario], options, _sweep_frame, check)


def compare(
    *inputs: Scenario,
    firmware: Iterable[StrPath] | None = None,
    set: Mapping[str, Any] | None = None,
    out: StrPath | None = None,
    check: bool = False,
    **options: Any,
) -> pandas.DataFrame:
    """Sets one scenario under several firmware, or several results, side by side.

    The frame is like a sweep's, with the runs' labels as its index.
    """
    for name in _VERDICT_OPTIONS:
        if options.get(name):
            raise TypeError(f"{name} asks for verdicts or a ranking; use pcclab.command('compare', ...)")
    options.update(firmware=firmware, set=set, out=out)
    return call("compare", inputs, options, _comparison_frame, check)


def command(name: str, /, *inputs: Scenario, check: bool = True, **options: Any) -> Any:
    """Runs any command, such as "tune" or "topology show", and returns what its --json prints."""
    return call(name, inputs, options, _unchanged, check)
