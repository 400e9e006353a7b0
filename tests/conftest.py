import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

PROGRAMS = Path(sys.executable).parent


class Command:
    """The installed command, in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder

    def words(self, line, ranks=None):
        words = [PROGRAMS / "contradiv", *line.split()]
        return [PROGRAMS / "mpiexec", "-n", str(ranks), *words, "--mpi"] if ranks else words

    def run(self, line, ranks=None):
        return subprocess.run(self.words(line, ranks), cwd=self.folder, capture_output=True, text=True, timeout=300)

    def json(self, line, ranks=None):
        done = self.run(f"{line} --json", ranks)
        assert done.returncode == 0, f"{line}: {done.stderr}"
        return json.loads(done.stdout)


@pytest.fixture
def command(tmp_path):
    return Command(tmp_path)


@pytest.fixture
def bits():
    """Noisy copies of four patterns."""
    rows, columns = np.indices((400, 12))
    return ((rows % 4 == columns % 4) != (np.random.default_rng(0).random(rows.shape) < 0.1)).astype(np.uint8)


@pytest.fixture
def trees():
    """Columns of every type, all driven by one hidden group."""
    random = np.random.default_rng(0)
    group = random.integers(3, size=300)
    columns = {
        "kind": pd.Categorical.from_codes(group, ["oak", "elm", "ash", "yew"]),
        "site": np.array(["hill", "bog", "plain"])[group],
        "height": (10 * group + random.normal(size=300)).astype(np.float32),
        "grade": pd.Categorical(100 * group),
        "rings": pd.array(group + 1, "Int64"),
        "old": group == 2,
    }
    return pd.DataFrame(columns, index=[f"tree {row}" for row in range(300)])
