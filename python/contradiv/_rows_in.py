"""From whatever holds a user's rows to a native table."""

import io
import re
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from . import _native
from ._cells import cell_text
from ._description import training_columns_of
from ._frames import frames_of
from ._paths import existing, is_path
from ._table import Table
from ._task import Task

Rows: TypeAlias = Any
"""An array, a sparse matrix, a pandas or Polars frame, a list of strings, a `Table`, or the path of a file."""

_READ_IN_PLACE = [np.float64, np.float32, np.uint8, np.int8, np.int16, np.int32, np.int64]
_RESIDUES = re.compile(r"[A-Z.-]+")


def is_path_or_table(data: Rows) -> bool:
    return is_path(data) or isinstance(data, Table)


def _is_strings(data: Rows) -> bool:
    is_flat = isinstance(data, list | tuple) or len(getattr(data, "shape", ())) == 1
    return is_flat and len(data) > 0 and isinstance(next(iter(data)), str)


def to_table(
    data: Rows, task: Task, like: _native.Model | _native.Table | None = None, patches: int | None = None
) -> _native.Table:
    """`like` is the model or table that these rows go with."""
    if is_path(data):
        return _native.read(existing(data), {"patches": patches}, like, task)
    if isinstance(data, Table):
        return data._rows
    if np.ma.isMaskedArray(data):
        data = np.ma.filled(data.astype(np.float64), np.nan)
    if isinstance(data, np.ndarray) and data.ndim > 2:
        np.save(file := io.BytesIO(), data)
        return _native.read(("the pictures", file.getvalue()), {"patches": patches}, like, task)
    if patches is not None:
        raise ValueError("`patches` needs pictures: a file, a folder, or an array of pictures x height x width")
    if frames := frames_of(data):
        return frames.to_table(data)
    if _is_strings(data):
        return _from_strings(list(data), like, task)
    if scipy.sparse.issparse(data):
        entries = check_array(data, accept_sparse="coo", dtype=np.float64, ensure_all_finite="allow-nan")
        return _native.Table.from_entries(
            entries.shape, entries.row.astype(np.int64), entries.col.astype(np.int64), entries.data
        )
    return _from_array(data)


def _from_array(data: Rows) -> _native.Table:
    array = (
        check_array(data, dtype=None, ensure_all_finite=False) if not _is_mixed(data) else np.array(data, dtype=object)
    )
    if array.dtype.kind in "UO" and any(isinstance(cell, str) for cell in array.flat):
        # NaN alone differs from itself.
        columns = [[None if cell is None or cell != cell else cell_text(cell) for cell in own] for own in array.T]
        return _native.Table.from_columns(len(array), [_as_numbers(own) for own in columns])
    array = array.view(np.uint8) if array.dtype == bool else array
    is_readable = array.dtype in _READ_IN_PLACE and array.flags.aligned
    return _native.Table.from_array(array if is_readable else array.astype(np.float64))


def _is_mixed(data: Rows) -> bool:
    """NumPy would turn the numbers and gaps of such nested lists into text."""
    rows = data if isinstance(data, list | tuple) else []
    return any(isinstance(cell, str) for row in rows if isinstance(row, list | tuple) for cell in row)


def _as_numbers(texts: list[str | None]) -> Any:
    try:
        return np.array(texts, dtype=np.float64)
    except ValueError:
        return texts


def _from_strings(strings: list[str], like: _native.Model | _native.Table | None, task: Task) -> _native.Table:
    for row, string in enumerate(strings):
        if not isinstance(string, str) or not string.strip() or "\n" in string or "\r" in string:
            raise ValueError(f"sequence {row} is {string!r:.40}; each must be one line of text that is not empty")
    table_kind = like and (like.kind if isinstance(like, _native.Table) else training_columns_of(like).table_kind)
    if table_kind is None and len(set(map(len, strings))) == 1 and all(map(_RESIDUES.fullmatch, strings)):
        table_kind = "alignment"
    if table_kind == "alignment":
        text, format = "".join(f">{row}\n{string}\n" for row, string in enumerate(strings)), "fasta"
    else:
        text, format = "\n".join(strings), "lines"
    return _native.read(("the sequences", text.encode()), {"format": format}, None, task)


def labelled(table: _native.Table, labels: _native.Table | None) -> _native.Table:
    if labels is not None and labels.shape[0] != table.shape[0]:
        raise ValueError(f"X has {table.shape[0]} rows, but y has {labels.shape[0]} labels")
    return table if labels is None else table.with_labels(labels)


def weighted(table: _native.Table, sample_weight: ArrayLike | None) -> _native.Table:
    if sample_weight is None:
        return table
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.ndim > 1:
        raise ValueError(f"sample_weight has the shape {weights.shape}; give one weight for each row")
    return table.with_weights(np.full(table.shape[0], weights) if weights.ndim == 0 else weights)
