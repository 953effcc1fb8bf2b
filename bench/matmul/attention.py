"""Times PyTorch's fused attention on the work of bench_matmul's attention cases."""

import statistics

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

HEADS, TOKENS = 64, 4096


def seconds(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> float:
    """The median of 21 runs, after one to warm up."""
    times = []
    for _ in range(22):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        scaled_dot_product_attention(q, k, v)
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) / 1000)
    return statistics.median(times[1:])


def main() -> None:
    for width in (64, 128):
        shape = (1, HEADS, TOKENS, width)
        q, k, v = (torch.empty(shape, dtype=torch.half, device="cuda").uniform_(-1, 1) for _ in range(3))
        times = {"default": seconds(q, k, v)}
        for backend in (SDPBackend.FLASH_ATTENTION, SDPBackend.CUDNN_ATTENTION):
            with sdpa_kernel(backend):
                times[backend.name] = seconds(q, k, v)
        for name, time in times.items():
            print(f"attention/{width} {name}: {4 * HEADS * TOKENS**2 * width / time / 1e9:.0f} G flop/s")


if __name__ == "__main__":
    main()
