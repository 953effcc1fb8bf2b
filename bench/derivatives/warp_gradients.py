"""The work of adjoints.cpp at its sizes for a CPU, with Warp's adjoint kernels."""

from collections.abc import Callable

import numpy as np
import warp as wp

COLUMNS = 1024
# The longest sum has 2^12 terms, each rounded to 24 bits.
TOLERANCE = 2**-12


@wp.kernel
def swish(x: wp.array(dtype=float), y: wp.array(dtype=float)):
    i = wp.tid()
    y[i] = x[i] / (1.0 + wp.exp(-x[i]))


@wp.kernel
def laplace(u: wp.array2d(dtype=float), v: wp.array2d(dtype=float)):
    y, x = wp.tid()
    v[y, x] = u[y, x + 1] + u[y + 2, x + 1] + u[y + 1, x] + u[y + 1, x + 2] - 4.0 * u[y + 1, x + 1]


@wp.kernel
def forces(places: wp.array(dtype=wp.vec4), pulls: wp.array(dtype=wp.vec4)):
    i = wp.tid()
    own = places[i]
    pull = wp.vec3()
    for j in range(places.shape[0]):
        other = places[j]
        apart = wp.vec3(other[0] - own[0], other[1] - own[1], other[2] - own[2])
        inverse = 1.0 / wp.sqrt(wp.dot(apart, apart) + 0.01)
        pull += apart * (other[3] * inverse * inverse * inverse)
    pulls[i] = wp.vec4(pull[0], pull[1], pull[2], 0.0)


@wp.kernel
def softmax(x: wp.array2d(dtype=float), y: wp.array2d(dtype=float)):
    """With tiles, as Warp's adjoint of a loop does not see the sum that the loop leaves."""
    row = wp.tile_load(x[wp.tid()], shape=COLUMNS)
    grown = wp.tile_map(wp.exp, row - wp.tile_broadcast(wp.tile_max(row), shape=(COLUMNS,)))
    total = wp.tile_broadcast(wp.tile_sum(grown), shape=(COLUMNS,))
    wp.tile_store(y[wp.tid()], wp.tile_map(wp.div, grown, total))


WORKS = {
    "elementwise": (swish, float, (2**24,), (2**24,), 2**24),
    "stencil": (laplace, float, (4098, 4098), (4096, 4096), (4096, 4096)),
    "bodies": (forces, wp.vec4, (4096, 4), (4096, 4), 4096),
    "softmax": (softmax, float, (2**14, COLUMNS), (2**14, COLUMNS), 2**14),
}


def adjoint(work: str) -> tuple[Callable[[], int], wp.array]:
    """A launch, and the gradient that it adds to."""
    kernel, element, *shapes, count = WORKS[work]
    waves = [np.sin(np.arange(np.prod(shape)) ** 2 % 10007, dtype=np.float32).reshape(shape) for shape in shapes]
    x, y = (wp.array(each, dtype=element, device="cpu", requires_grad=True) for each in waves)
    y.grad.assign(waves[1])

    def run() -> int:
        wp.launch(kernel, count, [x], [y], [None], [None], device="cpu", adjoint=True, block_dim=1)
        return 1

    return run, x.grad


def prepare(work: str) -> Callable[[], int]:
    return adjoint(work)[0]


def gradient(work: str) -> np.ndarray:
    run, result = adjoint(work)
    run()
    return result.numpy().ravel()
