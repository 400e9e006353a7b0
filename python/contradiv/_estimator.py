"""What `ProductOfExperts` and `ProductClassifier` are built on: a fitted model, and the tasks and rows for it."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._arguments import Arguments
from ._mpi import Ranks
from ._options import RandomState, from_command, seed_of, threads_of
from ._paths import is_path
from ._rows_in import Rows, to_table
from ._table import Table
from ._task import Task

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


# Pickles of earlier releases name this class, its module and its fields.
@dataclass
class Fitted:
    model: _native.Model
    # What holds new rows: see `template`.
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
    def _wrapping(cls, model: _native.Model) -> Self:
        estimator = cls()._adopt(Fitted(model))
        return estimator.set_params(**estimator.options_)  # type: ignore[no-any-return]

    def _adopt(self, fitted: Fitted) -> Self:
        table_kind, names, is_named = fitted.model.training_columns()
        description = json.loads(fitted.model.describe())
        self._fitted = fitted
        for stale in ["n_features_in_", "feature_names_in_", "stop_", "valid_"]:
            self.__dict__.pop(stale, None)
        if table_kind != "lines":
            self.n_features_in_ = len(names)
        if is_named:
            self.feature_names_in_ = np.array(names, dtype=object)
        self.experts_: list[str] = description["experts"]
        history = description["history"]
        self.options_ = from_command(history[-1]["options"], names if is_named else None) if history else {}
        return self

    def _task(self, random_state: RandomState = 0, comm: "Intracomm | None" = None) -> Task:
        seed, ranks = seed_of(random_state), None if comm is None else Ranks(comm)
        return Task(seed if comm is None else comm.bcast(seed), threads_of(self.n_jobs, ranks), self.verbose, ranks)

    def _table(self, X: Rows, task: Task) -> _native.Table:
        """Rows for the fitted model."""
        check_is_fitted(self)
        table, model = to_table(X, task, self._fitted.model), self._fitted.model
        table_kind, names, is_named = model.training_columns()
        is_by_position = (
            table_kind == "table" and not (is_named and table.names) and not (is_path(X) or isinstance(X, Table))
        )
        if (
            is_by_position
            and table.shape[1] != len(names)
            and table.shape[1] != len(json.loads(model.describe())["columns"])
        ):
            raise ValueError(
                f"X has {table.shape[1]} features, but {type(self).__name__} is expecting {len(names)} features "
                "as input"
            )
        return table
