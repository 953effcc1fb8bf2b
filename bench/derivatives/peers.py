#!/usr/bin/env python3
"""Runs bench_derivatives, and then times the gradients of the same work in JAX or in Warp.

    bench/derivatives/peers.py jax build/bin/bench_derivatives     # on a GPU
    bench/derivatives/peers.py warp build/bin/bench_derivatives    # on one core

JAX assigns its gradient, as `assigns` does. Warp adds to it and clears the gradient by the result, as the default does.
A sample of each of the peer's gradients must agree with Sennit's.
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable

import numpy as np

WORKS = ("elementwise", "stencil", "clamped_stencil", "softmax", "plain_softmax", "any_softmax", "bodies")


def run_sennit(program: str, device: str) -> tuple[dict[tuple[str, str], float], dict[str, list[float]]]:
    """Seconds, by work and by pass; and evenly spaced values of each gradient, by work."""
    with tempfile.NamedTemporaryFile("r") as results:
        options = [f"--benchmark_filter=/{device}/", f"--benchmark_out={results.name}"]
        environment = os.environ | {"SENNIT_PRINT_GRADIENTS": "1"}
        printed = subprocess.check_output([program, *options], env=environment, text=True)
        runs = json.load(results)["benchmarks"]
    seconds = {(run["name"].split("/")[1], run["name"].split("/")[3]): run["real_time"] * 1e-6 for run in runs}
    lines = (line.split() for line in printed.splitlines() if line.startswith("gradient "))
    return seconds, {words[1]: [float(word) for word in words[2:]] for words in lines}


def median_seconds(work: Callable[[], int], clock: Callable[[], float]) -> float:
    """`work` returns how many gradients it took. The first call compiles."""
    times = []
    for _ in range(4):
        start = clock()
        repeats = work()
        times.append((clock() - start) / repeats)
    return statistics.median(times[1:])


def compare(work: str, ours: np.ndarray, theirs: np.ndarray, tolerance: float) -> None:
    """Prints how far a sample of our gradient is from the peer's whole one. Exits if that is too far."""
    distance = np.abs(ours - theirs[np.arange(ours.size) * theirs.size // ours.size]).max() / np.abs(ours).max()
    print(f"{work}: the gradients differ by {distance:.1e} of the largest value", flush=True)
    if not distance <= tolerance:
        raise SystemExit(f"{work}: that is more than the rounding explains, {tolerance:.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peer", choices=("jax", "warp"))
    parser.add_argument("program", help="the path of bench_derivatives")
    arguments = parser.parse_args()
    is_jax = arguments.peer == "jax"
    ours, samples = run_sennit(arguments.program, "cuda" if is_jax else "serial")
    peer = importlib.import_module(f"{arguments.peer}_gradients")

    passes = {"forward": "kernel", "sennit": "adjoint", "assigning": "assigning", "fast": "fast math"}
    print(f"{'ms':16}" + "".join(f"{name:>10}" for name in (*passes.values(), arguments.peer)))
    for work in WORKS:
        times = [ours[work, each] for each in passes]
        if work in peer.WORKS:
            times.append(median_seconds(peer.prepare(work), time.perf_counter if is_jax else time.process_time))
        print(f"{work:16}" + "".join(f"{1e3 * each:10.3f}" for each in times), flush=True)
    for work in peer.WORKS:
        compare(work, np.array(samples[work]), peer.gradient(work), peer.TOLERANCE)


if __name__ == "__main__":
    main()
