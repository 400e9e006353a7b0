"""Between an estimator's arguments and the command's options."""

import numbers
import shlex
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any

_NUMBERS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(["batch", "chains", "epochs", "patches", "seed"], int),
    **dict.fromkeys(["rate", "l1", "l2", "sparsity", "reweight"], float),
    "steps": lambda text: int(text) if text.isdecimal() else text,
    "grey_range": lambda text: tuple(map(float, text.split(".."))),
}
_FLAGS = {"no_centering", "remove_mean"}
_OF_READING = {"format", "header", "separator", "decimal"}


def _listed(value: Any) -> list[Any]:
    return [] if value is None else [value] if isinstance(value, str | numbers.Integral) else list(value)


def _column(column: Any) -> str | None:
    """Python counts columns from 0, and the command from 1."""
    return str(int(column) + 1) if isinstance(column, numbers.Integral) else column


def to_native(arguments: Mapping[str, Any]) -> dict[str, object]:
    if arguments["effort"] is not None and arguments["epochs"] is not None:
        raise ValueError("with `epochs` nothing is searched for, so leave out `effort`")
    if arguments["resume"] and arguments["checkpoint"] is None:
        raise ValueError("`resume` needs the path of a `checkpoint`")
    return {
        **{name: value.total_seconds() if isinstance(value, timedelta) else value for name, value in arguments.items()},
        "experts": _listed(arguments["experts"]),
        "columns": [(_column(column), kind) for column, kind in dict(arguments["columns"] or {}).items()],
        "drop": list(map(_column, _listed(arguments["drop"]))),
        "weights": _column(arguments["weights"]),
        "label": _column(arguments.get("label")),
    }


def from_command(options: str, names: list[str] | None) -> dict[str, Any]:
    """The arguments that say what these options do, for a table with these names."""

    def column(text: str) -> int | str:
        return int(text) - 1 if text.isdecimal() and text not in (names or []) else text

    arguments: dict[str, Any] = {}
    words = iter(shlex.split(options))
    for word in words:
        name = word.removeprefix("--").replace("-", "_")
        value: Any = name in _FLAGS or _NUMBERS.get(name, str)(next(words))
        if name in ("experts", "drop"):
            arguments.setdefault(name, []).append(value if name == "experts" else column(value))
        elif name == "columns":
            which, _, kind = value.rpartition("=")
            arguments.setdefault(name, {})[column(which)] = kind
        elif name not in _OF_READING:
            arguments["random_state" if name == "seed" else name] = (
                column(value) if name in ("weights", "label") else value
            )
    return arguments
