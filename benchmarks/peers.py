"""Other ways to train a binary RBM by persistent contrastive divergence, each written to be as fast as it allows.

Run as a script, it times one peer and prints its rows a second, or `null` if the peer cannot do the job. Imports,
loading, compilation and a first pass are left out of the time, and the best of the later passes counts.
"""

import argparse
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

RATE = 0.05
TIMED_PASSES = 3

Rows = NDArray[np.float32]
Pass = Callable[[], object]


@dataclass(frozen=True)
class Job:
    hidden: int
    batch: int
    steps: int


def load_rows(path: Path) -> Rows:
    loaded: Any = np.load(path) if path.suffix in (".npy", ".npz") else np.loadtxt(path, delimiter=",")
    array = loaded[loaded.files[0]] if path.suffix == ".npz" else loaded
    return np.asarray(array, dtype=np.float32).reshape(len(array), -1)


def with_sklearn(rows: Rows, job: Job) -> Pass | None:
    from sklearn.neural_network import BernoulliRBM

    model = BernoulliRBM(job.hidden, learning_rate=RATE, batch_size=job.batch, n_iter=1, random_state=0)
    return (lambda: model.fit(rows)) if job.steps == 1 else None


def import_rbms() -> None:
    """rbms 0.5 decorates functions with what newer PyTorch has removed."""
    import torch

    if not hasattr(torch.jit, "script"):
        torch.jit.script = lambda function: function


def with_rbms(rows: Rows, job: Job) -> Pass:
    """The package's sampler and gradient, spared the logging and file writes of its own loop."""
    import torch

    import_rbms()
    from rbms.bernoulli_bernoulli.classes import BBRBM

    visible = rows.shape[1]
    rbm = BBRBM(0.01 * torch.randn(visible, job.hidden), torch.zeros(visible), torch.zeros(job.hidden))
    for parameter in rbm.parameters():
        parameter.grad = torch.zeros_like(parameter)
    ascent = torch.optim.SGD(rbm.parameters(), lr=RATE, maximize=True)
    batches, chains = torch.from_numpy(rows).split(job.batch), rbm.init_chains(job.batch)

    def run() -> None:
        nonlocal chains
        with torch.no_grad():
            for batch in batches:
                ascent.zero_grad(set_to_none=False)
                chains = rbm.sample_state(chains=chains, n_steps=job.steps)
                rbm.compute_gradient(rbm.init_chains(job.batch, start_v=batch), chains, centered=False)
                ascent.step()

    return run


def with_torch(rows: Rows, job: Job) -> Pass:
    """By hand, in place and without autograd."""
    import torch

    weights = 0.01 * torch.randn(rows.shape[1], job.hidden)
    visible_bias, hidden_bias = torch.zeros(rows.shape[1]), torch.zeros(job.hidden)
    batches, hidden = torch.from_numpy(rows).split(job.batch), torch.zeros(job.batch, job.hidden)
    visible, step = torch.empty_like(batches[0]), RATE / job.batch

    def run() -> None:
        for batch in batches:
            for _ in range(job.steps):
                visible.uniform_().lt_(torch.addmm(visible_bias, hidden, weights.T).sigmoid_())
                negative = torch.addmm(hidden_bias, visible, weights).sigmoid_()
                hidden.uniform_().lt_(negative)
            positive = torch.addmm(hidden_bias, batch, weights).sigmoid_()
            weights.addmm_(batch.T, positive, alpha=step).addmm_(visible.T, negative, alpha=-step)
            visible_bias.add_((batch - visible).sum(0), alpha=step)
            hidden_bias.add_((positive - negative).sum(0), alpha=step)

    return run


def with_jax(rows: Rows, job: Job) -> Pass:
    """A whole pass as one compiled program."""
    import jax
    import jax.numpy as jnp

    def update(state: Any, batch: Any) -> tuple[Any, None]:
        weights, visible_bias, hidden_bias, hidden, key = state
        for _ in range(job.steps):
            key, down, up = jax.random.split(key, 3)
            visible = jax.random.bernoulli(down, jax.nn.sigmoid(hidden @ weights.T + visible_bias)).astype(jnp.float32)
            negative = jax.nn.sigmoid(visible @ weights + hidden_bias)
            hidden = jax.random.bernoulli(up, negative).astype(jnp.float32)
        positive, step = jax.nn.sigmoid(batch @ weights + hidden_bias), RATE / job.batch
        weights += step * (batch.T @ positive - visible.T @ negative)
        visible_bias += step * (batch - visible).sum(0)
        hidden_bias += step * (positive - negative).sum(0)
        return (weights, visible_bias, hidden_bias, hidden, key), None

    width, key = rows.shape[1], jax.random.key(0)
    weights = 0.01 * jax.random.normal(key, (width, job.hidden))
    start = (weights, jnp.zeros(width), jnp.zeros(job.hidden), jnp.zeros((job.batch, job.hidden)), key)
    batches = jnp.asarray(rows.reshape(-1, job.batch, width))
    compiled = jax.jit(lambda state, batches: jax.lax.scan(update, state, batches)[0])
    return lambda: jax.block_until_ready(compiled(start, batches))


PEERS: dict[str, Callable[[Rows, Job], Pass | None]] = {
    "scikit-learn": with_sklearn,
    "rbms": with_rbms,
    "pytorch": with_torch,
    "jax": with_jax,
}


def seconds(work: Pass) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("data", type=Path)
    for name in ("hidden", "batch", "steps", "rows"):
        parser.add_argument(name, type=int)
    args = parser.parse_args()

    rows = load_rows(args.data)[: max(args.rows, args.batch)]
    rows = rows[: len(rows) // args.batch * args.batch]
    one_pass = PEERS[args.peer](rows, Job(args.hidden, args.batch, args.steps))
    times = [seconds(one_pass) for _ in range(1 + TIMED_PASSES)] if one_pass else []
    print(json.dumps(len(rows) / min(times[1:]) if times else None))


if __name__ == "__main__":
    main()
