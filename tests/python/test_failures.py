"""Errors, warnings and Ctrl-C."""

import os
import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

import pcclab
import pytest
from support import CHECKOUT, by_command_line, firmware_that, incast

TOO_STRICT = {"jobs.0.time_s": {"max": 1e-6}}
IDLE_KEY = {"switch.flow_control": "credit", "switch.headroom": "100KB"}


def test_bad_input_carries_the_message_of_the_command_line() -> None:
    with pytest.raises(pcclab.InputError) as caught:
        pcclab.run("demo", set={"nic.corez": 2}, check=False)
    said = by_command_line("run", "demo", "--set", "nic.corez=2")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.message, copy.status, copy.result) == (said["error"], said["error"], 2, None)


def test_an_error_in_a_dict_quotes_its_key() -> None:
    with pytest.raises(pcclab.InputError, match="^the scenario, at `corez = 2`: .* did you mean 'cores'"):
        pcclab.run(incast(nic={"corez": 2}))


def test_an_unknown_option_is_refused() -> None:
    with pytest.raises(pcclab.InputError, match="--back-end"):
        pcclab.run("demo", back_end="flow")


def test_a_failed_check_keeps_its_result() -> None:
    with pytest.raises(pcclab.CheckFailed, match="expected jobs.0.time_s to be at most") as caught:
        pcclab.run(incast(expect=TOO_STRICT))
    assert (caught.value.status, len(caught.value.result.flows)) == (1, 4)
    with pytest.warns(pcclab.PcclabWarning, match="expected jobs.0.time_s"):
        assert not pcclab.run(incast(expect=TOO_STRICT), check=False).summary["expect"][0]["passed"]


def test_a_fault_keeps_its_result_and_gives_a_table_no_figures() -> None:
    faulty = firmware_that("*(volatile int*)8 = 1;")
    with pytest.raises(pcclab.FirmwareFault, match="mine.c") as caught:
        pcclab.run(incast(), firmware=faulty)
    assert (caught.value.status, caught.value.result.summary["ending"]) == (3, "firmware-fault")
    assert caught.value.message == caught.value.result.summary["message"]
    with pytest.warns(pcclab.PcclabWarning, match="mine.c"):
        both = pcclab.compare(incast(), firmware=["barre", faulty])
    assert list(both["outcome"]) == ["done", "firmware-fault"]
    assert list(both["sim_time_s"].isna()) == [False, True]


def test_a_stall_keeps_its_result() -> None:
    with pytest.raises(pcclab.Stalled, match="the run stalled") as caught:
        pcclab.run(incast(fault=[{"kind": "link-down", "host": 0}]))
    assert caught.value.status == 4
    assert list(caught.value.result.flows["fct_us"].isna()) == [True, False, False, False]


def test_a_sweep_raises_for_its_runs_only_if_asked() -> None:
    with pytest.raises(pcclab.CheckFailed, match="seed=2") as caught:
        pcclab.sweep(incast(expect=TOO_STRICT), seeds=2, check=True)
    assert list(caught.value.result["outcome"]) == ["expectation-failed"] * 2
    with pytest.raises(pcclab.InputError, match="nic.corez"):
        pcclab.sweep(incast(), vary={"nic.corez": [1, 2]})


def test_a_warning_names_the_callers_line() -> None:
    with pytest.warns(pcclab.PcclabWarning, match="switch.headroom") as caught:
        pcclab.run(incast(), set=IDLE_KEY)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_warning_that_is_made_an_error_leaves_no_process() -> None:
    with pytest.raises(pcclab.PcclabWarning, match="switch.headroom"):
        pcclab.run(incast(job=[{"kind": "incast"}], duration="1000s"), set=IDLE_KEY)
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)


def test_what_the_compiler_and_the_firmware_say_is_shown(capsys: pytest.CaptureFixture[str]) -> None:
    firmware = firmware_that('#warning look here\ndoca_pcc_dev_printf("hello\\n");')
    pcclab.run(incast(), firmware=firmware)
    said = capsys.readouterr().err
    assert "warning: #warning look here" in said and "host 0: hello\n" in said
    with pytest.raises(pcclab.InputError, match="(?s)mine.c:8.*undeclared.*nonsense;"):
        pcclab.run(incast(), firmware=firmware_that("nonsense;"))


def test_a_killed_program_is_an_error(monkeypatch: pytest.MonkeyPatch) -> None:
    Path("dies").write_text("#!/bin/sh\necho 'error: last words' >&2\nkill -KILL $$\n")
    Path("dies").chmod(0o755)
    monkeypatch.setenv("PCCLAB_PROGRAM", "./dies")
    with pytest.raises(pcclab.Error, match="last words\npcclab was ended by signal 9") as caught:
        pcclab.run("demo", check=False)
    assert caught.value.status == 137


# The run would take hours. Its live file appears once it has started.
ENDLESS_RUN = """
import os, signal, pcclab
signal.signal(signal.SIGINT, signal.default_int_handler)
scenario = {"topology": {"kind": "star", "hosts": 3}, "job": [{"kind": "incast"}], "duration": "1000s"}
try:
    pcclab.run(scenario, live="live.json", check=False)
except pcclab.Error:
    print("an Error")
except KeyboardInterrupt as stop:
    print(stop.status, stop.result.summary["ending"], len(stop.result.flows))
try:
    os.waitpid(-1, os.WNOHANG)
except ChildProcessError:
    print("no process is left")
"""


@pytest.mark.parametrize("whole_group", [True, False], ids=["as Jupyter and terminals do", "Python alone"])
def test_ctrl_c_stops_a_run_and_keeps_what_it_recorded(whole_group: bool) -> None:
    with subprocess.Popen(
        [sys.executable, "-c", ENDLESS_RUN],
        env={**os.environ, "PYTHONPATH": str(CHECKOUT / "python")},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as python:
        try:
            while not Path("live.json").exists() and python.poll() is None:
                time.sleep(0.02)
            (os.killpg if whole_group else os.kill)(python.pid, signal.SIGINT)
            assert python.communicate(timeout=60)[0] == "130 interrupted 2\nno process is left\n"
        finally:
            if python.poll() is None:
                os.killpg(python.pid, signal.SIGKILL)
