"""Times jobs on one single-threaded rank and on several, and prints the table.

It needs the installed package, mpi4py and `mpiexec`. Each time is that of the whole job, with MPI's start, reading and
saving. The best of the runs counts.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from compare import training_file
from peers import seconds

# The batch, which is also the chains, the steps, and the passes.
JOBS = ((2000, 25, 6), (100, 25, 2), (2000, 1, 30), (100, 1, 10))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with a training file of 0/1 rows, or the file")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    launcher = shutil.which("mpiexec", path=Path(sys.executable).parent) or "mpiexec"

    print(f"| Chains | Steps | One rank, seconds | {args.ranks} ranks against it | {args.ranks} threads against it |")
    print("|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for batch, steps, epochs in JOBS:
            train = [sys.executable, "-m", "contradiv", "train", str(training_file(args.data)), "-o", f"{folder}/model"]
            train += f"--experts bernoulli:500 --method pcd --batch {batch} --steps {steps} --epochs {epochs}".split()
            commands = [
                [launcher, "-n", str(ranks), *train, "--mpi", "--threads", str(threads)]
                for ranks, threads in ((1, 1), (args.ranks, 1), (1, args.ranks))
            ]
            runs = [partial(subprocess.run, command, check=True, capture_output=True) for command in commands]
            times = [[seconds(run) for run in runs] for _ in range(args.repeats)]
            alone, ranked, threaded = map(min, zip(*times, strict=True))
            print(
                f"| {batch:,} | {steps} | {alone:.1f} | {alone / ranked:.2f}x | {alone / threaded:.2f}x |", flush=True
            )


if __name__ == "__main__":
    main()
