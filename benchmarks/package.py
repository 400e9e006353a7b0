"""Compares the Python package with the command for speed, and its RBM with scikit-learn's for accuracy.

It needs the installed package. Both sides of the first read the file, train and save. The second is scikit-learn's
example of RBM features on the 8 x 8 digits, with its settings: on the digits as they are, and, as there, with each
also moved one pixel in four directions.
"""

import argparse
import tempfile
import time
from pathlib import Path

import contradiv
import numpy as np
from compare import BINARY, ask, training_file
from peers import seconds
from scipy.ndimage import shift
from sklearn import neural_network
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

SEEDS = 10
MOVES = ((0, 0), (0, 1), (0, -1), (1, 0), (-1, 0))


def compare_speed(data: Path, binary: Path, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        ours, theirs = Path(name) / "python", Path(name) / "command"
        model = contradiv.ProductOfExperts("bernoulli:500", steps=1, epochs=10, random_state=0)
        runs = [
            lambda: model.fit(data).save(ours),
            lambda: ask(binary, "train", data, "-o", theirs, "--experts=bernoulli:500", "--steps=1", "--epochs=10"),
        ]
        python, command = np.min([[seconds(run) for run in runs] for _ in range(repeats)], axis=0)
        is_same = ours.read_bytes() == theirs.read_bytes()
    print(f"Python {python:.2f} s, the command {command:.2f} s: {python / command:.3f}; the same file: {is_same}")


def compare_features(moves: tuple[tuple[int, int], ...]) -> None:
    digits = load_digits()
    rows = np.concatenate([shift(digits.images / 16, (0, *move), order=0).reshape(-1, 64) for move in moves])
    train, test, labels, answers = train_test_split(
        rows, np.tile(digits.target, len(moves)), test_size=0.2, random_state=0
    )
    print(f"{len(rows)} digits")
    for name, kind in (("scikit-learn", neural_network.BernoulliRBM), ("contradiv", contradiv.BernoulliRBM)):
        scores, times = [], []
        for seed in range(SEEDS):
            start = time.perf_counter()
            rbm = kind(n_components=100, learning_rate=0.06, n_iter=10, random_state=seed).fit(train)
            times.append(time.perf_counter() - start)
            head = LogisticRegression(solver="newton-cg", tol=1e-4, C=6000).fit(rbm.transform(train), labels)
            scores.append(head.score(rbm.transform(test), answers))
        print(f"{name:13}{np.mean(scores):.2%} right ({min(scores):.2%} to {max(scores):.2%}), {min(times):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with a training file of 0/1 rows, or the file")
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--binary", type=Path, default=BINARY, help="the command")
    args = parser.parse_args()
    compare_speed(training_file(args.data), args.binary, args.repeats)
    compare_features(MOVES[:1])
    compare_features(MOVES)


if __name__ == "__main__":
    main()
