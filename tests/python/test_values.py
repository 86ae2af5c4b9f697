"""What is given in Python is what pcclab runs."""

from pathlib import Path

import numpy
import pcclab
import pytest
from support import by_command_line, incast, settings_of

NAMES = ["a,b", 'say "a, b"', 'one " quote, \\', "it's", "naïve 網", "007", "10", "true", "1..3", "[1]", " x "]
SAME_FIGURES = pytest.mark.filterwarnings("ignore:every value of")


def test_a_run_has_the_figures_of_the_command_line() -> None:
    run = pcclab.run("demo", firmware="barre", set={"nic.cores": 2, "duration": "100us"}, seed=7)
    words = "run demo --firmware barre --set nic.cores=2 --set duration=100us --seed 7"
    plain = by_command_line(*words.split())
    assert {**run.summary, "host": None} == {**plain, "host": None}
    assert run.folder.parent == Path("results").absolute()


@pytest.mark.parametrize("name", NAMES)
def test_text_stays_as_it_is(name: str) -> None:
    stored = settings_of(pcclab.run(incast(name=name), set={"job.0.name": name}).folder)
    assert (stored["name"], stored["job"][0]["name"]) == (name, name)


@SAME_FIGURES
def test_text_stays_as_it_is_in_a_sweep() -> None:
    runs = pcclab.sweep(incast(), vary={"job.0.name": NAMES}, backend="flow")
    assert list(runs["job.0.name"]) == NAMES
    assert [settings_of(folder)["job"][0]["name"] for folder in runs["result"]] == NAMES


def test_numpy_booleans_lists_and_tables() -> None:
    scenario = incast(seed=numpy.uint8(9), noise=numpy.bool_(False))
    scenario["expect"] = {"jobs.0.time_s": {"max": 1 / 3}}
    settings = {
        "nic": {"cores": numpy.int64(2)},
        "job.0.ranks": numpy.arange(1, 4),
        "switch.ecn.pmax": numpy.float32(0.3),
        "firmware.source": numpy.str_("dctcp"),
        "fault": ({"kind": "link-slow", "host": 0, "rate": numpy.float64(0.25)},),
    }
    run = pcclab.run(scenario, set=settings)
    stored = settings_of(run.folder)
    assert (stored["seed"], stored["noise"], stored["nic"]["cores"]) == (9, False, 2)
    assert (stored["switch"]["ecn"]["pmax"], stored["fault"][0]["rate"]) == (0.3, 0.25)
    assert (run.summary["firmware"]["name"], run.summary["expect"][0]["max"]) == ("dctcp", 1 / 3)
    assert sorted(zip(run.flows["src"], run.flows["dst"])) == [(1, 3), (2, 3)]


@SAME_FIGURES
def test_a_sweep_of_lists_tables_and_booleans() -> None:
    vary = {"job.0.ranks": [[0, 1], [2, 3, 4]], "nic": [{"cores": 1, "mtu": 1024}], "noise": [True, False]}
    runs = pcclab.sweep(incast(), vary=vary)
    assert list(runs["job.0.ranks"]) == [[0, 1], [0, 1], [2, 3, 4], [2, 3, 4]]
    assert list(runs["nic"]) == [{"cores": 1, "mtu": 1024}] * 4
    assert list(runs["flows.count"]) == [1, 1, 2, 2]
    assert [settings_of(folder)["noise"] for folder in runs["result"]] == [True, False] * 2
    assert list(runs["noise"]) == [True, False] * 2


def test_a_sweep_of_an_array_a_range_and_firmware_files() -> None:
    odd = Path('a, "b".elf')
    pcclab.command("firmware build", "dctcp", o=odd)
    vary = {"firmware": ["barre", odd], "job.0.size": "1MB..2MB:2", "seed": numpy.array([3])}
    runs = pcclab.sweep(incast(), vary=vary)
    assert list(runs["firmware.source"]) == ["barre", "barre", str(odd), str(odd)]
    assert list(runs["job.0.size"]) == ["1MB", "2MB"] * 2
    assert [settings_of(folder)["seed"] for folder in runs["result"]] == [3] * 4


def test_paths_count_from_the_working_folder(monkeypatch: pytest.MonkeyPatch) -> None:
    flows = Path("in put/é,1.txt")
    flows.parent.mkdir()
    flows.write_text("1\n0 1 3 100 12345 0\n")
    scenario = incast(job=[{"kind": "flows", "file": flows}])
    run = pcclab.run(scenario, out="-o", backend="flow")
    other = pcclab.run(incast(job=[{"kind": "flows"}]), set={"job.0.file": flows}, backend="flow")
    again = pcclab.run("-o")
    monkeypatch.chdir("in put")
    assert [list(one.flows["size_bytes"]) for one in (run, other, again)] == [[12345]] * 3


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"set": {"nic": {"cores": None}}}, "nic.cores is None"),
        ({"set": ["nic.cores=2"]}, "give a dict"),
        ({"vary": {"nic.cores": 2}}, "give a list"),
        ({"vary": {"name": [b"x"]}}, "name is b'x'"),
        ({"topology": {"kind": "star"}}, "topology takes no dict"),
    ],
)
def test_a_value_that_toml_lacks_is_refused(arguments: dict[str, object], message: str) -> None:
    with pytest.raises(TypeError, match=message):
        pcclab.sweep("demo", **arguments)
