"""The frames of sweeps, comparisons, tunings and searches, which have a row for each run or design."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas

from ._arguments import FIRMWARE_KEYS, StrPath
from ._errors import InputError
from ._files import read_json, unreadable
from ._toml import from_option

# An entry's place in these lists is a rank, so its figures do not line up from one run to the next.
_NOT_FIGURES = {"format", "message", "completed", "findings", "causes", "expect"}


def _figures(node: Any, path: str = "") -> Iterator[tuple[str, float]]:
    """Yields each number of a summary with its metric's name, such as jobs.0.time_s."""
    if isinstance(node, (dict, list)):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            if key not in _NOT_FIGURES or path.endswith("counters"):
                yield from _figures(child, f"{path}.{key}" if path else str(key))
    elif not isinstance(node, str):
        yield path, math.nan if node is None else node


def _frame(runs: Sequence[dict[str, Any]], folder: Path, first: Sequence[str] = ()) -> pandas.DataFrame:
    """The columns are the settings, the outcome, the metrics in `first`, the others, and the result."""
    settings = pandas.DataFrame([run["set"] for run in runs], index=range(len(runs)))
    # A run that did not complete gives no figures, since they would pass for good ones.
    summaries = [run["summary"] if run["summary"] and run["summary"]["completed"] else {} for run in runs]
    figures = pandas.DataFrame([dict(_figures(summary)) for summary in summaries], index=settings.index)
    metrics = [metric for metric in dict.fromkeys([*first, *figures]) if metric not in settings]
    ends = pandas.DataFrame(runs, columns=["outcome", "result", "error"])
    ends["result"] = [str(folder / run["result"]) if run["result"] else None for run in runs]
    parts = [settings, ends[["outcome"]], figures.reindex(columns=metrics), ends[["result", "error"]]]
    frame = pandas.concat(parts, axis="columns")
    frame.attrs["folder"] = str(folder)
    return frame


def experiment_frame(document: dict[str, Any], folder: Path) -> pandas.DataFrame:
    def value_of(key: str, given: Any) -> Any:
        return from_option(given) if isinstance(given, str) and key not in FIRMWARE_KEYS else given

    runs = [
        {**run, "set": {key: value_of(key, given) for key, given in run["set"].items()}}
        for run in document["runs"]
    ]
    return _frame(runs, folder, document.get("metrics", ()))


def _outcome(summary: dict[str, Any]) -> str:
    """Names a run's end as a sweep does."""
    if not summary["completed"]:
        return str(summary["ending"])
    return "done" if all(line["passed"] for line in summary.get("expect", [])) else "expectation-failed"


def comparison_frame(document: dict[str, Any], folder: Path) -> pandas.DataFrame:
    # A comparison of firmware holds its runs, and may have been moved with them. One of results holds none.
    runs = [
        {
            "set": {"label": run["label"]},
            "summary": run["summary"],
            "outcome": _outcome(run["summary"]),
            "result": run["label"] if (folder / run["label"]).is_dir() else run["summary"]["host"]["result"],
            "error": run["summary"]["message"],
        }
        for run in document["runs"]
    ]
    return _frame(runs, folder).set_index("label")


def _search_frame(document: dict[str, Any], folder: Path) -> pandas.DataFrame:
    frame = pandas.json_normalize(document["designs"])
    frame.attrs["folder"] = str(folder)
    return frame


_READERS = {
    "sweep.json": experiment_frame,
    "tune.json": experiment_frame,
    "compare.json": comparison_frame,
    "search.json": _search_frame,
}


def open_table(folder: StrPath) -> pandas.DataFrame:
    """Returns the runs of a stored sweep, comparison or tuning, or the designs of a topology search."""
    place = Path(folder).absolute()
    for name, reader in _READERS.items():
        if (place / name).exists():
            try:
                return reader(read_json(place / name), place)
            except (KeyError, TypeError) as error:
                raise unreadable(place / name, repr(error)) from None
    raise InputError(f"{place}: this holds none of {', '.join(_READERS)}; pcclab.open reads a single run")
