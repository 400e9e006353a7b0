"""Walks the table in docs/support.md: each cell works, or is refused with a reason and a cure."""

import math
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import Command

PAGE = Path(__file__).parent.parent / "docs/support.md"
DISCRETE = {
    "bernoulli": "3",
    "drelu": "3",
    "mixture": "1x3",
    "tree": "1",
    "pairwise": "1",
    "synchrony": "1",
    "hmm": "1x3",
}
DIRECT = ["tree", "pairwise", "synchrony"]
REAL = {"unigauss": "3", "student-t": "3", "logistic": "3", "gaussian": "1", "xca": "1"}
COLUMNS = ["Binary", "Categorical", "Count", "Real", "Mixed", "Lines"]
QUERIES = {
    "eval": "eval model {data}",
    "eval --log-z ais": "eval model {data} --log-z ais --temperatures 200",
    "score": "score model {data} -o out.csv",
    "sample": "sample model -n 120 -o out.csv",
    "sample --given": "sample model --given gappy-{data} -n 1 -o out.csv",
    "sample --from": "sample model --from {data} --steps 1 -o out.csv",
    "fill": "fill model gappy-{data} -o out.csv",
    "features": "features model {data} -o out.csv",
    "couplings": "couplings model {data} -o pairs.csv",
    "report": "report model {data} --samples 200 -o report.html",
    "export": "export model -o arrays.npz",
    "export -o FILE.png": "export model --image-shape 1x{width} -o filters.png",
    "info": "info model",
}


def cells():
    header, _, *rows = (
        [cell.strip().strip("`") for cell in line.split("|")[1:-1]]
        for line in PAGE.read_text().splitlines()
        if line.startswith("|")
    )
    assert header[1:] == [*DISCRETE, *REAL]
    return [(row[0], *cell) for row in rows for cell in zip(header[1:], row[1:], strict=True) if cell[1]]


def write_files(folder):
    random = np.random.default_rng(0)
    group = random.integers(2, size=(120, 1))
    tables = {
        "Binary": pd.DataFrame(group ^ (random.random((120, 5)) < 0.15)),
        "Categorical": pd.DataFrame(np.array(list("abc"))[group + random.integers(2, size=(120, 4))]),
        "Count": pd.DataFrame(random.poisson(0.05 + 0.6 * group, size=(120, 32))),
        "Real": pd.DataFrame(3 * group + random.laplace(size=(120, 3))),
    }
    tables["Mixed"] = pd.concat([tables[kind] for kind in ["Binary", "Categorical", "Real"]], axis=1, ignore_index=True)
    for name, table in tables.items():
        table = table.add_prefix("x")
        table.to_csv(folder / f"{name}.csv", index=False)
        table.astype(object).mask(np.eye(*table.shape, dtype=bool)).to_csv(folder / f"gappy-{name}.csv", index=False)
    pd.DataFrame({"group": group[:, 0]}).to_csv(folder / "labels.csv", index=False)
    lines = "".join(["ab", "cd"][kind] * (1 + row % 3) + "\n" for row, kind in enumerate(group[:, 0]))
    (folder / "Lines.lines").write_text(lines)
    (folder / "gappy-Lines.lines").write_text(lines.replace("a", "\ufffd", 5), "utf-8")


def commands(row, family, sequences="Lines.lines"):
    data, width = ("Real.csv", 3) if family in REAL or "hmc" in row else ("Binary.csv", 5)
    data = "Mixed.csv" if family in DIRECT and "hmc" in row else data
    data = sequences if family == "hmm" else data
    # More experts would agree too seldom.
    size = 1 if (row, family) == ("--sampler agreement", "bernoulli") else (DISCRETE | REAL)[family]
    train = f"train -o model --experts {family}:{size}"
    briefly = f"{train} --epochs 30"
    if row in COLUMNS:
        data = "Lines.lines" if row == "Lines" else f"{row}.csv"
        return [f"{briefly} {data}", f"eval model {data} "]
    if row == "Missing cells":
        return [f"{briefly} gappy-{data}", f"eval model gappy-{data}"]
    if row == "predict":
        return [f"{train} {data} --labels labels.csv", f"predict model {data} --labels labels.csv -o out.csv"]
    if row in QUERIES:
        return [f"{briefly} {data}", QUERIES[row].format(data=data, width=width)]
    return [f"{train if 'boost' in row else briefly} {data} {row}", f"eval model {data}"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("support")
    write_files(folder)
    return Command(folder)


def assert_refused(lines, files):
    refusal = next((done for done in map(files.run, lines) if done.returncode), None)
    assert refusal, "it works"
    assert refusal.returncode == 2 and re.search(r"error: .+; .+", refusal.stderr), refusal.stderr


def assert_works(lines, files):
    (files.folder / "out.csv").unlink(missing_ok=True)
    result = [files.json(line) for line in lines][-1]
    assert math.isfinite(result.get("log_likelihood", 0)) and result.get("error_rate", 0) < 0.2
    if "out.csv" in lines[-1]:
        table = pd.read_csv(files.folder / "out.csv", header=None)
        assert result["rows"] == 120 <= len(table) and table.notna().all(axis=None)


@pytest.mark.parametrize(("row", "family", "cell"), cells())
def test_each_cell_is_true(row, family, cell, files):
    if (row, cell) == ("--device gpu", "yes") and not os.environ.get("CONTRADIV_REQUIRE_GPU"):
        pytest.skip("there may be no adapter")
    {"yes": assert_works, "no": assert_refused, "columns": assert_refused}[cell](commands(row, family), files)
    if cell == "columns":
        assert_works(commands(row, family, "Categorical.csv"), files)
