"""Reading and writing data files."""

from collections.abc import Sequence

from . import _native
from ._paths import Path, existing
from ._rows_in import Rows, to_table
from ._table import Table
from ._task import Task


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
