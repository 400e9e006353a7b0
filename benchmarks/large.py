"""Measures the time and the peak memory of one pass over large made-up data, as a whole process."""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
from compare import BINARY, time_training

FILES = {"60000.npy": "", "600000.npy": "", "sparse.mtx": "--experts bernoulli:100"}


def write_files(folder: Path) -> None:
    random = np.random.default_rng(0)
    for rows in (60_000, 600_000):
        np.save(folder / f"{rows}.npy", random.integers(8, size=(rows, 784), dtype=np.uint8) == 0)
    ones = scipy.sparse.random_array((100_000, 50_000), density=2e-4, rng=random)
    scipy.io.mmwrite(folder / "sparse.mtx", ones, field="pattern")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=BINARY, help="the command")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # A child's peak memory starts from its parent's, so another process makes the files.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_files, Path(folder)).result()
        for name, options in FILES.items():
            run = time_training(args.binary, Path(folder) / name, options, epochs=1)
            print(f"{name:12}{run.seconds:6.1f} s {run.peak_megabytes:6.0f} MB", flush=True)


if __name__ == "__main__":
    main()
