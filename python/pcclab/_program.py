"""Finds the program, runs it, and turns what it says into results, warnings and exceptions."""

import inspect
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import IO, Any, TypeVar

from ._arguments import Scenario, command_line
from ._errors import INTERRUPTED, Error, InputError, Interrupted, PcclabWarning, error_for

Result = TypeVar("Result")

# A message may have several lines, as a compiler's has. It ends where another, or a progress bar, begins.
_MESSAGE_START = re.compile(r"^(?=(?:note|warning|error|failed|interrupted|firmware): |\[[#.]+\])", re.M)


def program() -> Path:
    """Returns the program that this package runs.

    That is $PCCLAB_PROGRAM, or else the one of its own prefix or checkout, or else the one on the PATH.
    """
    if named := os.environ.get("PCCLAB_PROGRAM"):
        if found := shutil.which(named):
            return Path(found).absolute()
        raise InputError(f"PCCLAB_PROGRAM is {named!r}, which is not a program; correct it or unset it")
    holder = Path(__file__).resolve().parents[1]
    own = None
    if holder.match("lib/python3*/*-packages"):
        own = shutil.which(str(holder.parents[2] / "bin/pcclab"))
    elif (holder / "pyproject.toml").exists():
        own = shutil.which(str(holder.parent / "build/bin/pcclab"))
    if found := own or shutil.which("pcclab"):
        return Path(found).absolute()
    raise InputError("there is no program pcclab on the PATH; install it, or name it in PCCLAB_PROGRAM")


def _warn(text: str) -> None:
    """Warns at the user's own line, which is the first outside this package."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(text, PcclabWarning, stacklevel=level)


class _Messages:
    """Passes on what pcclab writes to standard error as it comes, and keeps the reasons for a failure."""

    def __init__(self, document: str) -> None:
        self.failures: list[str] = []
        self._lines = document.split("\n") if document else []

    def with_keys(self, text: str) -> str:
        """Quotes the line of a dict's TOML in place of its number, since the user has no such file."""

        def quote(found: re.Match[str]) -> str:
            return f"the scenario, at `{self._lines[int(found[1]) - 1][:80]}`" if found[1] else "the scenario"

        return re.sub(r"/dev/stdin(?::(\d+))?", quote, text) if self._lines else text

    def read_all(self, stream: IO[bytes]) -> None:
        # pcclab writes each message at once, so a read that empties the pipe ends between two.
        while block := os.read(stream.fileno(), 1 << 20):
            for message in _MESSAGE_START.split(self.with_keys(block.decode(errors="replace"))):
                kind, _, text = message.rstrip("\n").partition(": ")
                if kind in ("error", "failed", "interrupted"):
                    self.failures.append(text)
                elif kind == "warning":
                    _warn(text)
                else:
                    print(message, end="", file=sys.stderr, flush=True)


def _execute(words: list[str], document: str, messages: _Messages) -> tuple[int, bytes, bool]:
    """Returns the exit status, the standard output, and whether Ctrl-C stopped the program."""
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output:
        given.write(document.encode())
        given.seek(0)
        process = subprocess.Popen([program(), *words], stdin=given, stdout=output, stderr=subprocess.PIPE)
        assert process.stderr is not None
        interrupted = False
        try:
            try:
                messages.read_all(process.stderr)
                process.wait()
            except KeyboardInterrupt:
                # The program may have had the SIGINT too. A second one could end it before it has saved.
                interrupted = True
                process.terminate()
                messages.read_all(process.stderr)
                process.wait()
        except Exception:
            # A filter can make an exception of a warning. The program still cancels its tasks and saves.
            process.terminate()
            process.communicate()
            raise
        finally:
            # The program is still running here only after a second Ctrl-C.
            process.kill()
            process.wait()
            process.stderr.close()
        output.seek(0)
        return process.returncode, output.read(), interrupted


def call(
    command: str,
    inputs: Iterable[Scenario | None],
    options: Mapping[str, Any],
    convert: Callable[[Any], Result],
    check: bool = True,
) -> Result:
    """Runs a command, and returns what `convert` makes of its JSON.

    Without `check`, a failure that left a whole result is a warning.
    """
    words, document = command_line(command, inputs, options)
    messages = _Messages(document)
    status, output, interrupted = _execute(words, document, messages)
    try:
        answer = json.loads(output)
    except ValueError:
        answer = None
    result = None
    if isinstance(answer, dict) and answer.keys() == {"error", "status"}:
        messages.failures = [messages.with_keys(answer["error"])]
    elif answer is not None:
        result = convert(answer)

    if status < 0:
        messages.failures.append(f"pcclab was ended by signal {-status} ({signal.strsignal(-status)})")
        status = 128 - status
    message = "\n".join(messages.failures) or f"pcclab ended with status {status}"
    if interrupted:
        raise Interrupted(message, result)
    if status != 0 and (check or result is None or status == INTERRUPTED):
        raise error_for(status, message, result)
    if result is None:
        raise Error(f"`pcclab {command}` printed no JSON; name a command that has a result")
    if status != 0 or messages.failures:
        _warn(message)
    return result
