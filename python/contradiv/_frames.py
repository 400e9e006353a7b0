"""The columns of pandas and Polars frames, out and in. Neither library is imported unless its user has."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._cells import Cells, cell_text, cells_of


class Frames(ABC):
    """One library's frames."""

    def __init__(self, library: Any) -> None:
        self.library = library

    @abstractmethod
    def series(self, frame: Any) -> list[Any]: ...

    @abstractmethod
    def numbers(self, series: Any) -> NDArray[np.float64] | None:
        """With NaN for missing cells, if the series is one of numbers or booleans."""

    @abstractmethod
    def values(self, series: Any) -> list[object]:
        """With None for missing cells."""

    @abstractmethod
    def categories(self, series: Any) -> list[object] | None: ...

    @abstractmethod
    def dtype_kind(self, series: Any) -> str:
        """NumPy's letter for its type: T for text, and O for anything else that is no number."""

    @abstractmethod
    def take(self, frame: Any, rows: NDArray[np.intp]) -> Any: ...

    @abstractmethod
    def build(self, names: Sequence[object], series: Sequence[Any], rows_of: Any = None) -> Any:
        """A frame, with the row names of `rows_of`."""

    def template_of(self, frame: Any) -> Any:
        """No rows, and types that say what each column holds."""
        return self.take(frame, np.arange(0))

    def cells(self, series: Any) -> Cells:
        numbers = self.numbers(series)
        return (
            [None if value is None else cell_text(value) for value in self.values(series)]
            if numbers is None
            else numbers
        )

    def to_table(self, frame: Any) -> _native.Table:
        series = self.series(frame)
        table = _native.Table.from_columns(len(frame), [self.cells(own) for own in series])
        declared = [(column, self.categories(own)) for column, own in enumerate(series)]
        table = table.with_categories([(column, list(map(cell_text, own))) for column, own in declared if own])
        is_named = any(isinstance(name, str) for name in frame.columns)
        return table.with_names([str(name) for name in frame.columns]) if is_named else table

    def from_table(self, table: _native.Table, template: Any = None, rows_of: Any = None) -> Any:
        """Each column takes the type of its namesake in `template`, and is kept whole if `rows_of` has it unchanged."""
        numbered = list(range(table.shape[1]))
        names: Sequence[object] = table.names or numbered
        originals = (
            {} if template is None else dict(zip(map(str, template.columns), self.series(template), strict=True))
        )
        if table.names is None and len(originals) == len(numbered):
            names = list(template.columns)
        series = []
        for column, name in enumerate(names):
            original = originals.get(str(name))
            is_kept = (
                original is not None
                and template is rows_of
                and _are_equal(self.cells(original), cells_of(table, column))
            )
            series.append(original if is_kept else self._restored(table, column, original))
        return self.build(names, series, rows_of)

    def _restored(self, table: _native.Table, column: int, original: Any) -> Any:
        numbers, kind = table.numbers(column), "" if original is None else self.dtype_kind(original)
        if original is not None and (categories := self.categories(original)) is not None:
            by_text = {cell_text(category): category for category in categories}
            return self.library.Series(
                [text and by_text.get(text, text) for text in table.texts(column)], dtype=original.dtype
            )
        held = [value for value in self.values(original) if value is not None] if kind == "O" else []
        if numbers is None or kind == "T" or any(isinstance(value, str) for value in held):
            return self.library.Series(table.texts(column))
        if held and all(isinstance(value, bool | np.bool_) for value in held):
            return self.library.Series([None if np.isnan(number) else bool(number) for number in numbers])
        if kind == "f":
            return self.library.Series(numbers, dtype=original.dtype)
        if kind in ("b", "i", "u") and np.all(numbers == np.round(numbers)):
            return self.library.Series(numbers.astype(bool if kind == "b" else np.int64), dtype=original.dtype)
        return self.library.Series(numbers)


def _are_equal(first: Cells, second: Cells) -> bool:
    if isinstance(first, list) or isinstance(second, list):
        return isinstance(first, list) and isinstance(second, list) and first == second
    return np.array_equal(first, second, equal_nan=True)


class Pandas(Frames):
    def template_of(self, frame: Any) -> Any:
        typed = [own.convert_dtypes() if own.dtype == object else own for own in self.series(frame)]
        return self.build(frame.columns, [own.iloc[:0] for own in typed])

    def series(self, frame: Any) -> list[Any]:
        return [series for _, series in frame.items()]

    def numbers(self, series: Any) -> NDArray[np.float64] | None:
        series = series.convert_dtypes() if series.dtype == object else series
        return np.asarray(series.to_numpy(np.float64, na_value=np.nan)) if self.dtype_kind(series) in "biuf" else None

    def values(self, series: Any) -> list[object]:
        return list(series.astype(object).where(series.notna(), None))

    def categories(self, series: Any) -> list[object] | None:
        return list(series.cat.categories) if series.dtype == "category" else None

    def dtype_kind(self, series: Any) -> str:
        return "T" if isinstance(series.dtype, self.library.StringDtype) else str(series.dtype.kind)

    def take(self, frame: Any, rows: NDArray[np.intp]) -> Any:
        return frame.take(rows)

    def build(self, names: Sequence[object], series: Sequence[Any], rows_of: Any = None) -> Any:
        columns = {place: own.array for place, own in enumerate(series)}
        return self.library.DataFrame(columns, index=None if rows_of is None else rows_of.index).set_axis(names, axis=1)


class Polars(Frames):
    def series(self, frame: Any) -> list[Any]:
        return list(frame.get_columns())

    def numbers(self, series: Any) -> NDArray[np.float64] | None:
        return np.asarray(series.cast(self.library.Float64).to_numpy()) if self.dtype_kind(series) in "bif" else None

    def values(self, series: Any) -> list[object]:
        return list(series.to_list())

    def categories(self, series: Any) -> list[object] | None:
        if series.dtype == self.library.Enum:
            return list(series.dtype.categories)
        is_categorical = series.dtype == self.library.Categorical
        return sorted(series.drop_nulls().unique().to_list()) if is_categorical else None

    def dtype_kind(self, series: Any) -> str:
        if series.dtype.is_numeric():
            return "i" if series.dtype.is_integer() else "f"
        return "b" if series.dtype == self.library.Boolean else "T" if series.dtype == self.library.String else "O"

    def take(self, frame: Any, rows: NDArray[np.intp]) -> Any:
        return frame[rows]

    def build(self, names: Sequence[object], series: Sequence[Any], rows_of: Any = None) -> Any:
        return self.library.DataFrame([own.alias(str(name)) for name, own in zip(names, series, strict=True)])


FRAME_LIBRARIES: dict[str, type[Frames]] = {"pandas": Pandas, "polars": Polars}


def frames_of(data: object) -> Frames | None:
    """The library of which this is a frame."""
    for name, adapter in FRAME_LIBRARIES.items():
        if (library := sys.modules.get(name)) and isinstance(data, library.DataFrame):
            return adapter(library)
    return None
