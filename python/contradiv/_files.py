"""Reading, writing and splitting rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse

from . import _native
from ._convert import Path, Rows, changed_rows, existing, to_table
from ._table import Table
from ._task import RandomState, Task, seed_of


def read(
    path: Path,
    *,
    format: str | None = None,
    array: str | None = None,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    patches: int | None = None,
    missing: str | None = None,
) -> Table:
    """Read a data file, or a folder of PNG pictures, as the command does.

    Parameters
    ----------
    path : str or path
        The file. Its extension chooses the format, under any ``.gz``.
    format : str, optional
        csv, tsv, npy, npz, idx, parquet, mtx, libsvm, fasta, a3m, stockholm, lines or png, whatever the name says.
    array : str, optional
        Which array of an NPZ file to take.
    header : bool, optional
        Whether the first row of a text table names the columns.
    separator : {"comma", "tab", "semicolon", "bar", "space"}, optional
        What stands between the cells of a text table.
    decimal : {"point", "comma"}, optional
        The decimal mark of a text table.
    patches : int, optional
        Cuts pictures into square patches of this side, each a row.
    missing : str, optional
        The character that stands for a hidden symbol in lines of text.

    Returns
    -------
    Table
    """
    options = {
        "format": format,
        "array": array,
        "header": header,
        "separator": separator,
        "decimal": decimal,
        "patches": patches,
        "missing": missing,
    }
    with Task(verbose=None) as task:
        return Table(_native.read(existing(path), options, None, task))


def write(path: Path, X: Rows, *, format: str | None = None, image_shape: Sequence[int] | None = None) -> None:
    """Write rows in any format that `read` takes. A ``.png`` name gives a mosaic with a picture for each row.

    Parameters
    ----------
    path : str or path
        The file. A failure leaves any earlier one as it was.
    X : rows
        An array, a sparse matrix, a frame, a list of strings or a `Table`.
    format : str, optional
        The format, whatever the name says.
    image_shape : (int, int), optional
        The height and width of each picture in a mosaic.
    """
    to_table(X, Task()).write(path, {"format": format, "image_shape": image_shape})


def split(
    X: Rows, *, test: float = 0.2, by: str | None = None, returns: str | None = None, random_state: RandomState = 0
) -> tuple[Any, Any]:
    """Divide rows into training and test rows, such that the one does not give the other away.

    Parameters
    ----------
    X : rows
        An array, a sparse matrix, a frame, a list of strings, a `Table` or the path of a file.
    test : float, default=0.2
        The share of the rows to hold out.
    by : str, optional
        random, blocks:N, last, identity:0.8 or group:COLUMN. By default, what suits the data.
    returns : {"log", "percent-log"}, optional
        Turns prices into returns first, since a gap that a split leaves would make a false return.
    random_state : int, RandomState, Generator or None, default=0
        The seed.

    Returns
    -------
    train, test
        In the kind of container that `X` is, each in its original order. A path gives a `Table`.
    """
    with Task(seed_of(random_state)) as task:
        parts = to_table(X, task).split({"test": test, "by": by, "returns": returns}, task)
    if returns is None and (scipy.sparse.issparse(X) or (isinstance(X, np.ndarray) and X.ndim > 1)):
        rows = X if isinstance(X, np.ndarray) else X.tocsr()
        return rows[parts[0].origins()], rows[parts[1].origins()]
    return changed_rows(parts[0], X), changed_rows(parts[1], X)
