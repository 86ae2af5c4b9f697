"""The scenarios and readers that the tests share."""

import json
import subprocess
import tomllib
from pathlib import Path
from typing import Any

import pcclab

CHECKOUT = Path(__file__).resolve().parents[2]
STORED = CHECKOUT / "tests/stored"


def incast(**tables: Any) -> dict[str, Any]:
    """Four hosts send 2 MB each to a fifth."""
    return {"topology": {"kind": "star", "hosts": 5}, "job": [{"kind": "incast", "size": "2MB"}], **tables}


def by_command_line(*words: str) -> Any:
    """Returns what the program prints, without the package's help."""
    return json.loads(subprocess.run([pcclab.program(), *words, "--json"], stdout=subprocess.PIPE).stdout)


def settings_of(folder: str | Path) -> dict[str, Any]:
    """Returns the scenario as pcclab understood it."""
    return tomllib.loads(Path(folder, "scenario.toml").read_text(encoding="utf-8"))


def firmware_that(handler: str) -> Path:
    """Writes firmware that runs these statements at each event."""
    path = Path("mine.c")
    path.write_text(
        """#include <doca_pcc_dev_algo_access.h>
        void doca_pcc_dev_user_init(uint32_t* mask) {}
        doca_pcc_dev_error_t doca_pcc_dev_user_set_algo_params(uint32_t port, uint32_t slot, uint32_t base,
                uint32_t count, const uint32_t* values, uint32_t* params) { return DOCA_PCC_DEV_STATUS_OK; }
        void doca_pcc_dev_user_algo(doca_pcc_dev_algo_ctxt_t* context, doca_pcc_dev_event_t* event,
                const doca_pcc_dev_attr_t* attr, doca_pcc_dev_results_t* results) {
            results->rate = DOCA_PCC_DEV_MAX_RATE / 8;
        """
        + handler
        + "\n}\n"
    )
    return path
