"""A training step of bench_dense in JAX, jitted as a whole."""
from functools import partial
from typing import Callable, NamedTuple

import jax
import numpy as np
from jax import Array
from jax import numpy as jnp

from sizes import BYTES, DENSE_D_FF, DEPTH, EXAMPLES, HEAD_WIDTH, HEADS, LENGTH, WIDTH

RATE = 1e-3
DECAY = 0.01
BETA1 = 0.9
BETA2 = 0.999


class Affine(NamedTuple):
    """A dense layer, or with a vector for `weight`, a layer norm."""
    weight: Array
    bias: Array


class Layer(NamedTuple):
    attention_norm: Affine
    project: Affine
    merge: Affine
    feed_forward_norm: Affine
    up: Affine
    down: Affine


class Weights(NamedTuple):
    embedding: Array
    positions: Array
    layers: list[Layer]
    final_norm: Affine
    head: Array


class State(NamedTuple):
    weights: Weights
    mean: Weights
    square: Weights
    step: Array


def first_state(random: np.random.Generator) -> State:
    def matrix(*shape: int) -> Array:
        return jnp.asarray(random.normal(0, 0.02, shape), jnp.float32)

    def new_dense(rows: int, columns: int) -> Affine:
        return Affine(matrix(rows, columns), jnp.zeros(columns))

    def new_norm() -> Affine:
        return Affine(jnp.ones(WIDTH), jnp.zeros(WIDTH))

    layers = [Layer(new_norm(), new_dense(WIDTH, 3 * WIDTH), new_dense(WIDTH, WIDTH),
                    new_norm(), new_dense(WIDTH, DENSE_D_FF), new_dense(DENSE_D_FF, WIDTH))
              for _ in range(DEPTH)]
    weights = Weights(matrix(BYTES, WIDTH), matrix(LENGTH, WIDTH), layers, new_norm(),
                      matrix(WIDTH, BYTES))
    mean, square = (jax.tree.map(jnp.zeros_like, weights) for _ in range(2))
    return State(weights, mean, square, jnp.float32(1))


def dense(layer: Affine, tokens: Array) -> Array:
    return tokens @ layer.weight + layer.bias


def norm(layer: Affine, tokens: Array) -> Array:
    return jax.nn.standardize(tokens, epsilon=1e-5) * layer.weight + layer.bias


def loss_of(weights: Weights, batch: Array) -> Array:
    tokens = weights.embedding[batch[:, :-1]] + weights.positions
    for layer in weights.layers:
        heads = dense(layer.project, norm(layer.attention_norm, tokens))
        heads = jnp.unstack(heads.reshape(EXAMPLES, LENGTH, 3, HEADS, HEAD_WIDTH), axis=2)
        attended = jax.nn.dot_product_attention(*heads, is_causal=True)
        tokens += dense(layer.merge, attended.reshape(tokens.shape))
        inner = dense(layer.up, norm(layer.feed_forward_norm, tokens))
        tokens += dense(layer.down, jax.nn.gelu(inner))
    log_probs = jax.nn.log_softmax(norm(weights.final_norm, tokens) @ weights.head)
    return -jnp.take_along_axis(log_probs, batch[:, 1:, None], axis=-1).mean()


@partial(jax.jit, donate_argnums=0)
def update(state: State, batch: Array) -> tuple[State, Array]:
    def moved(weight: Array, mean: Array, square: Array) -> Array:
        scale = jnp.sqrt(square / (1 - BETA2**state.step)) + 1e-8
        return weight - RATE * (mean / (1 - BETA1**state.step) / scale + DECAY * weight)

    loss, gradients = jax.value_and_grad(loss_of)(state.weights, batch)
    mean = jax.tree.map(lambda old, g: BETA1 * old + (1 - BETA1) * g, state.mean, gradients)
    square = jax.tree.map(lambda old, g: BETA2 * old + (1 - BETA2) * g * g, state.square, gradients)
    weights = jax.tree.map(moved, state.weights, mean, square)
    return State(weights, mean, square, state.step + 1), loss


def make_step() -> Callable[[], float]:
    random = np.random.default_rng(1)
    state = first_state(random)

    def step() -> float:
        nonlocal state
        state, loss = update(state, random.integers(BYTES, size=(EXAMPLES, LENGTH + 1)))
        return float(loss)

    return step
