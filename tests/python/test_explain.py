"""Causes, pauses and explanations."""

import pcclab
import pytest
from support import STORED, by_command_line, firmware_that, incast


def test_a_low_rate_is_the_first_cause() -> None:
    # Each of the four senders keeps to an eighth of the link.
    run = pcclab.run(incast(), set={"job.0.name": "007"}, firmware=firmware_that(""))
    job = run.summary["jobs"][0]
    for causes in (run.causes, run.explain().causes, run.explain(job="007").causes):
        assert list(causes.columns) == ["job", "kind", "time_s", "where", "text"]
        assert (causes["job"][0], causes["kind"][0]) == ("007", "rate-limit")
        assert causes["time_s"].sum() == pytest.approx(job["time_s"] - job["bound_s"], rel=0.02)


def test_a_flow_at_a_time_is_explained_as_on_the_command_line(paused: pcclab.Run) -> None:
    said = by_command_line("explain", str(paused.folder), "--flow", "0:4", "--at", "50us")
    for flow in ("0:4", (0, 4)):
        explanation = paused.explain(flow=flow, at="50us")
        assert all(explanation[key] == said[key] for key in ("jobs", "flow", "pauses"))


def test_a_job_that_is_not_in_the_run_is_refused(paused: pcclab.Run) -> None:
    with pytest.raises(pcclab.InputError, match="'incast'"):
        paused.explain(job="incasts")


@pytest.mark.filterwarnings("ignore::pcclab.PcclabWarning")
def test_a_result_of_the_release_is_explained() -> None:
    explanation = pcclab.open(STORED / "format-1").explain()
    assert [job["name"] for job in explanation["jobs"]] == ["incast", "allreduce"]


def test_pauses_add_up_to_the_paused_time(paused: pcclab.Run) -> None:
    pauses = paused.pauses
    assert list(pauses.columns) == ["port", "paused_by", "start_us", "end_us"]
    assert all(isinstance(name, str) and name for name in [*pauses["port"], *pauses["paused_by"]])
    paused_s = (pauses["end_us"] - pauses["start_us"]).sum() / 1e6
    assert paused_s == pytest.approx(paused.summary["pfc"]["paused_s"], rel=0.05)


def test_tags_and_paths_are_text(paused: pcclab.Run) -> None:
    assert paused.flows["tag"].str.fullmatch("0x[0-9a-f]+").all()
    assert all(isinstance(path, str) and path for path in paused.flows["path"])
