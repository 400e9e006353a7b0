"""Writes the files beside it with the rbms package, version 0.5.0, and that package's own energies of their rows."""

import json
import tempfile
from pathlib import Path

import h5py
import numpy as np
import torch

# rbms compiles with a function that recent versions of PyTorch lack.
torch.jit.script = lambda function: function

from rbms.bernoulli_bernoulli.classes import BBRBM  # noqa: E402
from rbms.io import save_model  # noqa: E402
from rbms.potts_bernoulli.classes import PBRBM  # noqa: E402
from rbms.scripts.split_data import split_data_train_test  # noqa: E402

here, energies = Path(__file__).parent, {}
torch.manual_seed(0)
for name, kind, shape, states in [("bernoulli", BBRBM, (6,), 2), ("potts", PBRBM, (4, 5), 5)]:
    rows = torch.randint(states, (12, shape[0])).float()
    (here / f"{name}.h5").unlink(missing_ok=True)
    for update in [2, 10]:
        model = kind(torch.randn(*shape, 3), torch.randn(*shape), torch.randn(3))
        save_model(str(here / f"{name}.h5"), model, {"visible": rows}, update, 0.0)
        energies[f"{name} {update}"] = model.compute_energy_visibles(rows).tolist()
    energies[name] = rows.int().tolist()
(here / "energies.json").write_text(json.dumps(energies) + "\n")

with tempfile.TemporaryDirectory() as folder:
    with h5py.File(f"{folder}/all.h5", "w") as file:
        rows = np.unpackbits(np.arange(40, dtype=np.uint8)[:, None], axis=1)[:, 2:]
        file["samples"], file["labels"] = rows, rows.sum(axis=1)
    split_data_train_test(f"{folder}/all.h5", str(here / "rows.h5"), f"{folder}/test.h5", 0.5, seed=0)
