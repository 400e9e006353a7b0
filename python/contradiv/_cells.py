"""The cells of a native table, as numbers and as text."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native

Cells = NDArray[np.float64] | list[str | None]


def cell_text(value: object) -> str:
    """A category or label as a file would hold it."""
    if isinstance(value, bool | np.bool_):
        return str(bool(value)).lower()
    return str(int(value)) if isinstance(value, float | np.floating) and value.is_integer() else str(value)


def cells_of(table: _native.Table, column: int) -> Cells:
    numbers = table.numbers(column)
    return table.texts(column) if numbers is None else numbers


def to_numpy(table: _native.Table) -> NDArray[Any]:
    numbers = table.to_array()
    if numbers is not None:
        return numbers
    return np.column_stack([np.array(cells_of(table, column), dtype=object) for column in range(table.shape[1])])
