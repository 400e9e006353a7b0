"""Times contradiv and its peers on one job, side by side, and prints the ratios.

The job is a binary RBM trained by persistent contrastive divergence with plain SGD. contradiv is timed as a whole
process, reading and saving included. The peers are timed on their updates alone. Each gets its best run.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peers import PEERS, RATE, Job

HERE = Path(__file__).resolve().parent
BINARY = HERE.parent / "target/release/contradiv"
# A peer's rate does not change as it learns, so it is timed on about this many sweeps a pass.
PEER_SWEEPS = 20_000


@dataclass(frozen=True)
class Ours:
    rows_a_second: float
    seconds: float
    peak_megabytes: float


def ask(binary: Path, *arguments: object) -> Any:
    """What a command prints as JSON."""
    command = [str(binary), *map(str, arguments), "--json", "--quiet"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def training_file(place: Path) -> Path:
    found = [place] if place.is_file() else sorted(place.glob("*train*"))
    if len(found) != 1:
        sys.exit(f"{place}: give a file of 0/1 rows, or a folder in which one file has 'train' in its name")
    return found[0]


def time_training(binary: Path, data: Path, options: str, epochs: int) -> Ours:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(binary), "train", str(data), "-o", f"{folder}/model.safetensors"]
        command += f"{options} --epochs {epochs} --json --quiet".split()
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout is not None
            printed = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status != 0:
        sys.exit("contradiv failed")
    return Ours(json.loads(printed)["rows"] * epochs / seconds, seconds, usage.ru_maxrss / 1024)


def time_ours(binary: Path, data: Path, job: Job, epochs: int, device: str = "cpu") -> Ours:
    options = (
        f"--experts bernoulli:{job.hidden} --method pcd --steps {job.steps} --batch {job.batch} "
        f"--optimizer sgd --rate {RATE} --schedule linear --device {device}"
    )
    return time_training(binary, data, options, epochs)


def time_peer(name: str, data: Path, job: Job) -> float | None:
    sizes = [job.hidden, job.batch, job.steps, PEER_SWEEPS // job.steps]
    command = [sys.executable, str(HERE / "peers.py"), name, str(data), *map(str, sizes)]
    rate: float | None = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder with a training file of 0/1 rows, or the file")
    parser.add_argument("--hidden", type=int, default=500, help="hidden units")
    parser.add_argument("--batch", type=int, default=100, help="rows, and chains, in each update")
    parser.add_argument("--steps", type=int, default=1, help="Gibbs steps for each update")
    parser.add_argument("--epochs", type=int, default=10, help="contradiv's passes over the data")
    parser.add_argument("--cores", type=int, nargs="+", default=[1, 2], help="the numbers of cores to try")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS), help="whom to time")
    parser.add_argument("--repeats", type=int, default=3, help="contradiv's runs")
    parser.add_argument("--binary", type=Path, default=BINARY, help="the command")
    args = parser.parse_args()

    data, job = training_file(args.data), Job(args.hidden, args.batch, args.steps)
    available = sorted(os.sched_getaffinity(0))
    if max(args.cores) > len(available):
        sys.exit(f"there are only {len(available)} cores; lower --cores")
    for cores in args.cores:
        os.sched_setaffinity(0, available[:cores])
        ours = min(
            (time_ours(args.binary, data, job, args.epochs) for _ in range(args.repeats)), key=lambda run: run.seconds
        )
        print(f"\n{f'cores: {cores}':14}{'rows/s':>9}   contradiv is")
        print(
            f"{'contradiv':14}{ours.rows_a_second:9,.0f}   ({ours.seconds:.2f} s, {ours.peak_megabytes:.0f} MB)",
            flush=True,
        )
        for name in args.peers:
            rate = time_peer(name, data, job)
            result = f"{rate:9,.0f}   {ours.rows_a_second / rate:.2f}x" if rate else f"{'-':>9}   cannot do this job"
            print(f"{name:14}{result}", flush=True)


if __name__ == "__main__":
    main()
