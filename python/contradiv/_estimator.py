"""What `ProductOfExperts` and `ProductClassifier` are built on: a fitted model, and the tasks and rows for it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._arguments import Arguments
from ._description import description_of, training_columns_of
from ._mpi import Ranks
from ._options import RandomState, from_command, seed_of, threads_of
from ._rows_in import Rows, is_path_or_table, to_table
from ._task import Task

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


# Pickles of earlier releases name this class, its module and its fields.
@dataclass
class Fitted:
    model: _native.Model
    # The `template_of` the training rows.
    like: Any = None
    trainer: _native.Trainer | None = None
    # Kept once it has been found reliable.
    log_z: float | None = None


class Estimator(Arguments):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    @property
    def _model(self) -> _native.Model:
        check_is_fitted(self)
        return self._fitted.model

    @classmethod
    def _from_native(cls, model: _native.Model) -> Self:
        estimator = cls()._set_fitted(Fitted(model))
        return estimator.set_params(**estimator.options_)  # type: ignore[no-any-return]

    def _set_fitted(self, fitted: Fitted) -> Self:
        columns, description = training_columns_of(fitted.model), description_of(fitted.model)
        self._fitted = fitted
        for stale in ["n_features_in_", "feature_names_in_", "stop_", "valid_"]:
            self.__dict__.pop(stale, None)
        if columns.table_kind != "lines":
            self.n_features_in_ = columns.count
        if columns.names is not None:
            self.feature_names_in_ = np.array(columns.names, dtype=object)
        self.experts_: list[str] = description["experts"]
        history = description["history"]
        self.options_ = from_command(history[-1]["options"], columns.names) if history else {}
        return self

    def _task(self, random_state: RandomState = 0, comm: "Intracomm | None" = None) -> Task:
        seed, ranks = seed_of(random_state), None if comm is None else Ranks(comm)
        return Task(seed if comm is None else comm.bcast(seed), threads_of(self.n_jobs, ranks), self.verbose, ranks)

    def _table_for_model(self, X: Rows, task: Task) -> _native.Table:
        model = self._model
        table, columns = to_table(X, task, model), training_columns_of(model)
        is_by_name = columns.names is not None and bool(table.names)
        is_by_position = columns.table_kind == "table" and not is_by_name and not is_path_or_table(X)
        width = table.shape[1]
        if is_by_position and width != columns.count and width != len(description_of(model)["columns"]):
            raise ValueError(
                f"X has {width} features, but {type(self).__name__} is expecting {columns.count} features as input"
            )
        return table
