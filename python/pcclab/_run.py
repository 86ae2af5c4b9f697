"""The result of one run."""

import copy
import functools
from pathlib import Path
from typing import Any

import pandas

from ._arguments import StrPath
from ._errors import InputError
from ._files import read_csv, read_json, unreadable
from ._program import call
from ._report import Report


def _causes(jobs: list[dict[str, Any]]) -> pandas.DataFrame:
    rows = [{"job": job["name"], **cause} for job in jobs for cause in job.get("causes") or []]
    frame = pandas.DataFrame(rows, columns=["job", "kind", "time_s", "where", "text"])
    return frame.astype({"time_s": float})


class Explanation(dict[str, Any]):
    """What `pcclab explain --json` prints: "jobs", and for a flow or a time also "flow" and "pauses"."""

    @property
    def causes(self) -> pandas.DataFrame:
        """A row for each cause of each job, with a job's greatest first."""
        return _causes(self["jobs"])


class Run:
    """A result folder, whose frames are read when they are first used. It serves wherever a path does."""

    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder).absolute()
        if not (self.folder / "summary.json").exists():
            raise InputError(
                f"{folder}: this is not the result of a run; name a folder that holds summary.json. "
                "pcclab.open_table reads a sweep, comparison, tuning or search"
            )
        self.summary: dict[str, Any] = read_json(self.folder / "summary.json")
        # The user may edit `summary`.
        self._opened = copy.deepcopy(self.summary)

    @functools.cached_property
    def flows(self) -> pandas.DataFrame:
        """A row for each flow, as in flows.csv."""
        return self._table("flows.csv")

    @functools.cached_property
    def requests(self) -> pandas.DataFrame:
        """A row for each request of the first inference job, as in requests.csv."""
        if not self._file("requests.csv").exists():
            raise InputError(f"{self.folder}: there is no requests.csv; only inference jobs have one")
        return self._table("requests.csv")

    @functools.cached_property
    def collectives(self) -> pandas.DataFrame:
        """A row for each class of collective in a training job or a trace, as in collectives.csv."""
        if not self._file("collectives.csv").exists():
            raise InputError(f"{self.folder}: there is no collectives.csv; only training and traces have one")
        return self._table("collectives.csv")

    @functools.cached_property
    def pauses(self) -> pandas.DataFrame:
        """A row for each pause, as in pauses.csv. It has no rows if nothing was paused."""
        if self._file("pauses.csv").exists():
            return self._table("pauses.csv")
        counts = self._opened.get("pfc") or {}
        if counts.get("pauses") or counts.get("pauses_from_start"):
            raise InputError(
                f"{self.folder}: this run had pauses, but kept no log of them; "
                "for a simulation, pcclab.run(FOLDER) makes one that does"
            )
        types = {"port": object, "paused_by": object, "start_us": float, "end_us": float}
        return pandas.DataFrame(columns=list(types)).astype(types)

    @functools.cached_property
    def series(self) -> pandas.DataFrame:
        """The charts' data by time_us, with a column for each (panel, line), as in series["queues"].

        attrs["titles"] and attrs["units"] have each panel's title and unit.
        """
        path = self._file("series.json")
        stored = read_json(path)
        try:
            panels = stored["panels"]
            lines = [(panel["id"], line) for panel in panels for line in panel["lines"]]
            times = pandas.Index(stored["time_us"], dtype=float, name="time_us")
            frame = pandas.DataFrame([line["values"] for _, line in lines], dtype=float).T
            frame = frame.reindex(range(len(times))).set_axis(times)
            frame.columns = pandas.MultiIndex.from_arrays(
                [[panel for panel, _ in lines], [line["name"] for _, line in lines]], names=["panel", "line"]
            )
            frame.attrs["titles"] = {panel["id"]: panel["title"] for panel in panels}
            frame.attrs["units"] = {panel["id"]: panel["unit"] for panel in panels}
        except (KeyError, TypeError, ValueError) as error:
            raise unreadable(path, repr(error)) from None
        return frame

    @property
    def causes(self) -> pandas.DataFrame:
        """What each job took beyond its bound: a row for each cause, with a job's greatest first."""
        if not any("causes" in job for job in self._opened["jobs"]):
            raise InputError(f"{self.folder}: this summary has no causes; run.explain().causes finds them")
        return _causes(self._opened["jobs"])

    @property
    def report(self) -> Report:
        """The report, which a notebook also shows for the run itself."""
        return Report(self)

    def explain(
        self, job: str | None = None, flow: str | tuple[int, int] | None = None, at: str | None = None
    ) -> Explanation:
        """Says why the run took as long as it did, and may repeat it to find out.

        `flow` is "SRC:DST" or a pair of hosts, and `at` is a time with its unit, such as "150us".
        """
        ends = flow if flow is None or isinstance(flow, str) else ":".join(str(host) for host in flow)
        return call("explain", [self], {"job": job, "flow": ends, "at": at}, Explanation)

    def _table(self, name: str) -> pandas.DataFrame:
        return read_csv(self._file(name), {job["name"] for job in self._opened["jobs"]})

    def _file(self, name: str) -> Path:
        return Path(self) / name

    def __fspath__(self) -> str:
        # A later run with the same `out` replaces the folder, and its files must not pass for this run's.
        if read_json(self.folder / "summary.json") != self._opened:
            raise InputError(f"{self.folder}: another run has replaced this one; give each its own `out`")
        return str(self.folder)

    def _repr_html_(self) -> str:
        return self.report._repr_html_()

    def __repr__(self) -> str:
        return f"<pcclab.Run {self.summary.get('name')!r}, {self.summary.get('ending')}, in {self.folder}>"


def open_run(folder: StrPath) -> Run:
    """Opens the result folder of a run."""
    return Run(folder)
