"""Times contradiv's real-valued families against the same algorithms compiled with JAX, and prints the ratios.

contradiv is timed as a whole process, reading, whitening and saving included. JAX is timed on the same updates alone.
They take turns, and each gets its best run. The rows are sparse sources mixed at random, with noise.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from compare import BINARY, HERE, time_training

ROWS = 10_000
RATE = 0.003


@dataclass(frozen=True)
class Task:
    family: str
    experts: int
    columns: int
    epochs: int


TASKS = (
    Task("unigauss", 40, 100, 150),
    Task("student-t", 126, 63, 40),
    Task("bernoulli", 256, 144, 50),
    Task("bernoulli", 500, 784, 30),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--batch", type=int, default=100, help="rows, and chains, in each update")
    parser.add_argument("--cores", type=int, nargs="+", default=[1, 2], help="the numbers of cores to try")
    parser.add_argument("--family", help="time only this one")
    parser.add_argument("--repeats", type=int, default=3, help="the runs of each")
    parser.add_argument("--binary", type=Path, default=BINARY, help="the command")
    args = parser.parse_args()

    available, random = sorted(os.sched_getaffinity(0)), np.random.default_rng(0)
    print(f"{'experts':16}{'columns':>8}{'cores':>6}{'contradiv':>11}{'JAX':>9}  rows a second")
    for task in (task for task in TASKS if args.family in (None, task.family)):
        shape, spec = (ROWS, task.columns), f"{task.family}:{task.experts}"
        rows = random.laplace(size=shape) @ random.normal(size=(task.columns, task.columns)) + random.normal(size=shape)
        options = (
            f"--experts {spec} --method pcd --steps 1 --batch {args.batch} --optimizer sgd --rate {RATE} "
            "--schedule constant --no-centering"
        )
        with tempfile.TemporaryDirectory() as folder:
            data = Path(folder, "rows.npy")
            np.save(data, rows.astype(np.float32))
            sizes = map(str, (task.experts, args.batch, task.epochs))
            peer = [sys.executable, str(HERE / "real_peers.py"), task.family, str(data), *sizes]
            for cores in args.cores:
                os.sched_setaffinity(0, available[:cores])
                ours = theirs = 0.0
                for _ in range(args.repeats):
                    ours = max(ours, time_training(args.binary, data, options, task.epochs).rows_a_second)
                    theirs = max(theirs, float(subprocess.run(peer, stdout=subprocess.PIPE, check=True).stdout))
                print(
                    f"{spec:16}{task.columns:8}{cores:6}{ours:11,.0f}{theirs:9,.0f}  {ours / theirs:.2f}x", flush=True
                )


if __name__ == "__main__":
    main()
