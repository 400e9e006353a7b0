"""Trains on clustered binary rows, and compares each cluster's share of the samples with its share of the data.

Clusters are found by k-means on the data's first two principal components. With no file, the rows are a planted 70/30
mixture of two far-apart modes.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from compare import BINARY, ask
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

SAMPLES = 5000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="text, with 0/1 cells after any labels")
    parser.add_argument("--labels", type=int, default=0, help="how many columns of labels come first")
    parser.add_argument("--clusters", type=int, default=2)
    parser.add_argument("--options", default="", help="more options for training")
    parser.add_argument("--binary", type=Path, default=BINARY, help="the command")
    args = parser.parse_args()

    if args.data:
        rows = np.loadtxt(args.data, dtype=str)[:, args.labels :].astype(np.uint8)
    else:
        random = np.random.default_rng(0)
        centers = random.random((2, 100)) < 0.5
        rows = (centers[(random.random(5000) < 0.3).astype(int)] ^ (random.random((5000, 100)) < 0.05)).astype(np.uint8)
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/rows.npy", rows)
        start = time.perf_counter()
        trained = ask(args.binary, "train", f"{folder}/rows.npy", "-o", f"{folder}/model", *args.options.split())
        middle = time.perf_counter()
        ask(args.binary, "sample", f"{folder}/model", "-n", SAMPLES, "-o", f"{folder}/samples.npy")
        print(
            f"{trained['options']}\ntrained in {middle - start:.0f} s, sampled in {time.perf_counter() - middle:.0f} s"
        )
        samples = np.load(f"{folder}/samples.npy")
    clusters = make_pipeline(PCA(2, random_state=0), KMeans(args.clusters, n_init=10, random_state=0)).fit(rows)
    for name, own in (("data", rows), ("samples", samples)):
        shares = np.bincount(clusters.predict(own), minlength=args.clusters) / len(own)
        print(f"{name:8}", *(f"{share:6.1%}" for share in shares))


if __name__ == "__main__":
    main()
