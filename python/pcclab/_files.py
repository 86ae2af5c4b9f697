"""Reads the JSON and CSV files of a result folder."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas

from ._errors import InputError

_NEWEST_FORMAT = 1
_TEXT_COLUMNS = {"job", "tag", "path", "port", "paused_by", "class", "operation", "algorithm", "protocol"}
_FORMULA_STARTS = tuple("=+-@\t\r\n")


def unreadable(path: Path, reason: object) -> InputError:
    return InputError(f"{path}: this cannot be read ({reason}); restore the file, or run the scenario again")


def read_json(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise unreadable(path, error) from None
    if not isinstance(document, dict) or not isinstance(document.get("format"), int):
        raise InputError(f"{path}: this file has no format number, so pcclab did not write it")
    if document["format"] > _NEWEST_FORMAT:
        raise InputError(
            f"{path}: its format is {document['format']}, and this package reads up to {_NEWEST_FORMAT}; "
            "use a newer pcclab"
        )
    return document


def read_csv(path: Path, names: Collection[str]) -> pandas.DataFrame:
    """Returns a table in which text stays text, and only an empty number is missing.

    pcclab puts an apostrophe before text that a spreadsheet would run, and that is taken off. `names` are
    the jobs' names, which keep an apostrophe of their own.
    """

    def unguarded(cell: str) -> str:
        is_guarded = cell.startswith("'") and cell.startswith(_FORMULA_STARTS, 1) and cell not in names
        return cell[1:] if is_guarded else cell

    try:
        columns = pandas.read_csv(path, nrows=0).columns
        return pandas.read_csv(
            path,
            converters={column: unguarded for column in columns if column in _TEXT_COLUMNS},
            keep_default_na=False,
            na_values={column: [""] for column in columns if column not in _TEXT_COLUMNS},
            float_precision="round_trip",
        )
    except (OSError, ValueError) as error:
        raise unreadable(path, error) from None
