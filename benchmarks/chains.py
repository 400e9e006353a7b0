"""Times every job of the performance page against the fastest peer, and prints the table.

The folder holds `mnist-binarized`, `retina` and `debd/bnetflix`. Timing is as in compare.py. The mostly-ones job is
MNIST with every bit flipped.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from compare import BINARY, ask, time_ours, time_peer, training_file
from peers import PEERS, Job, load_rows, seconds

# The data, the job, and contradiv's passes.
JOBS = (
    ("mnist-binarized", Job(500, 100, 1), 10),
    ("mnist-binarized", Job(500, 100, 25), 2),
    ("mnist-binarized", Job(500, 2000, 100), 1),
    ("mnist-binarized", Job(500, 10, 1), 3),
    ("mostly ones", Job(500, 100, 1), 10),
    ("retina", Job(200, 100, 1), 10),
    ("debd/bnetflix", Job(200, 100, 1), 100),
)
TEMPERATURES = 5000


def compare_training(args: argparse.Namespace, folder: Path, cores: list[int]) -> None:
    flipped = folder / "ones.npy"
    np.save(flipped, 1 - load_rows(training_file(args.folder / "mnist-binarized")).astype(np.uint8))
    print("| Data | Hidden | Batch | Steps | Rows a second | Against one core | Fastest peer | Against it | Gain |")
    print("|---|--:|--:|--:|--:|--:|---|--:|--:|")
    for name, job, epochs in (JOBS[index - 1] for index in args.jobs):
        data = flipped if name == "mostly ones" else training_file(args.folder / name)
        os.sched_setaffinity(0, cores[:1])
        alone = max(time_ours(args.binary, data, job, epochs).rows_a_second for _ in range(args.repeats))
        os.sched_setaffinity(0, cores)
        builds = [args.binary, args.earlier] if args.earlier else [args.binary]
        turns = [[time_ours(build, data, job, epochs).rows_a_second for build in builds] for _ in range(args.repeats)]
        ours, *earlier = np.max(turns, axis=0)
        theirs, peer = max((time_peer(peer, data, job) or 0, peer) for peer in args.peers)
        print(
            f"| {name} | {job.hidden} | {job.batch:,} | {job.steps} | {ours:,.0f} | {ours / alone:.2f}x "
            f"| {peer}, {theirs:,.0f} | {ours / theirs:.1f}x | {f'{ours / earlier[0]:.2f}x' if earlier else ''} |",
            flush=True,
        )


def compare_busy(args: argparse.Namespace) -> None:
    """Three busy threads on two cores leave ours two thirds of them, so a fair slowdown is 1.5."""
    for name, job, epochs in JOBS[:2]:
        data = training_file(args.folder / name)
        alone = time_ours(args.binary, data, job, epochs).seconds
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as neighbor:
            try:
                beside = time_ours(args.binary, data, job, epochs).seconds
            finally:
                neighbor.kill()
        print(f"--steps {job.steps} beside a busy process: {beside / alone:.2f} times as long", flush=True)


def compare_annealing(args: argparse.Namespace, folder: Path) -> None:
    """contradiv anneals twice, forwards and in reverse, and the other program once."""
    arrays, rows = (args.folder / "mnist-binarized" / name for name in ("published-cd25-rbm.npz", "test.npz"))
    sizes, model = ["--temperatures", str(TEMPERATURES), "--chains", "100"], folder / "model"
    ask(args.binary, "import", arrays, "-o", model)
    ours = min(seconds(lambda: ask(args.binary, "eval", model, rows, *sizes)) for _ in range(args.repeats))
    command = [sys.executable, args.annealer, arrays, rows, *sizes]
    theirs = seconds(lambda: subprocess.run(command, check=True, capture_output=True))
    print(f"annealing: {ours:.2f} s both ways against {theirs:.2f} s one way, {theirs / ours:.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    numbers = range(1, len(JOBS) + 1)
    parser.add_argument("--jobs", type=int, nargs="*", choices=numbers, default=numbers, help="rows of the table")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS), help="whom to time")
    parser.add_argument("--repeats", type=int, default=2, help="contradiv's runs")
    parser.add_argument("--annealer", type=Path, help="a Python script to time: ARRAYS ROWS --temperatures --chains")
    parser.add_argument("--binary", type=Path, default=BINARY, help="the command")
    parser.add_argument("--earlier", type=Path, help="another build, over which the gain is measured in turns")
    args, cores = parser.parse_args(), sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        parser.error("this needs two cores")

    os.sched_setaffinity(0, cores)
    with tempfile.TemporaryDirectory() as folder:
        compare_training(args, Path(folder), cores)
        compare_busy(args)
        if args.annealer:
            compare_annealing(args, Path(folder))


if __name__ == "__main__":
    main()
