"""Times a binary RBM's sweeps on one core, and compares them with reading the weights that they need from the cache.

A unit that flips needs its row of 16-bit weights once. The cache's speed is that of BLAS's dot product on two vectors
that fit in the second level.
"""

import argparse
import os
import tempfile
import timeit
from pathlib import Path

import numpy as np
from compare import BINARY, ask
from peers import load_rows, seconds
from scipy.special import expit

CHAINS = 2000
STEPS = 1000
VECTOR_BYTES = 200_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path, help="0/1 rows, where the chains start")
    parser.add_argument("--binary", type=Path, default=BINARY, help="the command")
    args = parser.parse_args()

    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory() as folder:
        starts, ends, exported = (f"{folder}/{name}" for name in ("starts.npy", "ends.npy", "arrays.npz"))
        np.save(starts, load_rows(args.data)[:CHAINS].astype(np.uint8))
        taken = seconds(lambda: ask(args.binary, "sample", args.model, "--from", starts, "--steps", STEPS, "-o", ends))
        ask(args.binary, "export", args.model, "-o", exported)
        arrays, visible = dict(np.load(exported)), np.load(ends)

    random, weights = np.random.default_rng(0), arrays["components_"]
    states = [visible]
    for matrix, bias in ((weights.T, "hidden"), (weights, "visible"), (weights.T, "hidden")):
        on = expit(states[-1] @ matrix + arrays[f"intercept_{bias}_"])
        states.append(random.random(on.shape) < on)
    flips = [(states[layer] != states[layer + 2]).sum(axis=1).mean() for layer in (0, 1)]
    needed = 2 * (flips[0] * weights.shape[0] + flips[1] * weights.shape[1])

    left, right = np.ones((2, VECTOR_BYTES // 4), dtype=np.float32)
    bandwidth = 2 * VECTOR_BYTES * 1000 / min(timeit.repeat(lambda: left.dot(right), number=1000, repeat=20))
    ours, limit = len(visible) * STEPS / taken, bandwidth / needed
    print(f"a sweep flips {flips[0]:.0f} visible and {flips[1]:.0f} hidden units, and needs {needed / 1000:.0f} KB")
    print(f"at {bandwidth / 1e9:.0f} GB/s the limit is {limit:,.0f} a second; we make {ours:,.0f}, {ours / limit:.0%}")


if __name__ == "__main__":
    main()
