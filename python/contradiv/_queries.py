"""What can be asked of any fitted product."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._cells import to_numpy
from ._description import description_of
from ._estimator import Estimator
from ._options import RandomState
from ._paths import Path
from ._results import Evaluation, Report
from ._rows_in import Rows, weighted
from ._rows_out import changed_rows, new_rows
from ._task import Task

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


class Queries(Estimator):
    def _chain_options(self, **options: object) -> dict[str, object]:
        return {"device": self.device, "precision": self.precision, **options}

    def _sampling_task(self, random_state: RandomState) -> Task:
        return self._task(self.random_state if random_state is None else random_state)

    def evaluate(
        self,
        X: Rows,
        *,
        sample_weight: ArrayLike | None = None,
        log_z: str | None = None,
        temperatures: int | None = None,
        chains: int | None = None,
        random_state: RandomState = 0,
        comm: "Intracomm | None" = None,
    ) -> Evaluation:
        """Find the mean log-likelihood of some rows, and how far to trust it. It warns if log Z is not reliable.

        Parameters
        ----------
        X : rows
            A row with missing cells counts by the marginal of its filled ones.
        sample_weight : array-like, optional
            A weight for each row.
        log_z : {"exact", "quadrature", "ais"}, optional
            By default log Z is exact if that takes seconds, and otherwise annealed.
        temperatures : int, optional
            The annealing steps in each direction. By default a short pilot run decides.
        chains : int, optional
            The annealing chains in each direction: 100 by default.
        random_state : int, RandomState, Generator or None, default=0
            The seed of the annealing.
        comm : mpi4py.MPI.Intracomm, optional
            Divides the annealing chains among its ranks, which must all make this call.

        Returns
        -------
        Evaluation
        """
        with self._task(random_state, comm) as task:
            table = weighted(self._table_for_model(X, task), sample_weight)
            options = self._chain_options(log_z=log_z, temperatures=temperatures, chains=chains)
            return Evaluation(**json.loads(self._model.evaluate(table, options, task)))

    def score_samples(
        self,
        X: Rows,
        *,
        unnormalized: bool = False,
        log_z: str | None = None,
        temperatures: int | None = None,
        chains: int | None = None,
    ) -> NDArray[np.float64]:
        """Give each row's log-probability, in nats and in the data's own units. It warns if log Z is not reliable.

        Parameters
        ----------
        X : rows
            A row with missing cells gets the marginal of its filled ones.
        unnormalized : bool, default=False
            Leaves out log Z, which ranking rows does not need.
        log_z, temperatures, chains : optional
            As in `evaluate`. Without them, a reliable log Z is found once and then kept.

        Returns
        -------
        ndarray of shape (rows,)
        """
        with self._task() as task:
            table, fitted, is_default = (
                self._table_for_model(X, task),
                self._fitted,
                (log_z, temperatures, chains) == (None,) * 3,
            )
            if unnormalized or (is_default and fitted.log_z is not None):
                scores: NDArray[np.float64] = to_numpy(fitted.model.score_unnormalized(table, task))[:, 0]
                return scores if unnormalized or fitted.log_z is None else scores - fitted.log_z
            options = self._chain_options(log_z=log_z, temperatures=temperatures, chains=chains)
            normalized, found, is_reliable = fitted.model.score(table, options, task)
        has_one_log_z = table.kind != "lines" and not self.describe()["classes"]
        if is_default and is_reliable and has_one_log_z:
            fitted.log_z = found
        return to_numpy(normalized)[:, 0]

    def _draw(self, n_samples: int, steps: int | None, sampler: str | None, random_state: RandomState) -> _native.Table:
        if n_samples < 1:
            raise ValueError(f"n_samples must be at least 1, not {n_samples}")
        with self._sampling_task(random_state) as task:
            return self._model.sample(n_samples, self._chain_options(steps=steps, sampler=sampler), task)

    def _new_rows(self, table: _native.Table) -> Any:
        return new_rows(table, self._fitted.like)

    def sample_given(self, X: Rows, copies: int = 1, *, random_state: RandomState = None) -> Any:
        """Keep each row's filled cells, and draw its missing ones.

        Parameters
        ----------
        X : rows
            A frame may leave out columns, which are then drawn too.
        copies : int, default=1
            How many samples to draw for each row.
        random_state : int, RandomState or Generator, optional
            By default, the estimator's.

        Returns
        -------
        rows
            In the kind of container that `X` is.
        """
        with self._sampling_task(random_state) as task:
            return changed_rows(self._model.sample_given(self._table_for_model(X, task), copies, task), X)

    def reconstruct(
        self, X: Rows, steps: int = 1, *, sampler: str | None = None, random_state: RandomState = None
    ) -> Any:
        """Give each row after a few steps of a chain that starts at it, as contrastive divergence sees it.

        Parameters
        ----------
        X : rows
            Where the chains start.
        steps : int, default=1
            The steps of each chain.
        sampler : {"gibbs", "hmc", "metropolis", "agreement"}, optional
            How chains move.
        random_state : int, RandomState or Generator, optional
            By default, the estimator's.

        Returns
        -------
        rows
            In the kind of container that `X` is.
        """
        with self._sampling_task(random_state) as task:
            return changed_rows(
                self._model.reconstruct(
                    self._table_for_model(X, task), self._chain_options(steps=steps, sampler=sampler), task
                ),
                X,
            )

    def impute(self, X: Rows) -> Any:
        """Fill each missing cell, given the rest of its row, and leave every other cell as it is.

        A real cell gets its conditional mean, a count the whole number nearest to that, and any other its likeliest
        value.

        Parameters
        ----------
        X : rows
            NaN, None and null are missing. In a list of strings, so are ``?`` and ``_`` in text, and ``X`` in an
            alignment.

        Returns
        -------
        rows
            A copy, in the kind of container that `X` is. A frame keeps its index and its types.
        """
        with self._task() as task:
            return changed_rows(self._model.fill(self._table_for_model(X, task), task), X)

    def report(
        self,
        X: Rows,
        *,
        train: Rows = None,
        samples: int | None = None,
        steps: int | None = None,
        image_shape: Sequence[int] | None = None,
        log_z: str | None = None,
        temperatures: int | None = None,
        chains: int | None = None,
        random_state: RandomState = 0,
    ) -> Report:
        """Check the model against some rows, which are best held out from its training.

        Parameters
        ----------
        X : rows
            The rows to check it against.
        train : rows, optional
            Its training rows, to check the samples for copies of them.
        samples : int, optional
            How many samples to compare with the rows: by default from 1,000 to 20,000, by their cost.
        steps : int, optional
            The steps of each sample's chain.
        image_shape : (int, int), optional
            The height and width of a row that is a picture.
        log_z, temperatures, chains, random_state : optional
            As in `evaluate`.

        Returns
        -------
        Report
        """
        with self._task(random_state) as task:
            options = self._chain_options(
                train=None if train is None else self._table_for_model(train, task),
                samples=samples,
                steps=steps,
                image_shape=image_shape,
                log_z=log_z,
                temperatures=temperatures,
                chains=chains,
            )
            return Report(self._model.report(self._table_for_model(X, task), options, task))

    def describe(self) -> dict[str, Any]:
        """Give the fields of ``contradiv info --json``: the columns, the experts and the history of training."""
        return description_of(self._model)

    def arrays(self) -> dict[str, NDArray[np.float64]]:
        """Give a copy of the parameters, by name. A binary RBM's have scikit-learn's names."""
        return dict(self._model.arrays())

    def filters(self) -> NDArray[np.float64]:
        """Give a row for each expert's weights, mean or filter, scaled to at most 1. `write` draws them as a PNG."""
        return to_numpy(self._model.filters())

    def export(self, path: Path) -> None:
        """Write `arrays` as an NPZ file."""
        self._model.export(path)

    def save(self, path: Path) -> None:
        """Write the model, for `load` and for the command. A failure leaves any earlier file as it was."""
        self._model.save(path)
