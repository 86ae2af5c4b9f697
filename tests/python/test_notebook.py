"""A report as a notebook shows it: as HTML inside another page."""

import shutil
import subprocess
from pathlib import Path

import pcclab
from support import STORED, incast

NAME = '"></iframe><script>document.title = "escaped"</script>&amp;'

# The notebook's page cannot look into the frame, so the report is made to say what it shows.
WITNESS = """<script>addEventListener("load", () => setTimeout(() => parent.postMessage(
    [document.querySelector("canvas") !== null, document.body.innerText.includes("</iframe><script>"), origin]
    .join(), "*"), 500))</script>"""
NOTEBOOK = """<!doctype html><meta charset="utf-8"><title>notebook</title>
    <script>onmessage = (event) => document.title += ": " + event.data</script>"""


def test_a_run_draws_its_report_in_a_browser_and_its_names_stay_text() -> None:
    run = pcclab.run(incast(job=[{"kind": "incast", "name": NAME, "size": "2MB"}]))
    with open(run.folder / "report.html", "a") as report:
        report.write(WITNESS)
    page = Path("notebook.html").absolute()
    page.write_text(NOTEBOOK + run._repr_html_(), encoding="utf-8")
    options = "--headless --no-sandbox --user-data-dir=profile --virtual-time-budget=5000 --dump-dom"
    # Virtual time would not wait for a frame in another process.
    options += " --disable-features=IsolateSandboxedIframes"
    shown = subprocess.run(["chromium", *options.split(), page.as_uri()], capture_output=True, timeout=120)
    assert b"<title>notebook: true,true,null</title>" in shown.stdout, shown.stdout[:300]


def test_a_missing_report_is_made_and_the_folder_is_left_alone() -> None:
    pcclab.compare(incast(), firmware=["barre", "dctcp"], out="both")
    page = Path("both/report.html").read_text(encoding="utf-8")
    Path("both/report.html").unlink()
    assert pcclab.Report("both").html == page
    for name in ("format-1", "sweep-1"):
        shutil.copytree(STORED / name, name)
        before = sorted(Path(name).rglob("*"))
        assert "Dygraph" in pcclab.Report(name).html
        assert sorted(Path(name).rglob("*")) == before
