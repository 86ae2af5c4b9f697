"""The exceptions that stand for pcclab's exit statuses, and the category of its warnings."""

from typing import Any

INTERRUPTED = 130


class Error(Exception):
    """A command failed. `status` is its exit status, and `result` is what it would have returned, or None."""

    status = 70

    def __init__(self, message: str, status: int | None = None, result: Any = None) -> None:
        super().__init__(message)
        self.message = message
        self.result = result
        if status is not None:
            self.status = status


class CheckFailed(Error):
    """A check failed, such as an [expect] line."""

    status = 1


class InputError(Error):
    """The input was bad, a tool is missing, or an output could not be written."""

    status = 2


class FirmwareFault(Error):
    """The firmware faulted."""

    status = 3


class Stalled(Error):
    """The run stalled."""

    status = 4


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a command. `result` is what it had recorded, or None.

    It is not an Error, so that a loop which catches errors still stops.
    """

    status = INTERRUPTED

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.message = message
        self.result = result


class PcclabWarning(UserWarning):
    """A warning of pcclab's, or a failure that `check=False` let pass."""


def error_for(status: int, message: str, result: Any) -> Error:
    kinds = {kind.status: kind for kind in (CheckFailed, InputError, FirmwareFault, Stalled)}
    return kinds.get(status, Error)(message, status, result)
