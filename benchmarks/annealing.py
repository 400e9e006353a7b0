"""Times `eval` with no options, on the published MNIST RBM and on an RBM of word counts.

The folder holds `mnist-binarized` and `newsgroups`. The first build makes the models, and every build evaluates them.
"""

import argparse
import tempfile
import time
from pathlib import Path

from compare import BINARY, ask


def make_pixel_model(binary: Path, data: Path, model: Path) -> Path:
    folder = data / "mnist-binarized"
    ask(binary, "import", folder / "published-cd25-rbm.npz", "--data", folder / "train.npz", "-o", model)
    return folder / "test.npz"


def make_count_model(binary: Path, data: Path, model: Path) -> Path:
    folder = data / "newsgroups"
    ask(binary, "train", folder / "train.mtx.gz", "--experts", "bernoulli:100", "--epochs", 20, "-o", model)
    return folder / "test.mtx.gz"


MODELS = {"mnist": make_pixel_model, "newsgroups": make_count_model}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS), help="which to evaluate")
    parser.add_argument("--binaries", type=Path, nargs="+", default=[BINARY], help="builds of the command")
    args = parser.parse_args()

    for name in args.models:
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder) / "model.safetensors"
            rows = MODELS[name](args.binaries[0], args.folder, model)
            for binary in args.binaries:
                start = time.perf_counter()
                result = ask(binary, "eval", model, rows)
                print(f"{name}, {binary}: {time.perf_counter() - start:.1f} s, {result}", flush=True)


if __name__ == "__main__":
    main()
