"""Times Gibbs sweeps of one Potts model in contradiv and in adabmDCA, on the same cores.

The model is fitted to the alignment, and both programs start their chains at its sequences. contradiv is timed as a
whole process. adabmDCA is timed on its sweeps alone, with each of its two samplers at its best number of chains.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from compare import BINARY, ask
from numpy.typing import NDArray
from peers import seconds
from protein import ALPHABET, read_codes

FIT = "--experts pairwise --method pcd --steps 5 --epochs 20 --l2 0.005 --reweight 0.8"
CHAINS = 2000
STEPS = 200
PEER_CHAINS = (250, 1000, 2000)
PEER_SWEEPS = 4000


def coupling_matrix(couplings: NDArray[np.float64], sites: int) -> NDArray[np.float32]:
    """A file lists each slot's couplings with the slots of all earlier columns."""
    site_of = np.arange(sites * len(ALPHABET)) // len(ALPHABET)
    matrix = np.zeros((len(site_of), len(site_of)), np.float32)
    matrix[site_of[:, None] > site_of] = couplings
    return (matrix + matrix.T).reshape(sites, len(ALPHABET), sites, len(ALPHABET))


def peer_sweeps_a_second(arrays: Path, codes: NDArray[np.int64]) -> dict[str, float]:
    import torch

    if not hasattr(torch.jit, "script"):  # adabmDCA uses a decorator that recent versions of torch lack.
        vars(torch.jit)["script"] = lambda function: function
    from adabmDCA.sampling import prepare_sampler

    fitted, sites = np.load(arrays), codes.shape[1]
    parameters = {
        "bias": torch.from_numpy(fitted["base.bias"].reshape(sites, -1)).float(),
        "coupling_matrix": torch.from_numpy(coupling_matrix(fitted["experts.0.couplings"], sites)),
    }
    rates = {"gibbs": 0.0, "metropolis": 0.0}
    for name in rates:
        for count in PEER_CHAINS:
            chains = torch.nn.functional.one_hot(torch.from_numpy(codes[:count]), len(ALPHABET)).float()
            run = partial(prepare_sampler(name, torch.device("cpu")), chains, parameters, PEER_SWEEPS // count)
            with torch.no_grad():
                rates[name] = max(rates[name], PEER_SWEEPS / min(seconds(run) for _ in range(3)))
    return rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("alignment", type=Path, help="aligned FASTA of proteins")
    parser.add_argument("--binary", type=Path, default=BINARY, help="the command")
    args = parser.parse_args()

    codes = read_codes(args.alignment)
    starts = codes[np.random.default_rng(0).integers(len(codes), size=CHAINS)]
    with tempfile.TemporaryDirectory() as name:
        model, arrays, first, last = (Path(name) / own for own in ("model", "arrays.npz", "first.fasta", "last.fasta"))
        ask(args.binary, "train", args.alignment, *FIT.split(), "-o", model)
        ask(args.binary, "export", model, "-o", arrays)
        first.write_text("".join(f">{n}\n{''.join(ALPHABET[code] for code in row)}\n" for n, row in enumerate(starts)))
        sweep = partial(ask, args.binary, "sample", model, "--from", first, "--steps", STEPS, "-o", last)
        ours = CHAINS * STEPS / min(seconds(sweep) for _ in range(3))
        changed = np.mean(read_codes(last) != starts)
        theirs = peer_sweeps_a_second(arrays, starts)
    print(f"{codes.shape[1]} sites, of which {changed:.0%} end in another state")
    print(f"contradiv: {ours:,.0f} sweeps a second")
    for sampler, rate in theirs.items():
        print(f"adabmDCA, {sampler}: {rate:,.0f}, so contradiv is {ours / rate:.1f}x")


if __name__ == "__main__":
    main()
