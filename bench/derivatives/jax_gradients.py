"""The work of adjoints.cpp at its sizes for a GPU, with JAX's compiled vector-Jacobian products."""

from collections.abc import Callable
from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np

# The longest sum has 2^16 terms, each rounded to 24 bits.
TOLERANCE = 2**-8


def swish(x: jax.Array) -> jax.Array:
    return x / (1 + jnp.exp(-x))


def laplace(u: jax.Array) -> jax.Array:
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]


def forces(places: jax.Array) -> jax.Array:
    """A row for each coordinate, which lets XLA fuse the pairs into its reductions."""
    apart = [places[c][None, :] - places[c][:, None] for c in range(3)]
    pull = places[3][None, :] * jax.lax.rsqrt(apart[0] ** 2 + apart[1] ** 2 + apart[2] ** 2 + 0.01) ** 3
    return jnp.stack([(each * pull).sum(axis=1) for each in apart])


WORKS = {
    "elementwise": (swish, (2**26,)),
    "stencil": (laplace, (8194, 8194)),
    "bodies": (forces, (4, 2**16)),
    "softmax": (jax.nn.softmax, (2**16, 1024)),
}


@partial(jax.jit, static_argnums=0)
def waves(shape: tuple[int, ...]) -> jax.Array:
    return jnp.sin((jnp.arange(np.prod(shape)) % 10007) ** 2 % 10007).reshape(shape)


@cache
def adjoint(work: str) -> Callable[[], jax.Array]:
    function, shape = WORKS[work]
    if work == "bodies":  # Sennit has a row for each body
        x = waves(shape[::-1]).T
        y_bar = x[:3]
    else:
        x, y_bar = waves(shape), waves(jax.eval_shape(function, jax.ShapeDtypeStruct(shape, jnp.float32)).shape)
    return partial(jax.jit(lambda x, y_bar: jax.vjp(function, x)[1](y_bar)[0]), x, y_bar)


def prepare(work: str) -> Callable[[], int]:
    launch = adjoint(work)
    repeats = 1 if work == "bodies" else 100  # in a row, which hides the time that Python takes

    def run() -> int:
        for _ in range(repeats):
            x_bar = launch()
        x_bar.block_until_ready()
        return repeats

    return run


def gradient(work: str) -> np.ndarray:
    return np.asarray(adjoint(work)()).ravel("F" if work == "bodies" else "C")
