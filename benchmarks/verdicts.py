"""Tests the verdict on log Z against the truth, on 200 fixed RBMs that are small enough to sum.

A quarter each have mild random weights, strong random weights, a few planted modes, and one narrow mode behind a wall.
The rows are exact samples, and annealing is forced.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from compare import BINARY, ask
from numpy.typing import NDArray

MODELS = 200
KINDS = ("mild", "strong", "modes", "wall")
Rbm = tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]


def make(kind: str, random: np.random.Generator) -> Rbm:
    """The weights, the visible biases and the hidden biases."""
    visible, hidden = random.integers(20, 65), random.integers(4, 13)
    weights = random.normal(size=(hidden, visible))
    if kind in ("mild", "strong"):
        weights *= random.uniform(0.1, 0.6) if kind == "mild" else random.uniform(0.8, 2.0)
        return (
            weights,
            random.normal(size=visible) - weights.sum(0) / 2,
            random.normal(size=hidden) - weights.sum(1) / 2,
        )
    weights *= 0.2
    if kind == "modes":
        planted = random.integers(1, 4)
        weights[:planted] = random.uniform(2, 5) * random.choice([-1, 1], size=(planted, visible))
        return weights, -weights.sum(0) / 2, random.normal(size=hidden) - weights.sum(1) / 2
    # The first unit pins every column, and its bias leaves that mode about as much mass as all the rest.
    weights[0], visible_bias = (
        random.uniform(2.5, 6) * random.choice([-1, 1], size=visible),
        random.normal(size=visible),
    )
    hidden_bias = -weights.sum(1) / 2
    gain = np.logaddexp(0, visible_bias + weights[0]) - np.logaddexp(0, visible_bias)
    hidden_bias[0] = random.normal() - gain.sum()
    return weights, visible_bias, hidden_bias


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=BINARY, help="the command")
    binary, results = parser.parse_args().binary, []
    with tempfile.TemporaryDirectory() as folder:
        arrays, model, rows = (f"{folder}/{name}" for name in ("rbm.npz", "model", "rows.npy"))
        for index in range(MODELS):
            weights, visible_bias, hidden_bias = make(KINDS[index % len(KINDS)], np.random.default_rng(index))
            np.savez(arrays, components_=weights, intercept_visible_=visible_bias, intercept_hidden_=hidden_bias)
            ask(binary, "import", arrays, "-o", model)
            ask(binary, "sample", model, "-n", 1000, "-o", rows)
            truth, fit = ask(binary, "eval", model, rows)["log_z"], ask(binary, "eval", model, rows, "--log-z", "ais")
            low, high = fit["log_z_low"], fit["log_z_high"]
            results.append((fit["reliable"], high - low, low <= truth <= high, abs(fit["log_z"] - truth)))

    print(f"{'models':8}{'reliable':>10}{'widest':>8}{'hold the truth':>16}{'worst error':>13}{'of the others':>15}")
    table = np.array(results)
    for name, part in [*((kind, table[index :: len(KINDS)]) for index, kind in enumerate(KINDS)), ("all", table)]:
        kept, others = part[part[:, 0] == 1], part[part[:, 0] == 0]
        print(
            f"{name:8}{part[:, 0].mean():10.1%}{kept[:, 1].max(initial=0):8.2f}{kept[:, 2].mean():16.1%}"
            f"{kept[:, 3].max(initial=0):13.2f}{others[:, 3].max(initial=0):15.2f}"
        )


if __name__ == "__main__":
    main()
