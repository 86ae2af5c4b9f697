"""Python's values as the TOML that pcclab reads in a scenario, in --set and in --vary."""

import numbers
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

# --vary ends a string at any quote, escaped or not, so a quote is written by its code.
_ESCAPED = re.compile(r'["\\\x00-\x1f\x7f]')
_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
# A word has nothing that --vary would take for a list or a range.
_WORD = re.compile(r"[A-Za-z0-9]+([-_./][A-Za-z0-9]+)*")


def is_list(value: object) -> bool:
    """Says whether a value is a list in TOML, as a tuple, a range or an array is."""
    is_scalar = isinstance(value, (str, bytes, Mapping)) or getattr(value, "shape", None) == ()
    return isinstance(value, Iterable) and not is_scalar


def _quoted(text: str) -> str:
    return '"' + _ESCAPED.sub(lambda found: f"\\u{ord(found[0]):04x}", text) + '"'


def _key(key: object) -> str:
    return str(key) if _BARE_KEY.fullmatch(str(key)) else _quoted(str(key))


def _pairs(table: Mapping[Any, Any], prefix: str) -> list[str]:
    return [f"{_key(key)} = {_inline(value, f'{prefix}{key}')}" for key, value in table.items()]


def _inline(value: Any, key: str) -> str:
    """Returns a value on one line. `key` names it in an error."""
    if isinstance(value, (str, os.PathLike)):
        return _quoted(os.fsdecode(value))
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        # The text of numpy's float32(0.99) is 0.99, and its value as a float is 0.9900000095367432.
        return repr(float(str(value) if hasattr(value, "dtype") else value))
    if isinstance(value, Mapping):
        return "{ " + ", ".join(_pairs(value, f"{key}.")) + " }"
    if is_list(value):
        return "[" + ", ".join(_inline(item, f"{key}.{index}") for index, item in enumerate(value)) + "]"
    if getattr(value, "shape", None) == ():
        return _inline(value.item(), key)
    raise TypeError(
        f"{key} is {value!r}, which no key takes; give text such as '20us', a number, a boolean, a path, "
        "a list or a dict, or leave the key out"
    )


def from_option(text: str) -> Any:
    """Reads a value as pcclab reads an option's: as TOML if it is that, and otherwise as plain text."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def to_option(value: object, key: str) -> str:
    """Returns a value for --set or --vary. A word goes without quotes, since reports show it as given."""
    if isinstance(value, str) and _WORD.fullmatch(value) and from_option(value) == value:
        return value
    return _inline(value, key)


def to_document(scenario: Mapping[str, Any]) -> str:
    """Returns a scenario with a line for each key of each table, so that an error's line is a short one."""
    plain: dict[str, Any] = {}
    tables: list[str] = []
    for key, value in scenario.items():
        value = list(value) if is_list(value) else value
        if isinstance(value, Mapping):
            tables += [f"[{_key(key)}]", *_pairs(value, f"{key}.")]
        elif isinstance(value, list) and value and all(isinstance(item, Mapping) for item in value):
            for index, item in enumerate(value):
                tables += [f"[[{_key(key)}]]", *_pairs(item, f"{key}.{index}.")]
        else:
            plain[key] = value
    return "\n".join([*_pairs(plain, ""), *tables, ""])
