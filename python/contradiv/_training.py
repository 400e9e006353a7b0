"""Training a product, all at once or in pieces."""

import copy
import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._estimator import Estimator, Fitted
from ._messages import warn
from ._options import to_native
from ._results import Epoch, Evaluation
from ._rows_in import Rows, labelled, to_table, weighted
from ._rows_out import template
from ._task import Task

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


Callback: TypeAlias = Callable[[Epoch], object]


class Training(Estimator):
    def _training_table(
        self, X: Rows, labels: _native.Table | None, sample_weight: ArrayLike | None, task: Task
    ) -> _native.Table:
        return weighted(labelled(to_table(X, task, patches=self.patches), labels), sample_weight)

    def _fit(
        self,
        X: Rows,
        labels: _native.Table | None,
        sample_weight: ArrayLike | None,
        callbacks: Callback | Sequence[Callback],
        comm: "Intracomm | None",
    ) -> Self:
        like = template(X)
        listeners = [callbacks] if callable(callbacks) else list(callbacks)

        def on_epoch(done: int, total: int, model: _native.Model) -> bool:
            epoch = Epoch(done, total, copy.copy(self)._adopt(Fitted(model, like)))
            answers = [listener(epoch) for listener in listeners]
            return any(answer is True or answer is np.True_ for answer in answers)

        with self._task(self.random_state, comm) as task:
            task.on_epoch = on_epoch if listeners else None
            if self.resume and self.random_state is None:
                task.seed = None
            table = self._training_table(X, labels, sample_weight, task)
            options = to_native(self.get_params(deep=False), table.names, table.shape[1])
            options["valid"] = None if self.valid is None else to_table(self.valid, task, table)
            model, ending, was_interrupted = _native.train(table, options, task)
        self._adopt(Fitted(model, like))
        stop, valid = json.loads(ending)
        self.stop_: str = stop
        self.valid_: Evaluation | None = valid and Evaluation(**valid)
        if was_interrupted:
            warn("training was interrupted; the model is as it was at that moment")
        return self

    def _partial_fit(self, X: Rows, labels: _native.Table | None, sample_weight: ArrayLike | None) -> Self:
        arguments = {**self.get_params(deep=False), "valid": None, "resume": False, "schedule": None}
        with self._task(self.random_state) as task:
            if self.__sklearn_is_fitted__():
                table, like = weighted(labelled(self._table(X, task), labels), sample_weight), self._fitted.like
                _, names, is_named = self._fitted.model.training_columns()
                options = to_native(arguments, names if is_named else None, len(names))
                trainer = self._fitted.trainer or _native.Trainer.from_model(self._fitted.model)
            else:
                table, like = self._training_table(X, labels, sample_weight, task), template(X)
                options = to_native(arguments, table.names, table.shape[1])
                trainer = _native.Trainer.start(table, options, task)
            return self._adopt(Fitted(trainer.learn(table, options, task), like, trainer))
