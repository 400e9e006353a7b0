"""Trains, evaluates and reports on data of every kind, from the files as they are, and prints the table.

The folder has the subfolders that are named below. A set that comes as one file is divided by `split`.
"""

import argparse
import time
from pathlib import Path

from compare import BINARY, ask

# The training rows, the test rows if they come apart, and the options.
SETS = {
    "1000g-805snp": ("*.gz", None, "--effort quick"),
    "debd": ("plants/*train*", "plants/*test*", "--effort quick"),
    "mnist": ("train-images*", "t10k-images*", "--binarize sample --effort quick"),
    "mnist-binarized": ("train.npz", "test.npz", "--effort quick"),
    "natural-images": ("../natural-images", None, "--patches 8 --remove-mean --effort quick"),
    "newsgroups": ("train*", "test*", "--effort quick"),
    "penguins": ("*.csv", None, ""),
    "protein-msa": ("Kunitz*", None, "--reweight 0.8"),
    "retina": ("train.npz", "test.npz", ""),
    "sp500": ("*.gz", None, "--returns percent-log"),
    "tinyshakespeare": ("*.txt", None, "--experts hmm:1x24"),
    "usps": ("*train*", "*test*", "--drop 1 --binarize sample --effort quick"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path, help="a folder for the models and the reports")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS), metavar="NAME")
    parser.add_argument("--binary", type=Path, default=BINARY, help="the command")
    args = parser.parse_args()

    print("| Data | Options | Experts chosen | Likelihood | Independent | Verdict | Seconds to train | To report |")
    print("|---|---|---|--:|--:|---|--:|--:|")
    for name in args.sets:
        (*patterns, options), folder = SETS[name], args.output / name
        train, test = (pattern and next((args.folder / name).glob(pattern)) for pattern in patterns)
        words = options.split()
        folder.mkdir(parents=True, exist_ok=True)
        if not test:
            patches = words[:2] if "--patches" in words else []
            parts = ask(args.binary, "split", train, "-o", folder, *patches)
            train, test, words = parts["train"], parts["test"], words[len(patches) :]
        start = time.perf_counter()
        ask(args.binary, "train", train, "-o", folder / "model", *words)
        middle = time.perf_counter()
        report = ask(args.binary, "report", folder / "model", test, "--train", train, "-o", folder / "report.html")
        fit, faults = report["evaluation"], ", ".join(finding["fault"] for finding in report["findings"])
        cells = [name, options and f"`{options}`", f"`{' '.join(report['model']['experts'])}`"]
        cells += [f"{fit['log_likelihood']:.2f}", f"{fit['independent_log_likelihood']:.2f}"]
        cells += [report["verdict"] + (faults and f": {faults}"), f"{middle - start:.0f}"]
        print(f"| {' | '.join(cells)} | {time.perf_counter() - middle:.0f} |", flush=True)


if __name__ == "__main__":
    main()
