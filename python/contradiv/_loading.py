"""Opening a model file."""

from . import _native
from ._classifier import ProductClassifier
from ._description import description_of
from ._paths import Path, existing
from ._product import ProductOfExperts


def load(path: Path) -> ProductOfExperts | ProductClassifier:
    """Read a model that `save` or the command wrote, or the model in a checkpoint.

    Unlike a pickle, the file holds no code, and opens in every later version.

    Parameters
    ----------
    path : str or path
        The file.

    Returns
    -------
    ProductOfExperts or ProductClassifier
        Fitted, and with the arguments that repeat its run.
    """
    model = _native.Model.load(existing(path))
    return (
        ProductClassifier._from_native(model)
        if description_of(model)["classes"]
        else ProductOfExperts._from_native(model)
    )
