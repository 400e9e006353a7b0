"""The fitted attributes of scikit-learn's RBM."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import DTypeLike, NDArray
from sklearn import neural_network

RBM_ARRAYS = ["components_", "intercept_visible_", "intercept_hidden_"]


def set_rbm_attributes(
    rbm: neural_network.BernoulliRBM, arrays: Mapping[str, NDArray[np.float64]], dtype: DTypeLike
) -> None:
    """Sets all that scikit-learn's own `fit` would."""
    for name in RBM_ARRAYS:
        setattr(rbm, name, arrays[name].astype(dtype, order="F"))
    rbm._n_features_out, rbm.n_features_in_ = rbm.components_.shape
    rbm.h_samples_ = np.zeros((rbm.batch_size, rbm._n_features_out), dtype)
