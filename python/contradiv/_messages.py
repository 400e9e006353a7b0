"""The library's errors and warnings, in Python's terms."""

import sys
import warnings
from pathlib import Path

_EXCEPTIONS: dict[str, type[BaseException]] = {
    "Input": ValueError,
    "Options": ValueError,
    "Failed": OSError,
    "Interrupted": KeyboardInterrupt,
}


class ContradivWarning(UserWarning):
    """A reason to doubt a result, such as a log Z that is not reliable or chains that did not mix."""


def exception(kind: str, message: str) -> BaseException:
    return _EXCEPTIONS.get(kind, RuntimeError)(message)


def warn(message: str) -> None:
    """Warns at the line that called into this package."""
    level, frame, package = 1, sys._getframe(), Path(__file__).parent
    while frame.f_back and Path(frame.f_code.co_filename).parent == package:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, ContradivWarning, stacklevel=level)
