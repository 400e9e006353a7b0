"""scikit-learn's RBM, with this package's trainer."""

import time
from typing import Any, Self

import numpy as np
import scipy.sparse
from sklearn import neural_network
from sklearn.utils.validation import validate_data

from . import _native
from ._messages import warn
from ._options import seed_of, threads_of
from ._rbm_attributes import set_rbm_attributes
from ._rows_in import Rows, to_table
from ._task import Task
from ._training import warn_of_interruption


class BernoulliRBM(neural_network.BernoulliRBM):  # type: ignore[misc]
    """scikit-learn's `BernoulliRBM`, with a faster `fit`.

    It has the same arguments, methods and fitted attributes. `fit` runs persistent contrastive divergence with one step
    and a chain for each row of a batch, as scikit-learn's does. It also shuffles the rows, centres the gradient, lets
    the rate fall, and starts from the base rates and from larger random weights, which give more varied features.
    `partial_fit` makes one update, and `score_samples` gives the pseudo-likelihood. For a true likelihood and for
    samples, see `ProductOfExperts.from_sklearn`.

    Parameters
    ----------
    n_components : int, default=256
        The binary hidden units.
    learning_rate : float, default=0.1
        The rate of the gradient steps. In `fit` it falls from here to zero.
    batch_size : int, default=10
        The rows in each update.
    n_iter : int, default=10
        The passes over the rows.
    verbose : int, default=0
        Whether to print the pseudo-likelihood after each pass.
    random_state : int, RandomState or None, default=None
        The seed.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The weights.
    intercept_visible_ : ndarray of shape (n_features,)
        The visible biases.
    intercept_hidden_ : ndarray of shape (n_components,)
        The hidden biases.
    h_samples_ : ndarray of shape (batch_size, n_components)
        The hidden states of the chains that `partial_fit` goes on with.

    Examples
    --------
    >>> BernoulliRBM(n_components=2, random_state=0).fit_transform([[0, 0, 1], [0, 1, 1], [1, 1, 0]]).shape
    (3, 2)
    """

    def fit(self, X: Rows, y: object = None) -> Self:
        """Train the RBM.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, n_features)
            Zeros and ones, or probabilities. Other values are clipped, with a warning.
        y : ignored
            Taken only as pipelines pass it.

        Returns
        -------
        self
        """
        self._validate_params()
        X = validate_data(self, X, accept_sparse="csr")
        dtype, began = np.float32 if X.dtype == np.float32 else np.float64, time.monotonic()

        def show(done: int, _total: int, model: _native.Model) -> bool:
            nonlocal began
            set_rbm_attributes(self, dict(model.arrays()), dtype)
            score, seconds = self.score_samples(X).mean(), time.monotonic() - began
            print(f"[{type(self).__name__}] Iteration {done}, pseudo-likelihood = {score:.2f}, time = {seconds:.2f}s")
            began = time.monotonic()
            return False

        with Task(seed_of(self.random_state), threads_of(None), on_epoch=show if self.verbose else None) as task:
            model, _, was_interrupted = _native.train(to_table(X, task), self._options(X), task)
        set_rbm_attributes(self, dict(model.arrays()), dtype)
        random = np.random.default_rng(task.seed)
        rows = X[random.integers(X.shape[0], size=self.batch_size)].astype(dtype)
        self.h_samples_ = self._sample_hiddens(rows, random).astype(dtype)
        if was_interrupted:
            warn_of_interruption()
        return self

    def _options(self, X: Any) -> dict[str, object]:
        values = X.data if scipy.sparse.issparse(X) else X
        low, high = values.min(initial=0), values.max(initial=0)
        if low < 0 or high > 1:
            warn(f"X runs from {low:g} to {high:g}, and is clipped to the 0-1 that an RBM takes; scale it first")
        is_grey = low < 0 or high > 1 or (values.dtype.kind == "f" and bool(np.any((values > 0) & (values < 1))))
        return {
            "experts": [f"bernoulli:{self.n_components}"],
            "method": "pcd",
            "steps": 1,
            "batch": self.batch_size,
            "chains": self.batch_size,
            "epochs": self.n_iter,
            "optimizer": "sgd",
            "rate": self.learning_rate,
            "schedule": "linear",
            "starts_wide": True,
            **({"binarize": "soft", "grey_range": (0, 1)} if is_grey else {}),
        }
