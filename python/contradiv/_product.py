"""The density model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import neural_network
from sklearn.base import DensityMixin, TransformerMixin
from sklearn.utils.validation import _check_feature_names_in, check_is_fitted

from . import _native
from ._cells import cells_of, to_numpy
from ._messages import warn
from ._options import RandomState
from ._paths import Path, existing, is_path
from ._queries import Queries
from ._rbm_attributes import RBM_ARRAYS, set_rbm_attributes
from ._rows_in import Rows, to_table
from ._task import Task
from ._training import Callback, Training

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


class ProductOfExperts(DensityMixin, TransformerMixin, Training, Queries):  # type: ignore[misc]
    """A probability model of rows, as a product of experts.

    The arguments are the options of ``contradiv train``. Whatever is given is obeyed exactly. The rest is chosen on
    held-out rows, and shown in `options_`.

    Rows may be a NumPy array, a SciPy sparse matrix, a pandas or Polars frame, a list of strings, a `Table` or the path
    of a file. Each column is binary, categorical, a count or real, and any cell may be missing.

    Parameters
    ----------
    experts : str or list of str, optional
        The banks to multiply, as in ``["student-t:40", "bernoulli:20"]``. The kinds are bernoulli, drelu, gaussian,
        unigauss, student-t, logistic and xca, and with a number of states ``mixture:1x15`` and ``hmm:40x4``. The
        kinds ``tree``, ``pairwise`` and ``synchrony`` take no count.
    method : {"cd", "pcd", "pt", "ptt", "unbiased-cd", "exact", "em", "boost", "pseudo"}, optional
        Where the model's side of the gradient comes from.
    steps : int or str, optional
        The sampler's steps for each update: fixed, or rising as in ``"1..25"``.
    sampler : {"gibbs", "hmc", "metropolis", "agreement"}, optional
        How chains move.
    batch : int, optional
        The rows in each update.
    chains : int, optional
        The persistent chains: as many as the batch by default.
    epochs : int, optional
        The passes over the rows. With this there is one run: nothing is searched for, and no row is held out.
    optimizer : {"sgd", "momentum", "adam"}, optional
        How a gradient becomes a step.
    rate : float, optional
        The learning rate at the start.
    schedule : {"constant", "linear", "cosine"}, optional
        How the rate changes. The last two fall to zero.
    no_centering : bool, default=False
        Does not subtract the layers' means in the gradient.
    l1, l2, sparsity : float, optional
        Penalties on the weights. The last is on each unit's squared L1 norm.
    group_lasso : float, optional
        The penalty on the norm of the pairwise couplings of each two columns.
    merge_exclusive : bool, optional
        Whether binary columns that exclude each other, as `pandas.get_dummies` makes them, become one categorical
        column. If it is left open with `experts`, the search decides. Otherwise they do not.
    effort : {"quick", "normal", "thorough"}, optional
        How much work goes into the open settings. Normal is up to about three minutes on two cores.
    valid : rows, optional
        Held-out rows, which choose the open settings, and on which the model is evaluated at the end.
    binarize : {"threshold", "sample", "soft"}, optional
        Makes grey values binary: their range is mapped to 0-1, then cut, drawn, or used as probabilities.
    grey_range : (float, float), optional
        That range: by default the training rows'.
    returns : {"log", "percent-log"}, optional
        Takes the numbers for prices, oldest first, and models their returns. Results then lack the first row.
    patches : int, optional
        Cuts pictures into square patches of this side.
    remove_mean : bool, default=False
        Subtracts each row's mean from it.
    reweight : float, optional
        Lets rows that are at least this identical share one row's weight.
    columns : dict, optional
        Sets columns' kinds, as in ``{"year": "real"}``. Here and below, a column is its name, or its position from 0.
    drop : list, optional
        The columns to leave out.
    weights : str or int, optional
        The column that holds each row's weight.
    label : str or int, optional
        For `ProductClassifier`, the column that holds each row's class.
    checkpoint : str or path, optional
        Where to keep a checkpoint: now and then, and when training stops early.
    checkpoint_every : float, str or timedelta, optional
        The time between checkpoints, in seconds or as in ``"10m"``: 30 seconds by default.
    resume : bool, default=False
        Goes on from the checkpoint, if there is one, exactly as the run would have.
    time_limit : float, str or timedelta, optional
        Cuts the planned run short after this long.
    device : {"cpu", "gpu"}, optional
        Where chains and updates run. The GPU takes RBMs on binary and categorical columns.
    precision : {"auto", "f32"}, optional
        Whether an RBM's chains may use fixed point where that is safe.
    n_jobs : int, optional
        The threads: by default ``OMP_NUM_THREADS``, or else all cores. Results do not depend on it.
    random_state : int, RandomState, Generator or None, default=None
        A whole number gives the model that the command gives with that ``--seed``.
    verbose : bool, optional
        True shows progress and notes, and False neither. By default a terminal or notebook shows the progress of long
        work.

    Attributes
    ----------
    experts_ : list of str
        The banks of the fitted model.
    options_ : dict
        The arguments that repeat its run, with no search.
    stop_ : {"finished", "time-limit", "interrupted"}
        Why `fit` stopped.
    valid_ : Evaluation or None
        The likelihood of `valid`.
    n_features_in_ : int
        The number of columns, unless the rows are lines of text.
    feature_names_in_ : ndarray of str
        Their names, if they have any. Later rows are then matched by name, in any order.

    See Also
    --------
    ProductClassifier : A product for each class.
    load : Read a saved model.

    Examples
    --------
    >>> import numpy as np
    >>> rows = np.random.default_rng(0).integers(2, size=(400, 2)).repeat(3, axis=1)
    >>> model = ProductOfExperts("bernoulli:6", epochs=200, random_state=0).fit(rows)
    >>> model.impute([[1, 1, np.nan, 0, np.nan, 0]])
    array([[1., 1., 1., 0., 0., 0.]])
    """

    def fit(
        self,
        X: Rows,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        callbacks: Callback | Sequence[Callback] = (),
        comm: "Intracomm | None" = None,
    ) -> Self:
        """Train a model. Ctrl-C stops it with a warning, and keeps what it has learned.

        Parameters
        ----------
        X : rows
            The training rows.
        y : ignored
            Taken only as pipelines pass it.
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
        self._refuse_label()
        return self._fit(X, None, sample_weight, callbacks, comm)

    def partial_fit(self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Make one pass over these rows, in their order and at a constant rate, from where the model is.

        The first rows fix the columns' kinds and categories. Nothing is searched for, and `epochs`, `schedule`, `valid`
        and the checkpoint are left to `fit`.

        Parameters
        ----------
        X : rows
            The next piece of the training rows.
        y : ignored
            Taken only as pipelines pass it.
        sample_weight : array-like, optional
            A weight for each row. A row of weight 0 counts as absent.

        Returns
        -------
        self
        """
        self._refuse_label()
        return self._partial_fit(X, None, sample_weight)

    def _refuse_label(self) -> None:
        if self.label is not None:
            raise ValueError("`label` gives the rows classes; use ProductClassifier, or `drop` that column")

    def score(self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Give the mean log-likelihood of some rows, in nats. It warns if log Z is not reliable.

        Parameters
        ----------
        X : rows
            The rows to score.
        y : ignored
            Taken only as pipelines pass it.
        sample_weight : array-like, optional
            A weight for each row. A row of weight 0 counts as absent.

        Returns
        -------
        float
        """
        return self.evaluate(X, sample_weight=sample_weight).log_likelihood

    def transform(self, X: Rows) -> NDArray[np.float64]:
        """Give each row's expected hidden states, or for the families of filters their outputs.

        Parameters
        ----------
        X : rows
            A row with missing cells gets the mean over draws of those cells.

        Returns
        -------
        ndarray of shape (rows, features)
        """
        with self._task() as task:
            table = self._table_for_model(X, task)
            if self._model.feature_names():
                return to_numpy(self._model.features(table, task))
        warn("the model has no experts with hidden states, so it gives no features; add some to `experts`")
        return np.empty((table.shape[0], 0))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Name the columns that `transform` gives, as in ``bernoulli_1``.

        Parameters
        ----------
        input_features : array-like of str, optional
            Only checked against the training columns.

        Returns
        -------
        ndarray of str
        """
        names = self._model.feature_names()
        _check_feature_names_in(self, input_features, generate_names=False)
        return np.array(names, dtype=object)

    def sample(
        self,
        n_samples: int = 1,
        *,
        steps: int | None = None,
        sampler: str | None = None,
        random_state: RandomState = None,
    ) -> Any:
        """Draw new rows, each from a fresh chain. It warns if the chains did not mix.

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
        rows
            In the columns, units and kind of container of the training rows. After a file, named columns give a frame.
        """
        return self._new_rows(self._draw(n_samples, steps, sampler, random_state))

    def couplings(self, X: Rows) -> np.recarray[Any, np.dtype[np.record]]:
        """Give the effective coupling of each pair of binary or categorical columns, strongest first.

        Parameters
        ----------
        X : rows
            The rows over which to take the mean.

        Returns
        -------
        record array
            With the fields ``first``, ``second`` and ``coupling``, and for an alignment ``contact_score``. Columns
            without names are given by their positions, from 0.
        """
        with self._task() as task:
            pairs = self._model.couplings(self._table_for_model(X, task), task)
        ends = [np.array(pairs.texts(end)) for end in (0, 1)]
        ends = ends if hasattr(self, "feature_names_in_") else [end.astype(np.intp) - 1 for end in ends]
        values = [np.asarray(cells_of(pairs, column)) for column in range(2, pairs.shape[1])]
        fields = [*ends, *values]
        layout = [(name, field.dtype) for name, field in zip(pairs.names or [], fields, strict=True)]
        return np.rec.fromarrays(fields, dtype=layout)

    @classmethod
    def from_sklearn(
        cls, rbm: "neural_network.BernoulliRBM | Path", X: Rows = None, *, binarize: str | None = None
    ) -> Self:
        """Make a model of a fitted `BernoulliRBM`, scikit-learn's or this package's.

        Parameters
        ----------
        rbm : BernoulliRBM, str or path
            The estimator, or an NPZ file of its three arrays.
        X : rows, optional
            Its training rows, for the columns' names and the base rates from which annealing starts.
        binarize : {"threshold", "sample", "soft"}, optional
            How those rows become binary, if they are grey.

        Returns
        -------
        ProductOfExperts
        """
        if is_path(rbm):
            return cls._from_imported(_native.Model.from_npz(existing(rbm)), X, binarize)
        check_is_fitted(rbm)
        return cls._from_imported(
            _native.Model.from_rbm(*(np.asarray(getattr(rbm, name), np.float32) for name in RBM_ARRAYS)), X, binarize
        )

    @classmethod
    def _from_imported(cls, model: _native.Model, X: Rows, binarize: str | None = None) -> Self:
        with Task() as task:
            if X is not None:
                model = model.with_training_data(to_table(X, task, model), {"binarize": binarize}, task)
        return cls._from_native(model)

    def to_sklearn(self) -> neural_network.BernoulliRBM:
        """Make a fitted scikit-learn `BernoulliRBM` of a model that is one bank of bernoulli experts on binary columns.

        Returns
        -------
        sklearn.neural_network.BernoulliRBM
            It takes the modelled columns in their order, as 0 and 1.
        """
        arrays = self.arrays()
        if set(arrays) != set(RBM_ARRAYS):
            raise ValueError("only one bank of bernoulli experts on binary columns is a BernoulliRBM; see `arrays`")
        rbm = neural_network.BernoulliRBM(n_components=len(arrays["intercept_hidden_"]))
        set_rbm_attributes(rbm, arrays, np.float64)
        return rbm
