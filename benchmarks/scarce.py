"""Trains with no options on pure noise and on 30 rows, and prints the gain a column on the independent model.

The gain is on fresh rows, as the mean of ten seeds. The 30 rows come from a file of 0/1 rows.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from compare import BINARY, ask
from peers import load_rows

SEEDS = 10
FRESH = 2000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="0/1 rows")
    parser.add_argument("--binary", type=Path, default=BINARY, help="the command")
    args = parser.parse_args()

    real = load_rows(args.data)
    for name, count in (("noise", 500), ("noise", 30), (args.data.name, 30)):
        gains = []
        for seed in range(SEEDS):
            random = np.random.default_rng(seed)
            rows = (
                random.random((count + FRESH, 40)) < random.random(40) if name == "noise" else random.permutation(real)
            )
            with tempfile.TemporaryDirectory() as folder:
                np.save(f"{folder}/train.npy", rows[:count].astype(np.uint8))
                np.save(f"{folder}/fresh.npy", rows[count : count + FRESH].astype(np.uint8))
                ask(args.binary, "train", f"{folder}/train.npy", "-o", f"{folder}/model", "--seed", seed)
                fit = ask(args.binary, "eval", f"{folder}/model", f"{folder}/fresh.npy")
            gains.append((fit["log_likelihood"] - fit["independent_log_likelihood"]) / rows.shape[1])
        print(f"{count} rows of {name}: mean {np.mean(gains):+.4f} nat a column, worst {min(gains):+.4f}", flush=True)


if __name__ == "__main__":
    main()
