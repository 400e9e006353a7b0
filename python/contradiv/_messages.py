"""The library's errors and warnings, in Python's terms."""

import re
import sys
import warnings
from pathlib import Path

_EXCEPTIONS: dict[str, type[BaseException]] = {
    "Input": ValueError,
    "Options": ValueError,
    "Failed": OSError,
    "Interrupted": KeyboardInterrupt,
}
_RENAMED = {"seed": "random_state", "threads": "n_jobs", "labels": "y", "mpi": "comm"}
_VALUES = (
    "pcd|cd|ptt|pt|unbiased-cd|exact|em|boost|gibbs|hmc|metropolis|agreement|cpu|gpu|ais|quadrature|"
    "threshold|sample|soft|lines|fasta|a3m"
)
# Quoted text is the user's own, and stays as it is.
_OPTION = re.compile(
    rf"(?<!\w)'[^']*'|(?<![\w-])--columns (?P<column>\S+)=(?P<kind>\w+)"
    rf"|(?<![\w-])--(?P<name>[a-z][a-z0-9-]*)(?: (?:(?P<word>{_VALUES})|(?P<number>\d+))(?![\w-]))?"
)


class ContradivWarning(UserWarning):
    """A reason to doubt a result, such as a log Z that is not reliable or chains that did not mix."""


def _as_argument(match: re.Match[str]) -> str:
    if match["column"]:
        return f"columns={{{match['column']!r}: {match['kind']!r}}}"
    if not match["name"]:
        return match[0]
    name = _RENAMED.get(match["name"], match["name"].replace("-", "_"))
    value = repr(match["word"]) if match["word"] else match["number"]
    return f"{name}={value}" if value else f"`{name}`"


def translated(message: str) -> str:
    """The message with each of the command's options spelled as an argument."""
    return _OPTION.sub(_as_argument, message)


def exception(kind: str, message: str) -> BaseException:
    return _EXCEPTIONS.get(kind, RuntimeError)(translated(message))


def warn(message: str) -> None:
    """Warns at the line that called into this package."""
    level, frame, package = 1, sys._getframe(), Path(__file__).parent
    while frame.f_back and Path(frame.f_code.co_filename).parent == package:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, ContradivWarning, stacklevel=level)
