"""The kernels of diffusion_kernels.cpp as an operation of PyTorch, with a gradient."""

import atexit
import functools
from collections.abc import Callable

import diffusion_kernels
import torch

open_queue = functools.cache(diffusion_kernels.Queue)
atexit.register(open_queue.cache_clear)


def kernel_for(name: str, like: torch.Tensor) -> Callable[..., None]:
    stream = torch.cuda.current_stream(like.device).cuda_stream if like.is_cuda else 0
    method = getattr(open_queue(str(like.device), stream), f"{name}_{str(like.dtype).removeprefix('torch.')}")
    return lambda *tensors: method(*(tensor.detach() for tensor in tensors))


@torch.library.custom_op("sennit::diffuse", mutates_args=())
def diffuse(image: torch.Tensor, sharpness: torch.Tensor) -> torch.Tensor:
    """One step of diffusion of a float32 or float64 image, whose rows are contiguous."""
    if sharpness.numel() != 1:
        raise ValueError("the sharpness is one number")
    result = image.new_empty(image.shape)
    kernel_for("forward", image)(image, sharpness, result)
    return result


@diffuse.register_fake
def _(image: torch.Tensor, sharpness: torch.Tensor) -> torch.Tensor:
    return image.new_empty(image.shape)


def save_inputs(ctx: torch.autograd.function.FunctionCtx, inputs: tuple[torch.Tensor, ...], output: torch.Tensor) -> None:
    ctx.save_for_backward(*inputs)


@torch.autograd.function.once_differentiable
def backward(ctx: torch.autograd.function.FunctionCtx, result_bar: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    # A shadow has the strides of its value. These calls copy only what is not packed, such as a broadcast gradient.
    image, sharpness = (each.contiguous() for each in ctx.saved_tensors)
    image_bar, sharpness_bar = torch.empty_like(image), torch.empty_like(sharpness)
    kernel_for("backward", image)(image, image_bar, sharpness, sharpness_bar, result_bar.contiguous())
    return image_bar, sharpness_bar


diffuse.register_autograd(backward, setup_context=save_inputs)
