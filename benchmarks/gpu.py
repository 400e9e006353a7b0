"""Times `contradiv train --device gpu` against PyTorch on one NVIDIA GPU, and prints the ratios.

Each job is a binary RBM trained by persistent contrastive divergence with plain SGD. contradiv is timed as a whole
process: reading, opening the device, compiling and saving included. PyTorch is timed on its updates alone, eager and
captured in CUDA graphs, in f32 and with TF32 products. Each gets its best run. It needs NumPy and PyTorch.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from compare import BINARY, time_ours, training_file
from peers import RATE, TIMED_PASSES, Job, Pass, Rows, load_rows, seconds

# The batch, the steps, and about how many updates contradiv makes.
JOBS = ((100, 1, 300_000), (2000, 100, 2_400))
# A pass of PyTorch, which is also one graph, holds about this many sweeps.
PEER_STEPS = 600


def made_up_rows(rows: int, columns: int) -> Rows:
    """Each row is the union of six of 200 short strokes, so that about an eighth of it is on, as in MNIST."""
    random = np.random.default_rng(0)
    starts, places = random.integers(columns, size=(200, 1)), np.arange(columns)
    strokes = ((places - starts) % columns < columns // 10) & (random.random((200, columns)) < 0.23)
    return np.asarray(strokes[random.integers(200, size=(rows, 6))].any(axis=1), dtype=np.float32)


def eager(rows: Any, job: Job) -> Pass:
    """By hand, without autograd, and with the batch and the chains in one product."""
    weights = 0.01 * torch.randn(rows.shape[1], job.hidden, device="cuda")
    visible_bias, hidden_bias = weights.new_zeros(rows.shape[1]), weights.new_zeros(job.hidden)
    both, hidden = weights.new_zeros(2 * job.batch, rows.shape[1]), weights.new_zeros(job.batch, job.hidden)
    given, visible = both.split(job.batch)
    signs = torch.cat([weights.new_full((job.batch,), sign * RATE / job.batch) for sign in (1, -1)])
    batches, column = rows.split(job.batch), signs[:, None]

    def run() -> None:
        for batch in batches:
            for step in range(job.steps):
                if step > 0:
                    torch.bernoulli(torch.addmm(hidden_bias, visible, weights).sigmoid_(), out=hidden)
                torch.bernoulli(torch.addmm(visible_bias, hidden, weights.T).sigmoid_(), out=visible)
            given.copy_(batch)
            on = torch.addmm(hidden_bias, both, weights).sigmoid_()
            torch.bernoulli(on[job.batch :], out=hidden)
            hidden_bias.addmv_(on.T, signs)
            visible_bias.addmv_(both.T, signs)
            weights.addmm_(both.T, on.mul_(column))

    return run


def captured(rows: Any, job: Job) -> Pass:
    run, graph = eager(rows, job), torch.cuda.CUDAGraph()
    with torch.cuda.stream(torch.cuda.Stream()):
        run()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph):
        run()
    replay: Pass = graph.replay
    return replay


def time_peer(make: Callable[[Any, Job], Pass], rows: Rows, job: Job, precision: str) -> float:
    """Rows a second."""
    torch.set_float32_matmul_precision(precision)
    count = min(PEER_STEPS // job.steps, len(rows) // job.batch) * job.batch
    run = make(torch.from_numpy(rows[:count]).cuda(), job)
    times = [seconds(lambda: (run(), torch.cuda.synchronize())) for _ in range(1 + TIMED_PASSES)]
    return count / min(times[1:])


def compare(data: Path, args: argparse.Namespace) -> None:
    rows = load_rows(data)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}; {len(rows)} rows of {rows.shape[1]}")
    for batch, steps, updates in JOBS:
        job, epochs = Job(args.hidden, batch, steps), max(1, round(args.length * updates * batch / len(rows)))
        runs = [time_ours(args.binary, data, job, epochs, "gpu") for _ in range(args.repeats)]
        ours = min(runs, key=lambda run: run.seconds)
        print(f"\n{f'--batch {batch} --steps {steps}':26}{'us/update':>10}   contradiv is")
        print(f"{'contradiv':26}{1e6 * batch / ours.rows_a_second:10,.1f}   ({epochs} epochs, {ours.seconds:.2f} s)")
        for name, precision in (("f32", "highest"), ("TF32", "high")):
            for make in (eager, captured):
                rate = time_peer(make, rows, job, precision)
                label = f"PyTorch {name}, {make.__name__}"
                print(f"{label:26}{1e6 * batch / rate:10,.1f}   {ours.rows_a_second / rate:.2f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("data", type=Path, nargs="?", help="0/1 rows, or their folder; by default they are made up")
    parser.add_argument("--hidden", type=int, default=500, help="hidden units")
    parser.add_argument("--length", type=float, default=1.0, help="scales the length of contradiv's runs")
    parser.add_argument("--repeats", type=int, default=2, help="contradiv's runs")
    parser.add_argument("--binary", type=Path, default=BINARY, help="the command")
    args = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA device")

    with tempfile.TemporaryDirectory() as folder:
        made = Path(folder) / "rows.npy"
        if args.data is None:
            np.save(made, made_up_rows(60_000, 784).astype(np.uint8))
        compare(training_file(args.data or made), args)


if __name__ == "__main__":
    main()
