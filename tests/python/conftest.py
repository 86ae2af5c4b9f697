from pathlib import Path

import pcclab
import pytest
from support import incast


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def paused() -> pcclab.Run:
    """An incast with no congestion control, which only pauses keep within a small buffer."""
    switch = {"buffer": "1MB", "ecn": {"kmin": "10KB", "kmax": "20KB"}}
    return pcclab.run(incast(switch=switch), firmware="line-rate")
