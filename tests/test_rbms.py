"""Files that the rbms package wrote: see rbms/make.py."""

import json
from pathlib import Path

import contradiv
import h5py
import numpy as np
import pytest
from contradiv.rbms import load_data, load_model

FOLDER = Path(__file__).parent / "rbms"
EXPECTED = json.loads((FOLDER / "energies.json").read_text())


@pytest.mark.parametrize("name", ["bernoulli", "potts"])
def test_a_model_has_the_energies_that_rbms_gave_it(name, tmp_path):
    rows = np.array(EXPECTED[name])
    for update, model in [
        (10, load_model(FOLDER / f"{name}.h5")),
        (2, load_model(FOLDER / f"{name}.h5", rows, update=2)),
    ]:
        model.save(tmp_path / "model")
        model = contradiv.load(tmp_path / "model")
        assert np.allclose(-model.score_samples(rows, unnormalized=True), EXPECTED[f"{name} {update}"], atol=1e-4)
        assert model.evaluate(rows).reliable and model.sample(3).shape == (3, rows.shape[1])


def test_an_alphabet_makes_a_model_of_sequences():
    sequences = ["".join("-ACGU"[state] for state in row) for row in EXPECTED["potts"]]
    model = load_model(FOLDER / "potts.h5", sequences, alphabet="-ACGU")
    assert np.allclose(-model.score_samples(sequences, unnormalized=True), EXPECTED["potts 10"], atol=1e-4)


def test_rows_come_with_their_labels_and_spins_as_bits(tmp_path):
    rows, labels = load_data(FOLDER / "rows.h5")
    assert rows.shape == (20, 6) and np.array_equal(rows.sum(axis=1), labels)
    with h5py.File(tmp_path / "spins.h5", "w") as file:
        file["samples"] = 2 * rows - 1
    assert np.array_equal(load_data(tmp_path / "spins.h5")[0], rows)


def test_the_wrong_file_is_refused_with_the_cure():
    for read, message in [
        (lambda: load_model(FOLDER / "rows.h5"), "use load_data"),
        (lambda: load_data(FOLDER / "potts.h5"), "use load_model"),
        (lambda: load_data(FOLDER / "energies.json"), "not an HDF5 file"),
        (lambda: load_model(FOLDER / "potts.h5", update=3), r"one of \[2, 10\]"),
        (lambda: load_model(FOLDER / "potts.h5", alphabet="AC"), "5 categories"),
        (lambda: contradiv.read(FOLDER / "rows.h5"), "contradiv.rbms.load_data"),
    ]:
        with pytest.raises(ValueError, match=message):
            read()
