"""What `ProductOfExperts` and `ProductClassifier` share in training: their arguments, and their fitted state."""

import copy
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._convert import Path, Rows, is_path, template, to_table
from ._messages import warn
from ._mpi import Ranks
from ._options import from_command, to_native
from ._results import Epoch, Evaluation
from ._table import Table
from ._task import RandomState, Task, seed_of, threads_of

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

Column: TypeAlias = str | int
Duration: TypeAlias = float | str | timedelta
Callback: TypeAlias = Callable[[Epoch], object]


@dataclass
class Fitted:
    model: _native.Model
    # What holds new rows: see `template`.
    like: Any = None
    trainer: _native.Trainer | None = None
    # Kept once it has been found reliable.
    log_z: float | None = None


class Estimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        experts: str | Sequence[str] | None = None,
        *,
        method: str | None = None,
        steps: int | str | None = None,
        sampler: str | None = None,
        batch: int | None = None,
        chains: int | None = None,
        epochs: int | None = None,
        optimizer: str | None = None,
        rate: float | None = None,
        schedule: str | None = None,
        no_centering: bool = False,
        l1: float | None = None,
        l2: float | None = None,
        sparsity: float | None = None,
        effort: str | None = None,
        valid: Rows = None,
        binarize: str | None = None,
        grey_range: Sequence[float] | None = None,
        returns: str | None = None,
        patches: int | None = None,
        remove_mean: bool = False,
        reweight: float | None = None,
        columns: Mapping[str, str] | Mapping[int, str] | None = None,
        drop: Column | Sequence[Column] | None = None,
        weights: Column | None = None,
        label: Column | None = None,
        checkpoint: Path | None = None,
        checkpoint_every: Duration | None = None,
        resume: bool = False,
        time_limit: Duration | None = None,
        device: str | None = None,
        precision: str | None = None,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: bool | int | None = None,
    ) -> None:
        self.experts = experts
        self.method = method
        self.steps = steps
        self.sampler = sampler
        self.batch = batch
        self.chains = chains
        self.epochs = epochs
        self.optimizer = optimizer
        self.rate = rate
        self.schedule = schedule
        self.no_centering = no_centering
        self.l1 = l1
        self.l2 = l2
        self.sparsity = sparsity
        self.effort = effort
        self.valid = valid
        self.binarize = binarize
        self.grey_range = grey_range
        self.returns = returns
        self.patches = patches
        self.remove_mean = remove_mean
        self.reweight = reweight
        self.columns = columns
        self.drop = drop
        self.weights = weights
        self.label = label
        self.checkpoint = checkpoint
        self.checkpoint_every = checkpoint_every
        self.resume = resume
        self.time_limit = time_limit
        self.device = device
        self.precision = precision
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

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

    def _training_table(
        self, X: Rows, labels: _native.Table | None, sample_weight: ArrayLike | None, task: Task
    ) -> _native.Table:
        return weighted(labelled(to_table(X, task, patches=self.patches), labels), sample_weight)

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


def labelled(table: _native.Table, labels: _native.Table | None) -> _native.Table:
    if labels is not None and labels.shape[0] != table.shape[0]:
        raise ValueError(f"X has {table.shape[0]} rows, but y has {labels.shape[0]} labels")
    return table if labels is None else table.with_labels(labels)


def weighted(table: _native.Table, sample_weight: ArrayLike | None) -> _native.Table:
    if sample_weight is None:
        return table
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.ndim > 1:
        raise ValueError(f"sample_weight has the shape {weights.shape}; give one weight for each row")
    return table.with_weights(np.full(table.shape[0], weights) if weights.ndim == 0 else weights)
