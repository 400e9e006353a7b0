"""Compares how well contradiv and scikit-learn's FastICA unmix eight Laplace sources, by mean Amari distance."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from compare import BINARY
from numpy.typing import NDArray
from sklearn.decomposition import FastICA

SOURCES = 8
ROWS = 5000
CONTRASTS = ("logcosh", "exp", "cube")

Matrix = NDArray[np.float64]


def amari_distance(matrix: Matrix) -> float:
    # Rows get one length first, since the distance otherwise depends on each method's arbitrary scales.
    sizes = np.abs(matrix) / np.linalg.norm(matrix, axis=1, keepdims=True)
    excess = sum((sizes.sum(axis) / sizes.max(axis) - 1).sum() for axis in (0, 1))
    return float(excess / (2 * SOURCES * (SOURCES - 1)))


def our_filters(binary: Path, rows: Matrix, options: str) -> Matrix:
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "rows.npy"), rows)
        for command in (f"train rows.npy -o model --epochs 400 {options}", "export model -o model.npz"):
            subprocess.run([binary, *command.split(), "--quiet"], cwd=folder, stdout=subprocess.DEVNULL, check=True)
        return np.asarray(np.load(Path(folder, "model.npz"))["experts.0.filters"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--binary", type=Path, default=BINARY)
    args = parser.parse_args()

    distances: dict[str, list[float]] = {}
    for seed in range(args.seeds):
        random = np.random.default_rng(seed)
        mixing = random.normal(size=(SOURCES, SOURCES))
        rows = random.laplace(size=(ROWS, SOURCES)) @ mixing.T
        found = {
            f"FastICA, {contrast}": FastICA(fun=contrast, tol=1e-7, max_iter=2000, random_state=seed)
            .fit(rows)
            .components_
            for contrast in CONTRASTS
        }
        for family in ("logistic", "student-t"):
            for method in ("exact", "cd"):
                options = f"--experts {family}:{SOURCES} --method {method} --seed {seed}"
                found[f"{family}, {method}"] = our_filters(args.binary.resolve(), rows, options)
        for name, filters in found.items():
            distances.setdefault(name, []).append(amari_distance(filters @ mixing))
    best = min(np.mean(distances[f"FastICA, {contrast}"]) for contrast in CONTRASTS)
    for name, own in distances.items():
        print(f"{name:20}{np.mean(own):.5f}  {np.mean(own) / best:.3f} of FastICA's best")


if __name__ == "__main__":
    main()
