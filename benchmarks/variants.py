"""Times training with gaps, penalties and other banks, over the time of a plain RBM on the same complete rows.

The folder holds `mnist-binarized` and `protein-msa`. Every job is PCD-5 with SGD, as a whole process. The jobs take
turns, so that a busy moment harms none of them alone, and each gets its best run.
"""

import argparse
import gzip
import tempfile
from pathlib import Path

import numpy as np
from compare import BINARY, time_training, training_file
from numpy.typing import NDArray
from peers import load_rows

ROWS = 20_000
PLAIN = "--experts bernoulli:500 --rate 0.05"
# A job's name, the share of cells that its file lacks, and its options. One cell is the least that can be missing.
JOBS = (
    ("Plain", 0.0, PLAIN),
    ("One missing cell", 1e-12, PLAIN),
    ("A tenth missing", 0.1, PLAIN),
    ("Sparsity", 0.0, f"{PLAIN} --sparsity 0.001"),
    ("Two banks", 0.0, "--experts bernoulli:250 --experts bernoulli:250 --rate 0.05"),
    ("With a mixture", 0.0, "--experts bernoulli:480 --experts mixture:1x20 --rate 0.05"),
    ("dReLU", 0.0, "--experts drelu:500 --rate 0.005"),
)


def hidden_cells(shape: tuple[int, ...], share: float) -> NDArray[np.bool_]:
    hidden = np.random.default_rng(0).random(shape) < share
    hidden[0, shape[1] // 2] |= share > 0
    return hidden


def write_pixels(data: Path, share: float, folder: Path) -> Path:
    """Every file holds floats, so that all take as long to read."""
    rows, path = load_rows(training_file(data / "mnist-binarized"))[:ROWS], folder / f"{share}.npy"
    np.save(path, np.where(hidden_cells(rows.shape, share), np.nan, rows).astype(np.float32))
    return path


def write_alignment(data: Path, share: float, folder: Path) -> Path:
    text = gzip.decompress(next((data / "protein-msa").glob("Kunitz*")).read_bytes()).decode()
    lines = ["".join(record.splitlines()[1:]) for record in ("\n" + text).split("\n>")[1:]]
    letters, path = np.array([list(line) for line in lines]), folder / f"{share}.fasta"
    letters[~np.isin(letters, list("ACDEFGHIKLMNPQRSTVWY"))] = "-"
    letters[hidden_cells(letters.shape, share)] = "X"
    path.write_text("".join(f">{index}\n{''.join(row)}\n" for index, row in enumerate(letters)))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--epochs", type=int, default=5, help="passes over the data")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each job")
    parser.add_argument("--binary", type=Path, default=BINARY, help="the command")
    args = parser.parse_args()

    print(f"| Data | Plain, seconds | {' | '.join(name for name, _, _ in JOBS[1:])} |")
    print("|---" + "|--:" * len(JOBS) + "|")
    for name, write in ("MNIST", write_pixels), ("Kunitz alignment", write_alignment):
        with tempfile.TemporaryDirectory() as folder:
            files = {share: write(args.folder, share, Path(folder)) for share in {share for _, share, _ in JOBS}}
            jobs = [(files[share], f"{own} --method pcd --steps 5 --optimizer sgd") for _, share, own in JOBS]
            turns = [
                [time_training(args.binary, *job, args.epochs).seconds for job in jobs] for _ in range(args.repeats)
            ]
        plain, *others = np.min(turns, axis=0)
        print(f"| {name} | {plain:.2f} | {' | '.join(f'{other / plain:.2f}' for other in others)} |", flush=True)


if __name__ == "__main__":
    main()
