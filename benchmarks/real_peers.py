"""contradiv's algorithms for real-valued experts, each as one compiled JAX program.

Run as a script, it times one family and prints its rows a second. Imports, loading, whitening, compilation and a first
pass are left out of the time, and it runs with whichever of JAX's random generators is faster in a trial.

Every job is PCD-1 with plain SGD. Where the chains' gradient yields their hidden probabilities, the next step reuses
them.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from peers import seconds

RATE = 0.003
LEAPS = 10
GENERATORS = ("threefry2x32", "unsafe_rbg")

Update = Callable[[Any, Any, Any], Any]


def gaussian_rbm(rows: Any, experts: int, batch: int, key: Any) -> tuple[Any, Update]:
    def update(state: Any, data: Any, key: Any) -> Any:
        weights, visible_bias, hidden_bias, log_precision, hidden = state
        down, up = jax.random.split(key)
        precision, step = jnp.exp(log_precision), RATE / batch
        visible = (hidden @ weights.T + visible_bias + jax.random.normal(down, data.shape) * precision**0.5) / precision
        positive, negative = (jax.nn.sigmoid(rows @ weights + hidden_bias) for rows in (data, visible))
        return (
            weights + step * (data.T @ positive - visible.T @ negative),
            visible_bias + step * (data - visible).sum(0),
            hidden_bias + step * (positive - negative).sum(0),
            log_precision - 0.5 * step * precision * (data**2 - visible**2).sum(0),
            jax.random.bernoulli(up, negative).astype(jnp.float32),
        )

    width = rows.shape[1]
    weights, hidden = 0.01 * jax.random.normal(key, (width, experts)), jnp.zeros((batch, experts))
    return (weights, jnp.zeros(width), jnp.full(experts, -1.5), jnp.zeros(width), hidden), update


def unigauss(rows: Any, experts: int, batch: int, key: Any) -> tuple[Any, Update]:
    margin = 0.25 * (rows.max(0) - rows.min(0))
    low, high = rows.min(0) - margin, rows.max(0) + margin
    log_volume = float(np.log((high - low) / np.sqrt(2 * np.pi)).sum())

    def logits(log_odds: Any, means: Any, log_precisions: Any, rows: Any) -> Any:
        precisions = jnp.exp(log_precisions)
        peaks = log_odds + log_volume + 0.5 * (log_precisions - precisions * means**2).sum(1)
        return peaks + rows @ (precisions * means).T - 0.5 * rows**2 @ precisions.T

    def update(state: Any, data: Any, key: Any) -> Any:
        log_odds, means, log_precisions, hidden = state
        down, again, up = jax.random.split(key, 3)
        precisions = jnp.exp(log_precisions)
        # With no expert on, this tiny precision makes the truncated Gaussian uniform.
        precision = hidden @ precisions + 1e-6
        center, root = hidden @ (precisions * means) / precision, precision**0.5
        below, above, noise = (low - center) * root, (high - center) * root, jax.random.normal(down, data.shape)
        outside = (noise < below) | (noise > above)

        def redraw() -> Any:
            return jnp.where(outside, jax.random.truncated_normal(again, below, above), noise)

        visible = center + jax.lax.cond(outside.any(), redraw, lambda: noise) / root
        both = jnp.concatenate([data, visible])
        on = jax.nn.sigmoid(logits(log_odds, means, log_precisions, both))
        signed = on * jnp.repeat(jnp.array([RATE, -RATE]) / batch, batch)[:, None]
        masses, sums, squares = signed.sum(0)[:, None], signed.T @ both, signed.T @ both**2
        spreads = squares - means * (2 * sums - masses * means)
        return (
            log_odds + masses[:, 0],
            means + (sums - masses * means) * jnp.minimum(precisions, 1),
            jnp.clip(log_precisions + 0.5 * (masses - precisions * spreads), -9.21, 9.21),
            jax.random.bernoulli(up, on[batch:]).astype(jnp.float32),
        )

    means, log_precisions = 0.3 * rows[:experts], jnp.full((experts, rows.shape[1]), -np.log(experts), jnp.float32)
    spare = 2 * (log_volume - 0.5 * rows.shape[1]) / experts
    log_odds = spare - jnp.median(logits(0, means, log_precisions, rows[:1000]), axis=0)
    return (log_odds, means, log_precisions, jax.random.bernoulli(key, 0.5, (batch, experts)) * 1.0), update


def student_t(rows: Any, experts: int, batch: int, key: Any) -> tuple[Any, Update]:
    """On rows that are already white, which spares it the mass matrix that contradiv multiplies by at every leap."""
    width = rows.shape[1]

    def unfold(parameters: Any) -> Any:
        directions, bias, log_gains, log_tails, log_precision = parameters
        gains = jnp.exp(log_gains)
        filters = directions * gains / jnp.linalg.norm(directions, axis=0)
        return filters, gains * bias, jnp.exp(log_tails), jnp.exp(log_precision)

    def log_f(form: Any, rows: Any) -> Any:
        filters, offsets, alphas, precision = form
        return -jnp.log(1 + 0.5 * (rows @ filters + offsets) ** 2) @ alphas - 0.5 * rows**2 @ precision

    def slopes(form: Any, rows: Any) -> Any:
        filters, offsets, alphas, precision = form
        outputs = rows @ filters + offsets
        return -(alphas * outputs / (1 + 0.5 * outputs**2)) @ filters.T - precision * rows

    def update(state: Any, data: Any, key: Any) -> Any:
        parameters, chains, stride = state
        form, keys = unfold(parameters), jax.random.split(key, 6)
        first = jax.random.normal(keys[0], chains.shape)
        length = stride * jax.random.uniform(keys[1], (batch, 1), minval=0.3)
        moved, velocity = chains, first + 0.5 * length * slopes(form, chains)
        for leap in range(LEAPS):
            moved += length * velocity
            velocity += (0.5 if leap == LEAPS - 1 else 1.0) * length * slopes(form, moved)
        before, after = log_f(form, chains), log_f(form, moved)
        chance = jnp.exp(jnp.minimum(after - before + 0.5 * (first**2 - velocity**2).sum(1), 0))
        accepted = jax.random.uniform(keys[2], (batch,)) < chance
        chains, before = jnp.where(accepted[:, None], moved, chains), jnp.where(accepted, after, before)

        log_scale = width ** (-0.5 * jax.random.uniform(keys[3], (batch,))) * jax.random.normal(keys[4], (batch,))
        scaled = chains * jnp.exp(log_scale)[:, None]
        accepted = jnp.log(jax.random.uniform(keys[5], (batch,))) < log_f(form, scaled) - before + width * log_scale
        chains = jnp.where(accepted[:, None], scaled, chains)

        both, signs = jnp.concatenate([data, chains]), jnp.repeat(jnp.array([1.0, -1.0]) / batch, batch)
        gradient = jax.grad(lambda parameters: log_f(unfold(parameters), both) @ signs)(parameters)
        parameters = jax.tree.map(lambda parameter, slope: parameter + RATE * slope, parameters, gradient)
        return parameters, chains, stride * jnp.exp(0.1 * (chance.mean() - 0.8))

    zeros, log_tails = jnp.zeros(experts), jnp.full(experts, np.log(2.5 * width / experts), jnp.float32)
    parameters = (jax.random.normal(key, (width, experts)), zeros, zeros, log_tails, jnp.full(width, -3.0))
    return (parameters, rows[:batch], jnp.float32(0.2)), update


FAMILIES = {"unigauss": unigauss, "student-t": student_t, "bernoulli": gaussian_rbm}


def prepared(rows: Any, family: str) -> Any:
    rows = (rows - rows.mean(0)) / rows.std(0)
    if family == "student-t":
        variances, axes = np.linalg.eigh(np.cov(rows.T))
        rows = rows @ axes / np.sqrt(variances)
    return jnp.asarray(rows, jnp.float32)


def compiled_job(rows: Any, family: str, experts: int, batch: int, generator: str) -> Callable[[int], object]:
    key = jax.random.key(0, impl=generator)
    start, update = FAMILIES[family](rows, experts, batch, key)
    batches = rows.reshape(-1, batch, rows.shape[1])

    def one_epoch(state: Any, batches: Any, epoch: int) -> Any:
        keys = jax.random.split(jax.random.fold_in(key, epoch), len(batches))
        return jax.lax.scan(lambda state, inputs: (update(state, *inputs), None), state, (batches, keys))[0]

    compiled = jax.jit(one_epoch)

    def run(epochs: int) -> None:
        state = start
        for epoch in range(epochs):
            state = compiled(state, batches, epoch)
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(state)):
            raise ArithmeticError("the peer diverged, so its time means nothing")

    run(2)
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", choices=FAMILIES)
    parser.add_argument("data", type=Path)
    for name in ("experts", "batch", "epochs"):
        parser.add_argument(name, type=int)
    args = parser.parse_args()

    rows = np.load(args.data)
    rows = prepared(rows[: len(rows) // args.batch * args.batch], args.family)
    jobs = [compiled_job(rows, args.family, args.experts, args.batch, name) for name in GENERATORS]
    job = min(jobs, key=lambda job: seconds(lambda: job(1 + args.epochs // 10)))
    print(len(rows) * args.epochs / seconds(lambda: job(args.epochs)))


if __name__ == "__main__":
    main()
