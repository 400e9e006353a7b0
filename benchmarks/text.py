"""Times the forward-backward pass of a product of HMMs against hmmlearn's over the same models, on one core.

contradiv is timed as a whole process: `features` reads the lines, and writes each expert's share of each line in each
state. hmmlearn is timed on its posteriors alone, in the faster of its two implementations. The two must agree.
"""

import argparse
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from compare import BINARY, ask
from hmmlearn.hmm import CategoricalHMM
from peers import seconds
from scipy.special import softmax

REPEATS = 3


def peer_models(arrays: Any, implementation: str) -> list[Any]:
    models = []
    for logits in zip(*(arrays[f"experts.0.{name}"] for name in ("start", "transitions", "emissions")), strict=True):
        model = CategoricalHMM(len(logits[0]), implementation=implementation)
        model.startprob_, model.transmat_, model.emissionprob_ = (softmax(own, axis=-1) for own in logits)
        models.append(model)
    return models


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a model of one bank of hmm experts")
    parser.add_argument("lines", type=Path, help="text with no empty lines")
    parser.add_argument("--binary", type=Path, default=BINARY, help="the command")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        command = [args.binary, "features", args.model, args.lines, "-o", f"{folder}/out.npy", "--threads", "1", "-q"]
        ours = min(seconds(lambda: subprocess.run(command, check=True, capture_output=True)) for _ in range(REPEATS))
        features = np.load(f"{folder}/out.npy")
        ask(args.binary, "export", args.model, "-o", f"{folder}/arrays.npz")
        arrays = dict(np.load(f"{folder}/arrays.npz"))
    codes = {symbol: code for code, symbol in enumerate(ask(args.binary, "info", args.model)["columns"][0]["levels"])}
    lines = args.lines.read_text().splitlines()
    symbols, lengths = np.array([[codes[symbol]] for line in lines for symbol in line]), [len(line) for line in lines]
    print(f"{len(symbols):,} symbols\n{'contradiv':18}{ours:7.3f} s")

    for implementation in ("scaling", "log"):
        models = peer_models(arrays, implementation)
        theirs = sum(seconds(partial(model.score_samples, symbols, lengths)) for model in models)
        first = np.concatenate([model.predict_proba(symbols[: lengths[0]]).mean(axis=0) for model in models])
        difference = np.abs(first - features[0]).max()
        print(
            f"{f'hmmlearn, {implementation}':18}{theirs:7.3f} s   {theirs / ours:.1f}x, differing by {difference:.0e}"
        )


if __name__ == "__main__":
    main()
