"""Trains models with given settings, and prints the table of their results on held-out rows.

The folder has the subfolders that are named below. A set that comes as one file is divided by `split`.
"""

import argparse
import tempfile
import time
from pathlib import Path

from compare import BINARY, ask

# The training rows, and either the test rows or the options of `split`.
DATA = {
    "mnist": ("mnist-binarized/train.npz", "mnist-binarized/test.npz"),
    "nltcs": ("debd/nltcs/*train*", "debd/nltcs/*test*"),
    "words": ("newsgroups/train*", "newsgroups/test*"),
    "usps": ("usps/*train*", "usps/*test*"),
    "text": ("tinyshakespeare/*.txt", "--test 0.1"),
    "stocks": ("sp500/*.gz", "--returns percent-log --by blocks:20"),
    "photographs": ("natural-images", "--patches 8"),
}
SHORT_RBM = "--experts bernoulli:500 --steps 1 --epochs 10 --optimizer sgd"
RUNS = (
    ("mnist", "--experts bernoulli:500 --steps 20 --batch 200 --epochs 160 --rate 0.003 --l2 0.00005"),
    ("mnist", SHORT_RBM),
    ("mnist", f"{SHORT_RBM} --precision f32"),
    ("nltcs", "--experts bernoulli:16 --method boost"),
    ("nltcs", "--experts bernoulli:16 --effort quick"),
    ("words", "--experts bernoulli:12 --method exact --batch 500 --epochs 40 --rate 0.05"),
    ("words", "--experts mixture:1x13 --epochs 100"),
    ("usps", "--label 1 --binarize soft"),
    ("text", "--experts hmm:40x4"),
    ("text", "--experts hmm:1x78 --epochs 100"),
    *(("stocks", f"--experts {experts} --effort quick") for experts in ("gaussian:1", "student-t:20", "student-t:160")),
    *(
        ("photographs", f"--remove-mean --experts {experts} --effort quick")
        for experts in ("gaussian:1", "student-t:63", "student-t:126")
    ),
)


def result(binary: Path, name: str, model: Path, test: Path) -> str:
    if name == "usps":
        return f"{ask(binary, 'predict', model, test, '-o', model.with_name('classes.csv'))['error_rate']:.1%} wrong"
    if name == "text":
        fit = ask(binary, "eval", model, test, "--temperatures", 1, "--chains", 2)
        return f"{fit['bits_given_both_sides']:.2f} bits for a symbol given both sides"
    fit = ask(binary, "eval", model, test)
    return f"{fit['log_likelihood']:.2f}" + ("" if fit["reliable"] else ", not reliable")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", choices=DATA, default=list(DATA), metavar="NAME")
    parser.add_argument("--binary", type=Path, default=BINARY, help="the command")
    args = parser.parse_args()

    print("| Data | Options | Result | Seconds to train |\n|---|---|--:|--:|")
    for name, options in (run for run in RUNS if run[0] in args.sets):
        with tempfile.TemporaryDirectory() as folder:
            train, second = next(args.folder.glob(DATA[name][0])), DATA[name][1]
            if second.startswith("--"):
                parts = ask(args.binary, "split", train, "-o", folder, *second.split())
                train, test = parts["train"], parts["test"]
            else:
                test = next(args.folder.glob(second))
            model, start = Path(folder) / "model", time.perf_counter()
            ask(args.binary, "train", train, "-o", model, *options.split())
            seconds = time.perf_counter() - start
            print(f"| {name} | `{options}` | {result(args.binary, name, model, test)} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
