"""Rows as a file has them."""

from typing import TYPE_CHECKING, Any, NoReturn, cast

from numpy.typing import NDArray

from . import _native
from ._cells import to_numpy
from ._frames import Pandas, Polars

if TYPE_CHECKING:
    import pandas
    import polars


class Table:
    """Rows that `read` has taken from a file. Every function and method that takes rows takes one.

    It holds them compactly, with what their format says of them: that they are pictures, say, or aligned sequences.
    """

    def __init__(self, rows: _native.Table) -> None:
        self._rows = rows

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return self._rows.shape

    @property
    def names(self) -> list[str] | None:
        """The names of the columns, if they have any."""
        return self._rows.names

    def __deepcopy__(self, memo: object) -> "Table":
        # It never changes, and `sklearn.clone` copies every argument.
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Table cannot be pickled; give its file's path, or use `to_pandas` or `to_numpy`")

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return "<contradiv.Table of {} x {}>".format(*self.shape)

    def to_numpy(self) -> NDArray[Any]:
        """Copy the cells into an array: of floats, with NaN for missing ones, or of objects if any is text."""
        return to_numpy(self._rows)

    def to_pandas(self) -> "pandas.DataFrame":
        """Copy the cells into a pandas frame, after any that name the rows."""
        import pandas

        return cast(pandas.DataFrame, Pandas(pandas).from_table(self._rows.with_keys_as_columns()))

    def to_polars(self) -> "polars.DataFrame":
        """Copy the cells into a Polars frame, after any that name the rows."""
        import polars

        return cast(polars.DataFrame, Polars(polars).from_table(self._rows.with_keys_as_columns()))
