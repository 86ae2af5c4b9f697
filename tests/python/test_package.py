"""The package as a whole: pip, its version and its page of the manual."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pcclab
import pytest
from support import CHECKOUT


def test_pip_installs_it_offline_and_it_finds_the_program_on_the_path() -> None:
    # pip builds in the folder that it is given.
    shutil.copytree(CHECKOUT / "python", "python", ignore=shutil.ignore_patterns("build", "*.egg-info"))
    subprocess.check_call([sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "env"])
    install = "pip --isolated install --no-index --no-build-isolation --no-cache-dir ./python"
    subprocess.check_call(["env/bin/python", "-m", *install.split()])
    assert len(list(Path("env").glob("lib/*/site-packages/pcclab/py.typed"))) == 1
    assert len(list(Path("env").glob(f"lib/*/site-packages/pcclab-{pcclab.__version__}.dist-info"))) == 1

    Path("tools").mkdir()
    script = """if True:
        import os, sys, pcclab
        try:
            pcclab.run("suite/incast")
        except pcclab.InputError as error:
            print(error)
        os.symlink(sys.argv[1], "tools/pcclab")
        print(len(pcclab.run("suite/incast").flows))"""
    environment = {"PATH": os.path.abspath("tools"), "HOME": os.getcwd()}
    said = subprocess.check_output(["env/bin/python", "-c", script, pcclab.program()], env=environment)
    assert said == b"there is no program pcclab on the PATH; install it, or name it in PCCLAB_PROGRAM\n8\n"


def test_a_named_program_that_is_missing_is_not_passed_over(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PCCLAB_PROGRAM", "./nothing")
    with pytest.raises(pcclab.InputError, match="PCCLAB_PROGRAM is './nothing'"):
        pcclab.run("demo")


def test_its_version_is_the_programs() -> None:
    said = subprocess.check_output([pcclab.program(), "--version"], text=True)
    assert said == f"pcclab {pcclab.__version__}\n"


@pytest.mark.filterwarnings("default", "error::pcclab.PcclabWarning")
def test_the_manuals_code_runs(capsys: pytest.CaptureFixture[str], monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("MPLBACKEND", "agg")
    page = (CHECKOUT / "docs/python.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.S)), {})
    assert "expected jobs.0.time_s to be at most" in capsys.readouterr().out
