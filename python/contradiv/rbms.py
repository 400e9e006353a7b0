"""Reading the HDF5 models and data of the `rbms` package. It needs the extra ``contradiv[rbms]``, but not PyTorch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._paths import Path, existing
from ._product import ProductOfExperts
from ._rows_in import Rows

try:
    import h5py
except ImportError as cause:
    raise ImportError("contradiv.rbms needs h5py; pip install 'contradiv[rbms]'") from cause

__all__ = ["load_data", "load_model"]


def _open(path: Path) -> h5py.File:
    if not h5py.is_hdf5(existing(path)):
        raise ValueError(f"{path}: it is not an HDF5 file; give one that rbms wrote")
    return h5py.File(path, "r")


def load_model(
    path: Path, X: Rows = None, *, update: int | None = None, alphabet: str | None = None
) -> ProductOfExperts:
    """Read a Bernoulli or Potts RBM.

    Parameters
    ----------
    path : str or path
        The archive of a training run.
    X : rows, optional
        Its training rows, for the base rates from which annealing starts.
    update : int, optional
        Which of the saved updates to take: the last by default.
    alphabet : str, optional
        A Potts RBM's letters in their order, which make it a model of an alignment. Those of rbms are
        ``"-ACDEFGHIKLMNPQRSTVWY"``, ``"-ACGU"`` and ``"-ACGT"``. By default the categories are the numbers from 0.

    Returns
    -------
    ProductOfExperts
    """
    with _open(path) as file:
        saved = sorted(int(name.removeprefix("update_")) for name in file if name.startswith("update_"))
        if not saved or "model_type" not in file:
            raise ValueError(f"{path}: it holds no model; for a file of rows, use load_data")
        if update is not None and update not in saved:
            raise ValueError(f"{path}: it has no update {update}; choose one of {saved}")
        kind = file["model_type"].asstr()[()]
        if kind not in ("BBRBM", "PBRBM"):
            raise ValueError(f"{path}: its model is of the type {kind}; only BBRBM and PBRBM can be read")
        arrays = file[f"update_{saved[-1] if update is None else update}/params"]
        weights, visible, hidden = (
            np.asarray(arrays[name], np.float32) for name in ["weight_matrix", "vbias", "hbias"]
        )
    weights = np.moveaxis(weights, -1, 0)
    if kind == "BBRBM":
        return ProductOfExperts._from_imported(_native.Model.from_rbm(weights, visible, hidden), X)
    return ProductOfExperts._from_imported(_native.Model.from_potts_rbm(weights, visible, hidden, alphabet), X)


def load_data(path: Path) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """Read a data set.

    Parameters
    ----------
    path : str or path
        A file with ``samples``, and perhaps ``labels``.

    Returns
    -------
    X : ndarray of shape (rows, columns)
        Spins of -1 and 1 become 0 and 1, as a Bernoulli RBM takes them.
    y : ndarray or None
        The labels.
    """
    with _open(path) as file:
        if "samples" not in file:
            raise ValueError(f"{path}: it has no array 'samples'; for a model, use load_model")
        rows, labels = file["samples"][()], file.get("labels")
        if labels is not None:
            labels = (labels.asstr() if h5py.check_string_dtype(labels.dtype) else labels)[()]
    are_spins = rows.min(initial=0) == -1 and np.all(np.abs(rows) == 1)
    return (rows > 0).astype(np.uint8) if are_spins else rows, labels
