"""A product for each class."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets, unique_labels

from . import _native
from ._cells import cell_text
from ._estimator import Fitted
from ._messages import warn
from ._options import RandomState
from ._queries import Queries
from ._rows_in import Rows
from ._training import Callback, Training

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


def _parse_labels(labels: list[str]) -> NDArray[Any]:
    """Labels from a file are whole numbers if they all read as such."""
    are_whole = all(label.removeprefix("-").isdecimal() and str(int(label)) == label for label in labels)
    return np.array([int(label) for label in labels] if are_whole else labels)


class ProductClassifier(ClassifierMixin, Training, Queries):  # type: ignore[misc]
    """A product of experts for each class, and a logistic head that weighs their scores.

    It takes the arguments and the rows that `ProductOfExperts` takes. A sixth of each class is kept from its product,
    to fit the head. `evaluate` and `score_samples` give the likelihood under the mixture of the classes.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of `predict_proba`.
    experts_, options_, stop_, valid_, n_features_in_, feature_names_in_
        As in `ProductOfExperts`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> ProductClassifier("gaussian:1", random_state=0).fit(X, y).score(X, y) > 0.9
    True
    """

    def fit(
        self,
        X: Rows,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        callbacks: Callback | Sequence[Callback] = (),
        comm: "Intracomm | None" = None,
    ) -> Self:
        """Train the products and the head. Ctrl-C stops it with a warning, and keeps what it has learned.

        Parameters
        ----------
        X : rows
            The training rows.
        y : array-like, optional
            Each row's class, unless `label` names a column of them.
        sample_weight : array-like, optional
            A weight for each row. A row of weight 0 counts as absent.
        callbacks : callable or list of callables, optional
            Each is given an `Epoch` after every pass of the final run, and may return True to stop it. Set `epochs` to
            be sure of one: with `valid`, a search may keep one of its own trials.
        comm : mpi4py.MPI.Intracomm, optional
            Divides the rows and chains among its ranks. Each makes this call with the same rows, and gets the same
            model.

        Returns
        -------
        self
        """
        labels, classes = self._labels(y)
        # Callbacks are given fitted copies, which need the labels as the user has them.
        self._given_classes = classes
        self._fit(X, labels, sample_weight, callbacks, comm)
        if lost := np.delete(self.classes_, self._places).tolist():
            warn(f"{lost} will never be predicted: each weighs nothing, or is another class in a different spelling")
        return self

    def partial_fit(
        self,
        X: Rows,
        y: ArrayLike | None = None,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Make one pass over these rows, in their order and at a constant rate, from where the model is.

        Parameters
        ----------
        X : rows
            The next piece of the training rows. The first needs two rows of every class, and fixes the columns' kinds.
        y : array-like, optional
            Each row's class, unless `label` names a column of them.
        classes : array-like, optional
            All the classes, to check against.
        sample_weight : array-like, optional
            A weight for each row. A row of weight 0 counts as absent.

        Returns
        -------
        self
        """
        labels, seen = self._labels(y)
        known = self.classes_ if self.__sklearn_is_fitted__() else seen
        if classes is not None and known is not None and not np.array_equal(unique_labels(classes), known):
            raise ValueError(f"the first piece showed the classes {known}, and must show all of {classes!r}")
        self._given_classes = known
        return self._partial_fit(X, labels, sample_weight)

    def _labels(self, y: ArrayLike | None) -> tuple[_native.Table | None, NDArray[Any] | None]:
        if y is None:
            if self.label is None:
                raise ValueError("ProductClassifier requires y to be passed, but the target y is None; or set `label`")
            return None, None
        labels = column_or_1d(y, warn=True)
        check_classification_targets(labels)
        classes, indices = np.unique(labels, return_inverse=True)
        if len(classes) == 1 and not self.__sklearn_is_fitted__():
            raise ValueError("y has only one class; give two or more, or use ProductOfExperts")
        texts = [cell_text(label) for label in classes]
        return _native.Table.from_columns(len(labels), [[texts[index] for index in indices]]), classes

    def _set_fitted(self, fitted: Fitted) -> Self:
        super()._set_fitted(fitted)
        labels, given = self.describe()["classes"], getattr(self, "_given_classes", None)
        self.classes_: NDArray[Any] = np.sort(_parse_labels(labels)) if given is None else given
        # A class whose rows all weigh nothing has no product.
        places = {cell_text(label): place for place, label in enumerate(self.classes_)}
        self._places = [places[label] for label in labels]
        return self

    def predict_proba(self, X: Rows) -> NDArray[np.float64]:
        """Give each row's probability of each class.

        Parameters
        ----------
        X : rows
            Missing cells are summed out.

        Returns
        -------
        ndarray of shape (rows, classes)
        """
        with self._task() as task:
            found = self._model.predict(self._table_for_model(X, task), task)
        probabilities = np.zeros((found.shape[0], len(self.classes_)))
        for column, place in enumerate(self._places, start=1):
            probabilities[:, place] = found.numbers(column)
        return probabilities

    def predict(self, X: Rows) -> NDArray[Any]:
        """Give each row's likeliest class.

        Parameters
        ----------
        X : rows
            Missing cells are summed out.

        Returns
        -------
        ndarray of shape (rows,)
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def sample(
        self,
        n_samples: int = 1,
        *,
        steps: int | None = None,
        sampler: str | None = None,
        random_state: RandomState = None,
    ) -> tuple[Any, NDArray[Any]]:
        """Draw new rows, each from the product of a class drawn by its share. It warns if the chains did not mix.

        Parameters
        ----------
        n_samples : int, default=1
            How many.
        steps : int, optional
            The steps of each chain: by default as many as are seen to be needed, or none for a model that allows exact
            samples.
        sampler : {"gibbs", "hmc", "metropolis", "agreement"}, optional
            How chains move.
        random_state : int, RandomState or Generator, optional
            By default, the estimator's.

        Returns
        -------
        X : rows
            In the columns, units and kind of container of the training rows.
        y : ndarray of shape (n_samples,)
            Their classes.
        """
        rows = self._draw(n_samples, steps, sampler, random_state)
        places = dict(zip(self.describe()["classes"], self._places, strict=True))
        return self._new_rows(rows), self.classes_[[places[label] for label in rows.with_keys_as_columns().texts(0)]]
