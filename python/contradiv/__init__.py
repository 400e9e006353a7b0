"""Probability models of high-dimensional data as products of experts, trained by contrastive divergence.

>>> import numpy as np
>>> from contradiv import ProductOfExperts
>>> rows = np.random.default_rng(0).integers(2, size=(400, 2)).repeat(4, axis=1)
>>> model = ProductOfExperts(["bernoulli:8"], epochs=200, random_state=0).fit(rows)
>>> fit = model.evaluate(rows)
>>> fit.reliable and fit.log_likelihood > fit.independent_log_likelihood + 3
True
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._messages import ContradivWarning
from ._native import VERSION as __version__

__all__ = [
    "BernoulliRBM",
    "ContradivWarning",
    "Epoch",
    "Evaluation",
    "ProductClassifier",
    "ProductOfExperts",
    "Report",
    "Table",
    "__version__",
    "load",
    "read",
    "split",
    "write",
]

if TYPE_CHECKING:
    from ._classifier import ProductClassifier
    from ._files import read, write
    from ._loading import load
    from ._product import ProductOfExperts
    from ._rbm import BernoulliRBM
    from ._results import Epoch, Evaluation, Report
    from ._split import split
    from ._table import Table
else:
    # Importing scikit-learn takes a second, which the command should not have to wait for.
    _HOMES = {
        "BernoulliRBM": "_rbm",
        "Epoch": "_results",
        "Evaluation": "_results",
        "ProductClassifier": "_classifier",
        "ProductOfExperts": "_product",
        "Report": "_results",
        "Table": "_table",
        "load": "_loading",
        "read": "_files",
        "split": "_split",
        "write": "_files",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)

    def __dir__() -> list[str]:
        return __all__
