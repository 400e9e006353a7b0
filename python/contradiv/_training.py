"""Training a product, all at once or in pieces."""

import copy
import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._description import training_columns_of
from ._estimator import Estimator, Fitted
from ._messages import warn
from ._options import to_native
from ._results import Epoch, Evaluation
from ._rows_in import Rows, labelled, to_table, weighted
from ._rows_out import template_of

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


Callback: TypeAlias = Callable[[Epoch], object]


def warn_of_interruption() -> None:
    warn("training was interrupted; the model is as it was at that moment")


class Training(Estimator):
    def _fit(
        self,
        X: Rows,
        labels: _native.Table | None,
        sample_weight: ArrayLike | None,
        callbacks: Callback | Sequence[Callback],
        comm: "Intracomm | None",
    ) -> Self:
        template = template_of(X)
        callback_list = [callbacks] if callable(callbacks) else list(callbacks)

        def on_epoch(done: int, total: int, model: _native.Model) -> bool:
            epoch = Epoch(done, total, copy.copy(self)._set_fitted(Fitted(model, template)))
            answers = [callback(epoch) for callback in callback_list]
            return any(answer is True or answer is np.True_ for answer in answers)

        with self._task(self.random_state, comm) as task:
            task.on_epoch = on_epoch if callback_list else None
            if self.resume and self.random_state is None:
                task.seed = None
            table = weighted(labelled(to_table(X, task, patches=self.patches), labels), sample_weight)
            options = to_native(self.get_params(deep=False), table.names, table.shape[1])
            options["valid"] = None if self.valid is None else to_table(self.valid, task, table)
            model, ending, was_interrupted = _native.train(table, options, task)
        self._set_fitted(Fitted(model, template))
        stop, valid = json.loads(ending)
        self.stop_: str = stop
        self.valid_: Evaluation | None = valid and Evaluation(**valid)
        if was_interrupted:
            warn_of_interruption()
        return self

    def _partial_fit(self, X: Rows, labels: _native.Table | None, sample_weight: ArrayLike | None) -> Self:
        arguments = {**self.get_params(deep=False), "valid": None, "resume": False, "schedule": None}
        fitted = self._fitted if self.__sklearn_is_fitted__() else None
        with self._task(self.random_state) as task:
            table = self._table_for_model(X, task) if fitted else to_table(X, task, patches=self.patches)
            table = weighted(labelled(table, labels), sample_weight)
            if fitted:
                template, columns = fitted.like, training_columns_of(fitted.model)
                options = to_native(arguments, columns.names, columns.count)
                trainer = fitted.trainer or _native.Trainer.from_model(fitted.model)
            else:
                template, options = template_of(X), to_native(arguments, table.names, table.shape[1])
                trainer = _native.Trainer.start(table, options, task)
            return self._set_fitted(Fitted(trainer.learn(table, options, task), template, trainer))
