"""Times the reading of three made-up text tables against pandas' C engine, and prints the best of each."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from compare import BINARY
from peers import seconds

REPEATS = 7


def tables() -> dict[str, tuple[pd.DataFrame, dict[str, Any]]]:
    """Each table, with the options that make pandas fastest on it."""
    random = np.random.default_rng(0)
    words = {name: random.choice(["Adelie", "Chinstrap", "Gentoo"], 700_000) for name in "abc"}
    measurements = {name: random.normal(100, 20, 700_000).round(1) for name in "defgh"}
    return {
        "bits": (pd.DataFrame((random.random((60_000, 784)) < 0.13).astype(np.uint8)), {"dtype": "uint8"}),
        "floats": (pd.DataFrame(random.normal(size=(200_000, 30))), {}),
        "mixed": (pd.DataFrame(words | measurements), {}),
    }


def read_only(path: Path) -> None:
    """A column that does not exist stops the command as soon as it has read the file."""
    command = [str(BINARY), "train", str(path), "-o", f"{path}.model", "--weights", "absent"]
    if "'absent'" not in subprocess.run(command, capture_output=True, text=True, check=False).stderr:
        raise SystemExit(f"contradiv did not read {path}")


def main() -> None:
    print(f"{'':8}{'contradiv':>10}{'pandas':>10}   seconds, with pandas {pd.__version__}")
    with tempfile.TemporaryDirectory() as folder:
        for name, (frame, options) in tables().items():
            path = Path(folder) / f"{name}.csv"
            frame.add_prefix("x").to_csv(path, index=False)
            readers = [partial(read_only, path), partial(pd.read_csv, path, engine="c", **options)]
            ours, theirs = np.min([[seconds(reader) for reader in readers] for _ in range(REPEATS)], axis=0)
            print(f"{name:8}{ours:10.2f}{theirs:10.2f}", flush=True)


if __name__ == "__main__":
    main()
