"""Trains a Potts RBM on an alignment, compares its samples with the data, and times training against `rbms`.

The alignment is split by identity. Correlations are the connected ones between symbols at different sites, with the
training rows reweighted as the model's were. Nearness is the number of sites that differ from the closest training row.
"""

import argparse
import gzip
import tempfile
from pathlib import Path

import numpy as np
from compare import BINARY, ask, time_training
from numpy.typing import NDArray
from peers import RATE, TIMED_PASSES, Job, Rows, import_rbms, seconds

ALPHABET = "-ACDEFGHIKLMNPQRSTVWY"
IDENTITY = 0.8
SAMPLES = 10_000
TIMED = Job(hidden=100, batch=100, steps=10)
PEER_ROWS = 2_000


def read_codes(path: Path) -> NDArray[np.int64]:
    """A letter outside the alphabet counts as a gap."""
    text = gzip.decompress(path.read_bytes()).decode() if path.suffix == ".gz" else path.read_text()
    records = ("".join(record.splitlines()[1:]) for record in ("\n" + text).split("\n>")[1:])
    return np.array([[max(ALPHABET.find(letter), 0) for letter in record] for record in records])


def one_hot(path: Path) -> Rows:
    codes = read_codes(path)
    return np.eye(len(ALPHABET), dtype=np.float32)[codes].reshape(len(codes), -1)


def correlations(rows: Rows, weights: Rows | None = None) -> NDArray[np.float64]:
    sites = np.arange(rows.shape[1]) // len(ALPHABET)
    return np.asarray(np.cov(rows.T, aweights=weights, bias=True)[sites[:, None] < sites])


def rbms_rows_a_second(codes: NDArray[np.int64], job: Job) -> float:
    """The package's sampler and gradient, spared the logging and file writes of its own loop."""
    import torch

    import_rbms()
    from rbms.potts_bernoulli.classes import PBRBM

    shape = (codes.shape[1], len(ALPHABET))
    rbm = PBRBM(0.01 * torch.randn(*shape, job.hidden), torch.zeros(shape), torch.zeros(job.hidden))
    for parameter in rbm.parameters():
        parameter.grad = torch.zeros_like(parameter)
    ascent = torch.optim.SGD(rbm.parameters(), lr=RATE, maximize=True)
    batches, chains = torch.from_numpy(codes[:PEER_ROWS]).float().split(job.batch), rbm.init_chains(job.batch)

    def run() -> None:
        nonlocal chains
        with torch.no_grad():
            for batch in batches:
                ascent.zero_grad(set_to_none=False)
                chains = rbm.sample_state(chains=chains, n_steps=job.steps)
                rbm.compute_gradient(rbm.init_chains(len(batch), start_v=batch), chains, centered=False)
                ascent.step()

    return sum(map(len, batches)) / min(seconds(run) for _ in range(1 + TIMED_PASSES))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("alignment", type=Path, help="aligned FASTA")
    parser.add_argument("--options", default="", help="more options for training")
    parser.add_argument("--no-timing", action="store_true", help="leave out the comparison with rbms")
    parser.add_argument("--binary", type=Path, default=BINARY, help="the command")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        parts, model, drawn = ask(args.binary, "split", args.alignment, "-o", folder), f"{folder}/m", f"{folder}/s.fa"
        trained = ask(args.binary, "train", parts["train"], "-o", model, "--reweight", IDENTITY, *args.options.split())
        ask(args.binary, "sample", model, "-n", SAMPLES, "-o", drawn)
        train, test, samples = (one_hot(Path(path)) for path in (parts["train"], parts["test"], drawn))
        sites = train.shape[1] // len(ALPHABET)
        weights = 1 / (train @ train.T >= IDENTITY * sites).sum(axis=1)
        r = np.corrcoef(correlations(train, weights), correlations(samples))[0, 1]
        print(f"{trained['options']}\ncorrelations: r = {r:.3f}")
        for name, rows in (("samples", samples), ("held out", test)):
            distances = sites - (rows @ train.T).max(axis=1)
            print(
                f"{name}: {distances.mean():.1f} sites from the nearest training row, median {np.median(distances):.0f}"
            )
        if args.no_timing:
            return
        options = (
            f"--reweight {IDENTITY} --experts bernoulli:{TIMED.hidden} --method pcd --steps {TIMED.steps} "
            f"--batch {TIMED.batch} --optimizer sgd --rate {RATE}"
        )
        ours = max(time_training(args.binary, Path(parts["train"]), options, 20).rows_a_second for _ in range(3))
        theirs = rbms_rows_a_second(read_codes(Path(parts["train"])), TIMED)
    print(f"rows a second: contradiv {ours:,.0f}, rbms {theirs:,.0f}: {ours / theirs:.1f}x")


if __name__ == "__main__":
    main()
