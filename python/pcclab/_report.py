"""A result's report, for a notebook."""

import html
import shutil
import tempfile
from pathlib import Path

from ._arguments import StrPath
from ._errors import InputError
from ._program import call

_RESULT_FILES = ("report.html", "summary.json", "compare.json", "sweep.json", "tune.json", "search.json")


class Report:
    """The report of a run, comparison, sweep, tuning or search. A notebook shows it as a cell's value."""

    def __init__(self, folder: StrPath, height: int = 720) -> None:
        self.folder = Path(folder).absolute()
        self.height = height
        if not any((self.folder / name).exists() for name in _RESULT_FILES):
            raise InputError(f"{folder}: this is not a result; name a folder that pcclab wrote")

    @property
    def html(self) -> str:
        """The whole page. A missing one is made from a copy of the folder, which may be read-only."""
        if (self.folder / "report.html").exists():
            return (self.folder / "report.html").read_text(encoding="utf-8")
        with tempfile.TemporaryDirectory() as scratch:
            # The page is made from these files, which lie in a comparison's subfolders too.
            for pattern in ("*.json", "scenario.toml", "*/summary.json", "*/series.json", "*/scenario.toml"):
                for file in self.folder.glob(pattern):
                    copy = scratch / file.relative_to(self.folder)
                    copy.parent.mkdir(exist_ok=True)
                    shutil.copyfile(file, copy)
            page = call("report", [scratch], {}, lambda said: Path(said["report"]))
            return page.read_text(encoding="utf-8")

    def _repr_html_(self) -> str:
        # The page is inside the notebook, so it shows on a remote server and after an export. The sandbox
        # keeps its scripts and styles from the notebook's.
        return (
            f'<iframe title="pcclab report" sandbox="allow-scripts allow-downloads" width="100%" '
            f'height="{self.height:d}" style="border: 0" srcdoc="{html.escape(self.html)}"></iframe>'
        )

    def __repr__(self) -> str:
        return f"pcclab.Report({str(self.folder)!r})"
