"""Between an estimator's arguments and the command's options."""

import numbers
import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from functools import partial
from typing import Any, TypeAlias

import joblib
import numpy as np
from sklearn.utils import check_random_state

from ._mpi import Ranks

RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None

_NUMBERS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(["batch", "chains", "epochs", "patches", "seed"], int),
    **dict.fromkeys(["rate", "l1", "l2", "sparsity", "group_lasso", "reweight"], float),
    "merge_exclusive": lambda text: text == "yes",
    "steps": lambda text: int(text) if text.isdecimal() else text,
    "grey_range": lambda text: tuple(map(float, text.split(".."))),
}
_FLAGS = {"no_centering", "remove_mean"}
_READING_OPTIONS = {"format", "header", "separator", "decimal"}


def seed_of(random_state: RandomState) -> int:
    """A whole number is the command's seed. Anything else gives one."""
    if isinstance(random_state, numbers.Integral):
        if not 0 <= int(random_state) < 2**64:
            raise ValueError(f"random_state must be from 0 to 2**64 - 1, not {random_state}")
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31))


def threads_of(n_jobs: int | None, ranks: Ranks | None = None) -> int | None:
    if n_jobs is not None:
        return n_jobs if n_jobs >= 0 else max(1, int(joblib.cpu_count()) + 1 + n_jobs)
    # joblib tells its workers their share of the cores this way.
    if (limit := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(limit) > 0:
        return int(limit)
    return ranks.threads if ranks else None


def _listed(value: Any) -> list[Any]:
    return [] if value is None else [value] if isinstance(value, str | numbers.Integral) else list(value)


def _column(names: Sequence[str] | None, width: int, column: Any) -> Any:
    """Python counts columns from 0, and the command from 1. A name is safer, since it may itself be a number."""
    if not isinstance(column, numbers.Integral):
        return column
    if not -width <= int(column) < width:
        raise ValueError(f"there is no column {column}; give a name, or a position from 0 to {width - 1}")
    return names[int(column)] if names else str(int(column) % width + 1)


def to_native(arguments: Mapping[str, Any], names: Sequence[str] | None, width: int) -> dict[str, object]:
    """`names` and `width` are those of the training rows."""
    column = partial(_column, names, width)
    if arguments["effort"] is not None and arguments["epochs"] is not None:
        raise ValueError("with `epochs` nothing is searched for, so leave out `effort`")
    if arguments["resume"] and arguments["checkpoint"] is None:
        raise ValueError("`resume` needs the path of a `checkpoint`")
    return {
        **{name: value.total_seconds() if isinstance(value, timedelta) else value for name, value in arguments.items()},
        "experts": _listed(arguments["experts"]),
        "columns": [(column(which), kind) for which, kind in dict(arguments["columns"] or {}).items()],
        "drop": list(map(column, _listed(arguments["drop"]))),
        "weights": column(arguments["weights"]),
        "label": column(arguments["label"]),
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
        elif name not in _READING_OPTIONS:
            arguments["random_state" if name == "seed" else name] = (
                column(value) if name in ("weights", "label") else value
            )
    return arguments
