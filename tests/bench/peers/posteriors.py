"""Joint models in NumPyro, in float64, for ./dev bench to compare with.

usage: posteriors.py eight_schools|radon|diamonds DATA.json
       posteriors.py logistic ROWS

The first fits 4 chains of 1000 draws side by side, and prints the smallest bulk ESS. Diamonds gets
a dense metric, which is NumPyro's best setting for it. The second prints the seconds that a jitted
value and gradient takes on one core.
"""
import json
import os
import statistics
import sys
import time
from pathlib import Path
from typing import Callable

if sys.argv[1:2] == ["logistic"]:  # JAX sizes its thread pool when it is loaded.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import jax
import numpy as np
import numpyro
from numpyro import distributions as dist
from numpyro.diagnostics import effective_sample_size
from numpyro.infer import MCMC, NUTS
from numpyro.infer.util import potential_energy
from scipy.special import ndtri

CHAINS = 4
DRAWS = 1000
FEATURES = 25
BATCHES = 15
CALLS = 20

Data = dict[str, np.ndarray]


def eight_schools(data: Data) -> None:
    mu = numpyro.sample("mu", dist.Normal(0, 5))
    tau = numpyro.sample("tau", dist.HalfCauchy(5))
    with numpyro.plate("school", len(data["y"])):
        z = numpyro.sample("z", dist.Normal())
        numpyro.sample("y", dist.Normal(mu + tau * z, data["sigma"]), obs=data["y"])


def radon(data: Data) -> None:
    mean = numpyro.sample("mean", dist.Normal(0, 10))
    slope = numpyro.sample("slope", dist.Normal(0, 10))
    between = numpyro.sample("between", dist.HalfNormal())
    within = numpyro.sample("within", dist.HalfNormal())
    with numpyro.plate("county", int(data["J"])):
        level = mean + between * numpyro.sample("z", dist.Normal())
    expected = level[data["county_idx"] - 1] + slope * data["floor_measure"]
    numpyro.sample("y", dist.Normal(expected, within), obs=data["log_radon"])


def diamonds(data: Data) -> None:
    features = data["X"][:, 1:]
    with numpyro.plate("feature", features.shape[1]):
        slopes = numpyro.sample("slopes", dist.Normal())
    intercept = numpyro.sample("intercept", dist.StudentT(3, 8, 10))
    noise = numpyro.sample("noise", dist.FoldedDistribution(dist.StudentT(3, 0, 10)))
    expected = intercept + (features - features.mean(axis=0)) @ slopes
    numpyro.sample("y", dist.Normal(expected, noise), obs=data["Y"])


def logistic(data: Data) -> None:
    with numpyro.plate("feature", FEATURES):
        slopes = numpyro.sample("slopes", dist.Normal())
    numpyro.sample("y", dist.BernoulliLogits(data["x"] @ slopes), obs=data["y"])


POSTERIORS: dict[str, Callable[[Data], None]] = {
    model.__name__: model for model in (eight_schools, radon, diamonds)
}


def smallest_bulk_ess(draws: np.ndarray) -> float:
    """Of draws[chain, draw, ...]: the ESS of their normal scores, with each chain split in two."""
    flat = draws.reshape(CHAINS * DRAWS, -1)
    ranks = flat.argsort(axis=0).argsort(axis=0) + 1
    scores = ndtri((ranks - 3 / 8) / (len(flat) + 1 / 4))
    return float(effective_sample_size(scores.reshape(2 * CHAINS, DRAWS // 2, -1)).min())


def fit(name: str, path: Path) -> float:
    numpyro.set_host_device_count(CHAINS)
    data = {key: np.asarray(value) for key, value in json.loads(path.read_text()).items()}
    sampler = NUTS(lambda: POSTERIORS[name](data), dense_mass=name == "diamonds")
    run = MCMC(sampler, num_warmup=DRAWS, num_samples=DRAWS, num_chains=CHAINS, progress_bar=False)
    run.run(jax.random.PRNGKey(1))
    by_variable = run.get_samples(group_by_chain=True).values()
    return min(smallest_bulk_ess(np.asarray(draws)) for draws in by_variable)


def gradient_seconds(rows: int) -> float:
    random = np.random.default_rng(1)
    data = {"x": random.normal(size=(rows, FEATURES)), "y": random.integers(2, size=rows) * 1.0}
    gradient = jax.jit(jax.value_and_grad(lambda at: potential_energy(logistic, (data,), {}, at)))
    position = {"slopes": jax.numpy.full(FEATURES, 0.1)}
    jax.block_until_ready(gradient(position))
    times = []
    for _ in range(BATCHES):
        start = time.perf_counter()
        for _ in range(CALLS):
            jax.block_until_ready(gradient(position))
        times.append((time.perf_counter() - start) / CALLS)
    return statistics.median(times)


def main(arguments: list[str]) -> None:
    if len(arguments) != 2 or arguments[0] not in [*POSTERIORS, "logistic"]:
        sys.exit(__doc__)
    name, argument = arguments
    numpyro.enable_x64()
    figure = gradient_seconds(int(argument)) if name == "logistic" else fit(name, Path(argument))
    print(f"figure: {figure}")


if __name__ == "__main__":
    main(sys.argv[1:])
