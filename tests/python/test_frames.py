"""Result folders as frames."""

import csv
import json
import shutil
from pathlib import Path

import pcclab
import pytest
from support import STORED, incast


def test_flows_and_series_agree_with_the_traffic() -> None:
    run = pcclab.run(incast())
    assert list(run.flows["delivered_bytes"]) == [2_000_000] * 4
    assert run.flows["fct_us"].max() == pytest.approx(run.summary["jobs"][0]["time_s"] * 1e6, abs=1e-3)
    goodput = run.series["goodput", "incast"]
    assert run.series.attrs["units"]["goodput"] == "Gb/s"
    assert goodput.sum() * 1e9 / 8 * goodput.index[0] * 1e-6 == pytest.approx(8_000_000, rel=0.02)


def test_what_a_flow_lacks_is_nan() -> None:
    flows = pcclab.run(incast(job=[{"kind": "incast"}], duration="100us")).flows
    assert flows["size_bytes"].isna().all() and flows["fct_us"].isna().all()
    assert flows["fct_us"].dtype == float and (flows["delivered_bytes"] > 0).all()


@pytest.mark.parametrize(
    "names", [["NA", "null", "nan"], ["007", "1e3"], ["True"], ["=1+1", "-x", '@a,"b"', "'+own", "'x", "é;"]]
)
def test_names_stay_text(names: list[str]) -> None:
    jobs = [{"kind": "incast", "name": name, "size": "1MB", "senders": 2} for name in names]
    run = pcclab.run(incast(job=jobs))
    assert list(run.flows["job"].unique()) == names
    assert list(run.series["goodput"].columns) == names


def test_a_training_job_on_the_flow_back_end() -> None:
    pcclab.command("workload generate", "llama-7b", dp=2, recompute="full", o="work.txt")
    run = pcclab.run(workload="work.txt", backend="flow", set={"job.0.name": "-007"})
    assert set(run.collectives["job"]) == {"-007"} and (run.collectives["ranks"] == 2).all()
    assert len(run.series) == len(json.loads((run.folder / "series.json").read_text())["time_us"])


def test_a_sweep_has_the_cells_of_its_csv_file() -> None:
    vary = {"switch.ecn.kmin": ["50KB", "500KB"], "switch.ecn.kmax": ["100KB", "1MB"]}
    with pytest.warns(pcclab.PcclabWarning, match="switch.ecn.kmin=500KB"):
        runs = pcclab.sweep(incast(), vary=vary, seeds=1)
    assert list(runs["outcome"]) == ["done", "done", "refused", "done"]
    with open(Path(runs.attrs["folder"], "sweep.csv"), newline="") as file:
        rows = list(csv.DictReader(file))
    assert list(runs.columns[: len(rows[0]) - 2]) == list(rows[0])[:-2]
    for row, (_, run) in zip(rows, runs.iterrows(), strict=True):
        assert run["switch.ecn.kmin"] == row["switch.ecn.kmin"]
        assert run.fillna("")["error"] == row["error"].removeprefix("'")
        for metric in list(row)[4:-2]:
            assert run[metric] == pytest.approx(float(row[metric] or "nan"), nan_ok=True)
    assert pcclab.open(runs["result"][3]).summary["packets"]["data"] == runs["packets.data"][3]
    assert pcclab.open_table(runs.attrs["folder"]).equals(runs)


def test_a_varied_key_that_is_a_figure_too_has_one_column() -> None:
    runs = pcclab.sweep(incast(), vary={"topology.hosts": range(3, 5)}, backend="flow")
    assert runs.columns.is_unique and list(runs["flows.count"]) == [2, 3]


def test_comparisons_of_firmware_and_of_runs() -> None:
    runs = [pcclab.run(incast(), firmware=name) for name in ("barre", "dctcp")]
    times = {run.summary["firmware"]["name"]: run.summary["jobs"][0]["time_s"] for run in runs}
    assert dict(pcclab.compare(*runs)["jobs.0.time_s"]) == times
    assert dict(pcclab.compare(incast(), firmware=list(times), out="both")["jobs.0.time_s"]) == times
    Path("both").rename("moved")
    moved = pcclab.open_table("moved")
    assert list(moved["outcome"]) == ["done", "done"]
    assert pcclab.open(moved["result"]["dctcp"]).flows.equals(runs[1].flows)
    with pytest.raises(TypeError, match="pcclab.command"):
        pcclab.compare(incast(), baseline="barre")


def test_a_replaced_folder_does_not_pass_for_the_run() -> None:
    first = pcclab.run(incast(), out="same")
    first.summary.pop("host")
    assert len(first.series) > 0
    pcclab.run(incast(), out="same", seed=2)
    with pytest.raises(pcclab.InputError, match="another run has replaced this one"):
        first.flows


def test_the_results_of_the_release_open() -> None:
    run = pcclab.open(STORED / "format-1")
    assert run.summary["name"] == "stored"
    assert list(run.flows["fct_us"]) == [22.451, 21.306, 25.837, 24.104, 26.439]
    assert run.series["goodput", "incast"][3.0] == 32.77
    assert list(run.pauses.columns) == ["port", "paused_by", "start_us", "end_us"] and run.pauses.empty
    with pytest.raises(pcclab.InputError, match="explain"):
        run.causes
    assert list(pcclab.open_table(STORED / "sweep-1")["nic.cores"]) == [1, 4]
    assert list(pcclab.open_table(STORED / "tune-1")["sim_time_s"][:2]) == [0.00016747124, 0.00016743596]
    assert pcclab.open_table(STORED / "search-1")["score.cost_usd"][0] == 111280


def test_pauses_that_were_not_logged_are_not_taken_for_none(paused: pcclab.Run) -> None:
    (paused.folder / "pauses.csv").unlink(missing_ok=True)
    with pytest.raises(pcclab.InputError, match="had pauses"):
        paused.pauses


@pytest.mark.parametrize(
    "file, text, member, message",
    [
        ("summary.json", '{"format": 2}', "summary", "use a newer pcclab"),
        ("summary.json", "[]", "summary", "no format number"),
        ("series.json", '{"format": 1, "ti', "series", "series.json: this cannot be read"),
        ("series.json", '{"format": 1}', "series", "series.json: this cannot be read"),
        ("flows.csv", "", "flows", "flows.csv: this cannot be read"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(file: str, text: str, member: str, message: str) -> None:
    shutil.copytree(STORED / "format-1", "copy")
    Path("copy", file).write_text(text)
    with pytest.raises(pcclab.InputError, match=message):
        getattr(pcclab.open("copy"), member)


def test_a_folder_of_another_kind_is_refused() -> None:
    with pytest.raises(pcclab.InputError, match="open_table"):
        pcclab.open(STORED / "sweep-1")
    with pytest.raises(pcclab.InputError, match="pcclab.open reads"):
        pcclab.open_table(STORED / "format-1")
    with pytest.raises(pcclab.InputError, match="not a result"):
        pcclab.Report("nowhere")


def test_requests_are_a_frame_that_agrees_with_the_summary():
    run = pcclab.run("suite/kv-dispatch", backend="flow")
    job = run.summary["jobs"][0]
    assert len(run.requests) == job["requests"]
    assert run.requests["e2e_ms"].mean() == pytest.approx(job["e2e_ms"]["mean"])
    parts = run.requests[["queueing_ms", "compute_ms", "kv_transfer_ms", "exchange_ms"]].sum(axis=1)
    assert list(parts) == pytest.approx(list(run.requests["e2e_ms"]), abs=1e-5)
