"""Hides a fifth of a CSV table's cells, and compares `fill` with scikit-learn's IterativeImputer on them."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from compare import BINARY
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

SEEDS = range(5)
HIDDEN_SHARE = 0.2


def filled_by_contradiv(gappy: pd.DataFrame) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        gappy.to_csv(f"{folder}/gappy.csv", index=False, na_rep="NA")
        for call in ("train gappy.csv -o model", "fill model gappy.csv -o filled.csv"):
            subprocess.run([str(BINARY), *call.split()], cwd=folder, check=True, capture_output=True)
        return pd.read_csv(f"{folder}/filled.csv")


def trial(table: pd.DataFrame, seed: int) -> dict[str, float]:
    hidden = table.notna() & (np.random.default_rng(seed).random(table.shape) < HIDDEN_SHARE)
    gappy = table.mask(hidden)
    categories = [name for name in table if table[name].nunique() <= 12]
    reals = [name for name in table if name not in categories]
    center, scale = gappy[reals].mean(), gappy[reals].std()

    # The imputer does best on scaled measurements, with the categories as indicators beside them.
    indicators = [pd.get_dummies(gappy[name]).astype(float).mask(gappy[name].isna()) for name in categories]
    inputs = np.column_stack([(gappy[reals] - center) / scale, *indicators])
    imputed = IterativeImputer(max_iter=50, random_state=0).fit_transform(inputs)[:, : len(reals)]
    ours = filled_by_contradiv(gappy)

    def error(guesses: pd.DataFrame) -> float:
        return float(np.sqrt(np.nanmean((((guesses - table[reals]) / scale)[hidden[reals]]).to_numpy() ** 2)))

    def accuracy(guesses: pd.DataFrame) -> float:
        return float((guesses[categories] == table[categories]).to_numpy()[hidden[categories].to_numpy()].mean())

    return {
        "error in standard deviations, contradiv": error(ours[reals]),
        "error in standard deviations, IterativeImputer": error(pd.DataFrame(imputed, columns=reals) * scale + center),
        "categories right, contradiv": accuracy(ours),
        "categories right, commonest value": accuracy(gappy.fillna(gappy[categories].mode().iloc[0])),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    table = pd.read_csv(parser.parse_args().table)
    print(pd.DataFrame([trial(table, seed) for seed in SEEDS]).mean().round(3).to_string())


if __name__ == "__main__":
    main()
