"""Fits the usual models of a neural population, and compares their likelihoods and their samples with the recording.

The folder has `train` and `test` files of 0/1 rows. Each error is a root mean square between the samples and the
training rows. The last line gives the same between two random halves of those rows.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from compare import BINARY, ask, training_file
from numpy.typing import NDArray
from peers import Rows, load_rows

MODELS = {
    "Pairwise": ["pairwise"],
    "K-pairwise": ["pairwise", "synchrony"],
    "RBM": ["bernoulli:256"],
    "Their product": ["pairwise", "synchrony", "bernoulli:256"],
}
STEPS = 400


def statistics(rows: Rows) -> list[NDArray[np.float64]]:
    """The means, the correlations, and the probability of each number of active cells."""
    cells, correlations = rows.shape[1], np.asarray(np.corrcoef(rows.T))
    counts = np.bincount(rows.sum(axis=1).astype(int), minlength=cells + 1)
    return [rows.mean(axis=0, dtype=np.float64), correlations[np.triu_indices(cells, 1)], counts / len(rows)]


def errors(first: Rows, second: Rows) -> str:
    pairs = zip(statistics(first), statistics(second), strict=True)
    return " | ".join(f"{np.sqrt(np.mean((own - other) ** 2)):.5f}" for own, other in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS), metavar="NAME")
    parser.add_argument("--samples", type=int, default=400_000, help="enough that their own noise is the smaller")
    parser.add_argument("--binary", type=Path, default=BINARY, help="the command")
    args = parser.parse_args()

    train, test = training_file(args.folder), next(args.folder.glob("*test*"))
    rows = load_rows(train)
    print("| Model | Likelihood | Seconds to train | Means | Correlations | P(K) |\n|---|--:|--:|--:|--:|--:|")
    for name in args.models:
        with tempfile.TemporaryDirectory() as folder:
            model, samples, start = Path(folder) / "model", Path(folder) / "samples.npy", time.perf_counter()
            ask(args.binary, "train", train, *(f"--experts={spec}" for spec in MODELS[name]), "-o", model)
            seconds, fit = time.perf_counter() - start, ask(args.binary, "eval", model, test)
            ask(args.binary, "sample", model, "-n", args.samples, "--steps", STEPS, "-o", samples)
            likelihood = f"{fit['log_likelihood']:.3f}" + ("" if fit["reliable"] else ", not reliable")
            print(f"| {name} | {likelihood} | {seconds:.0f} | {errors(load_rows(samples), rows)} |", flush=True)
    print(f"| Independent | {fit['independent_log_likelihood']:.3f} | | | | |")
    print(f"| Two halves of the rows | | | {errors(*np.array_split(np.random.default_rng(0).permutation(rows), 2))} |")


if __name__ == "__main__":
    main()
