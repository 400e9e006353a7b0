"""Times the commands that complete rows, as one column of a made-up table gets more and more categories.

The same number of rows lack that column each time. Each command is timed as a whole process, and has its best run.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

from compare import BINARY, ask

CATEGORIES = (100, 1_000, 10_000)
TRAINING_ROWS = 20_000
EXPERTS = ("bernoulli:32", "mixture:1x20")
COMMANDS = {
    "fill": "fill MODEL GAPS",
    "score": "score MODEL GAPS --unnormalized",
    "sample --given": "sample MODEL --given GAPS",
}


def write_rows(path: Path, categories: int, count: int, *, has_gaps: bool) -> None:
    rng = random.Random(0)
    lines = ["item,parity,family,coin,letter"]
    for item in (row % categories for row in range(count)):
        others = [str(item % 2 ^ (rng.random() < 0.1)), "abc"[item % 3], rng.choice("01"), rng.choice("wxyz")]
        lines.append(",".join(["" if has_gaps else f"item{item}", *others]))
    path.write_text("\n".join(lines) + "\n")


def seconds_of(binary: Path, *arguments: object) -> float:
    start = time.perf_counter()
    ask(binary, *arguments)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--rows", type=int, default=1000, help="rows with a gap")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each command")
    parser.add_argument("--binary", type=Path, default=BINARY, help="the command")
    args = parser.parse_args()

    print(f"| Experts | Categories | {' | '.join(f'`{name}`, seconds' for name in COMMANDS)} |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        rows, gaps, model, output = (Path(folder) / name for name in ("rows.csv", "gaps.csv", "model", "output.csv"))
        for experts in EXPERTS:
            for categories in CATEGORIES:
                write_rows(rows, categories, TRAINING_ROWS, has_gaps=False)
                write_rows(gaps, categories, args.rows, has_gaps=True)
                options = f"--experts {experts} --epochs 1 --columns item=categorical"
                ask(args.binary, "train", rows, "-o", model, *options.split())
                cells = []
                for command in COMMANDS.values():
                    words = [{"MODEL": model, "GAPS": gaps}.get(word, word) for word in command.split()]
                    seconds = min(seconds_of(args.binary, *words, "-o", output) for _ in range(args.repeats))
                    cells.append(f"{seconds:.3f}")
                print(f"| `{experts}` | {categories:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
