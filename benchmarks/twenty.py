"""Trains on each of the Twenty Datasets with only `--valid`, and prints the table of test likelihoods.

The folder has a subfolder for each set, with `train`, `valid` and `test` in its files' names. The published figures are
from Peharz et al. (2020) and Dang, Vergari and Van den Broeck (2020). The best for nltcs and book are from Ghandi et
al. (2024), for dna from Selvam et al. (2023), and for pumsb_star from Yang et al. (2023).
"""

import argparse
import tempfile
import time
from itertools import product
from pathlib import Path

from compare import BINARY, ask

# RAT-SPN, ID-SPN, and the best of any model.
PUBLISHED = {
    "nltcs": (-6.01, -6.02, -5.97),
    "msnbc": (-6.04, -6.04, -6.03),
    "kdd": (-2.13, -2.13, -2.07),
    "plants": (-13.44, -12.54, -12.32),
    "baudio": (-39.96, -39.79, -38.67),
    "jester": (-52.97, -52.86, -51.29),
    "bnetflix": (-56.85, -56.36, -54.73),
    "accidents": (-35.49, -26.98, -26.42),
    "tretail": (-10.91, -10.85, -10.72),
    "pumsb_star": (-32.53, -22.41, -22.25),
    "dna": (-97.23, -81.21, -79.05),
    "kosarek": (-10.89, -10.60, -10.52),
    "msweb": (-10.12, -9.73, -9.59),
    "book": (-34.68, -34.14, -33.03),
    "tmovie": (-53.63, -51.51, -47.43),
    "cwebkb": (-157.53, -151.84, -146.90),
    "cr52": (-87.37, -83.35, -81.33),
    "c20ng": (-152.06, -151.47, -146.90),
    "bbc": (-252.14, -248.93, -240.94),
    "ad": (-48.47, -19.05, -13.65),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", choices=PUBLISHED, default=list(PUBLISHED), metavar="NAME")
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="each set gets a run with each")
    parser.add_argument("--keep", type=Path, help="a folder for the models")
    parser.add_argument("--binary", type=Path, default=BINARY, help="the command")
    args = parser.parse_args()

    wins = [0, 0, 0]
    print("| Set | contradiv | RAT-SPN | ID-SPN | Best published | Experts | Seconds |\n|---|--:|--:|--:|--:|---|--:|")
    for name, seed in product(args.sets, args.seeds):
        train, valid, test = (next((args.folder / name).glob(f"*{part}*")) for part in ("train", "valid", "test"))
        with tempfile.TemporaryDirectory() as folder:
            model, start = (args.keep or Path(folder)) / f"{name}.safetensors", time.perf_counter()
            ask(args.binary, "train", train, "--valid", valid, "--effort", args.effort, "--seed", seed, "-o", model)
            seconds = time.perf_counter() - start
            fit, info = ask(args.binary, "eval", model, test), ask(args.binary, "info", model)
        ours = fit["log_likelihood"]
        wins = [
            count + (fit["reliable"] and ours > theirs) for count, theirs in zip(wins, PUBLISHED[name], strict=True)
        ]
        is_merged = "--merge-exclusive" in info["history"][0]["options"]
        experts = f"`{' '.join(info['experts'])}`" + (", merged" if is_merged else "")
        cells = [name, f"{ours:.3f}" + ("" if fit["reliable"] else ", not reliable")]
        cells += [*(f"{theirs:.2f}" for theirs in PUBLISHED[name]), experts, f"{seconds:.0f}"]
        print(f"| {' | '.join(cells)} |", flush=True)
    print("\nReliably better than RAT-SPN on {}, ID-SPN on {} and the best on {}.".format(*wins))


if __name__ == "__main__":
    main()
