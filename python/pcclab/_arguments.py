"""A call's arguments as the words of a command line."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from ._toml import is_list, to_document, to_option

StrPath = str | os.PathLike[str]
Scenario = StrPath | Mapping[str, Any]

# pcclab takes the values of these keys in --vary as they are written, and not as TOML.
FIRMWARE_KEYS = ("firmware", "firmware.source")


def _word(value: object) -> str:
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def _variation(key: str, values: Any, command: str) -> list[str]:
    if isinstance(values, str):
        return ["--vary", f"{key}={values}"]
    if not is_list(values):
        raise TypeError(f"vary gives {key} {values!r}; give a list of values, or a range such as '1..8'")
    if key in FIRMWARE_KEYS and command == "sweep":
        return _option("firmware", values)
    texts = [_word(value) if key in FIRMWARE_KEYS else to_option(value, key) for value in values]
    return ["--vary", f"{key}={','.join(texts)}"]


def _option(name: str, value: Any) -> list[str]:
    name = name.rstrip("_").replace("_", "-")
    flag = f"-{name}" if len(name) == 1 else f"--{name}"
    if value is None or value is False:
        return []
    if value is True:
        return [flag]
    if name == "set":
        return [word for key in value for word in (flag, f"{key}={to_option(value[key], key)}")]
    if isinstance(value, Mapping):
        raise TypeError(f"{name} takes no dict; give a table of the scenario in `set`")
    return [word for item in (value if is_list(value) else [value]) for word in (flag, _word(item))]


def command_line(
    command: str, inputs: Iterable[Scenario | None], options: Mapping[str, Any]
) -> tuple[list[str], str]:
    """Returns the words after the program's name, and the text of its standard input.

    A dict goes by standard input, so that its paths count from the working folder.
    """
    words = [*command.split(), "--json"]
    document = ""
    for given in inputs:
        if isinstance(given, Mapping):
            if document:
                raise TypeError("only one scenario of a command can be a dict; write the others to files")
            document = to_document({"name": "scenario", **given})
            words.append("-")
        elif given is not None:
            name = os.fspath(given)
            # The command line would take the one for an option, and the other for a list.
            words.append(f"./{name}" if name.startswith(("-", "[")) else name)
    for name, value in options.items():
        if name in ("set", "vary") and not isinstance(value, Mapping | None):
            raise TypeError(f"{name} is {value!r}; give a dict with keys such as 'nic.cores'")
        if name == "vary":
            words += [word for key in value or {} for word in _variation(key, value[key], command)]
        else:
            words += _option(name, value)
    return words, document
