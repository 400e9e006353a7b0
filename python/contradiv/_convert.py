"""From whatever holds a user's rows to a native table, and back to the same kind of thing."""

import io
import os
import re
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
from sklearn.utils import check_array

from . import _native
from ._frames import Pandas, Polars, frames_of, spelled
from ._table import Table, to_numpy
from ._task import Task

Rows: TypeAlias = Any
"""An array, a sparse matrix, a pandas or Polars frame, a list of strings, a `Table`, or the path of a file."""

Path: TypeAlias = str | os.PathLike[str]

_READ_IN_PLACE = [np.float64, np.float32, np.uint8, np.int8, np.int16, np.int32, np.int64]
_RESIDUES = re.compile(r"[A-Z.-]+")


def is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def is_strings(data: Rows) -> bool:
    is_flat = isinstance(data, list | tuple) or len(getattr(data, "shape", ())) == 1
    return is_flat and len(data) > 0 and isinstance(next(iter(data)), str)


def existing(path: Path) -> Path:
    """Raises Python's own error for a file that is not there."""
    os.stat(path)
    return path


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
    if is_strings(data):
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
        columns = [[None if cell is None or cell != cell else spelled(cell) for cell in own] for own in array.T]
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
    table_kind = like and (like.kind if isinstance(like, _native.Table) else like.training_columns()[0])
    if table_kind is None and len(set(map(len, strings))) == 1 and all(map(_RESIDUES.fullmatch, strings)):
        table_kind = "alignment"
    if table_kind == "alignment":
        text, format = "".join(f">{row}\n{string}\n" for row, string in enumerate(strings)), "fasta"
    else:
        text, format = "\n".join(strings), "lines"
    return _native.read(("the sequences", text.encode()), {"format": format}, None, task)


def template(data: Rows) -> Any:
    """What later results need in order to look like these rows."""
    if frames := frames_of(data):
        return frames.template(data)
    return None if is_path(data) or isinstance(data, Table) else np.empty(0)


def new_rows(table: _native.Table, like: Any) -> Any:
    """Rows that a model has made. Without a template, named columns make a frame if they can."""
    if table.kind != "table":
        return table.sequences()
    if frames := frames_of(like):
        return frames.from_table(table, like)
    for name, library in [("pandas", Pandas), ("polars", Polars)]:
        if like is None and table.names and find_spec(name):
            return library(import_module(name)).from_table(table)
    return to_numpy(table)


def changed_rows(table: _native.Table, data: Rows) -> Any:
    """Rows that come from those of `data`, in the same kind of container."""
    if is_path(data) or isinstance(data, Table):
        return Table(table)
    if frames := frames_of(data):
        rows = frames.take(data, table.origins().astype(np.intp))
        return frames.from_table(table, rows, rows)
    if table.kind != "table":
        return table.sequences()
    array = to_numpy(table)
    is_pictures = getattr(data, "ndim", 2) > 2 and np.prod(data.shape[1:]) == array.shape[1]
    return array.reshape(-1, *data.shape[1:]) if is_pictures else array
