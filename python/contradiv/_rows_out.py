"""From a native table to the kind of container that the user gave."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from . import _native
from ._cells import to_numpy
from ._frames import FRAME_LIBRARIES, frames_of
from ._rows_in import Rows, is_path_or_table
from ._table import Table


def template_of(data: Rows) -> Any:
    """What later results need in order to resemble these rows."""
    if frames := frames_of(data):
        return frames.template_of(data)
    return None if is_path_or_table(data) else np.empty(0)


def new_rows(table: _native.Table, template: Any) -> Any:
    """Rows that a model has made. Without a template, named columns make a frame if they can."""
    if table.kind != "table":
        return table.sequences()
    if frames := frames_of(template):
        return frames.from_table(table, template)
    for name, adapter in FRAME_LIBRARIES.items():
        if template is None and table.names and find_spec(name):
            return adapter(import_module(name)).from_table(table)
    return to_numpy(table)


def changed_rows(table: _native.Table, data: Rows) -> Any:
    """Rows that come from those of `data`, in the same kind of container."""
    if is_path_or_table(data):
        return Table(table)
    if frames := frames_of(data):
        rows = frames.take(data, table.origins().astype(np.intp))
        return frames.from_table(table, rows, rows)
    if table.kind != "table":
        return table.sequences()
    array = to_numpy(table)
    is_pictures = getattr(data, "ndim", 2) > 2 and np.prod(data.shape[1:]) == array.shape[1]
    return array.reshape(-1, *data.shape[1:]) if is_pictures else array
