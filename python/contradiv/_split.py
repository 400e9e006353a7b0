"""Dividing rows into training and test rows."""

from typing import Any

import numpy as np
import scipy.sparse

from ._options import RandomState, seed_of
from ._rows_in import Rows, to_table
from ._rows_out import changed_rows
from ._task import Task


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
