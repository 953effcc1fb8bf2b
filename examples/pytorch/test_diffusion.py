"""Tests the operation on the CPU and, if PyTorch has one, on a GPU."""

import unittest

import torch
from diffusion import diffuse, kernel_for

DEVICES = ["cpu"] + ["cuda"] * torch.cuda.is_available()


def diffuse_in_torch(image: torch.Tensor, sharpness: torch.Tensor) -> torch.Tensor:
    padded = torch.nn.functional.pad(image[None], (1, 1, 1, 1), mode="replicate")[0]
    rises = [near - image for near in (padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:])]
    return image + sum(rise / (1 + sharpness * rise * rise) for rise in rises) / 5


def inputs(device: str, dtype: torch.dtype, *shape: int) -> tuple[torch.Tensor, torch.Tensor]:
    torch.manual_seed(0)
    image = torch.rand(shape, dtype=dtype, device=device, requires_grad=True)
    return image, torch.tensor(3, dtype=dtype, device=device, requires_grad=True)


class Diffusion(unittest.TestCase):
    def test_agrees_with_differences(self) -> None:
        for device in DEVICES:
            # The gradient by the sharpness is a sum of 63 terms, in no fixed order.
            arguments = inputs(device, torch.float64, 7, 9)
            self.assertTrue(torch.autograd.gradcheck(diffuse, arguments, nondet_tol=63 * 2**-52))

    def test_agrees_with_pytorch_over_several_steps(self) -> None:
        for device in DEVICES:
            results = []
            for step in (diffuse, diffuse_in_torch):
                start, sharpness = inputs(device, torch.float32, 70, 90)
                image = step(step(step(start, sharpness), sharpness), sharpness)
                results.append((image, *torch.autograd.grad(image.square().mean(), (start, sharpness))))
            torch.testing.assert_close(*results)

    def test_works_in_the_tensors_own_memory(self) -> None:
        for device in DEVICES:
            image, sharpness = inputs(device, torch.float32, 70, 90)
            canvas = torch.zeros(80, 100, device=device)
            kernel_for("forward", image)(image, sharpness, canvas[5:75, 5:95])
            expected = torch.nn.functional.pad(diffuse_in_torch(image, sharpness), (5, 5, 5, 5))
            torch.testing.assert_close(canvas, expected)

    @unittest.skipUnless(torch.cuda.is_available(), "there is no GPU")
    def test_follows_the_current_stream(self) -> None:
        image, sharpness = inputs("cuda", torch.float32, 70, 90)
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            diffuse(image, sharpness)
            torch.cuda._sleep(10**8)
            late = 2 * image
            torch.testing.assert_close(diffuse(late, sharpness), diffuse_in_torch(late, sharpness))

    def test_says_what_it_cannot_take(self) -> None:
        image, sharpness = inputs("cpu", torch.float32, 7, 9)
        with self.assertRaisesRegex(RuntimeError, "holds float64, and float32"):
            diffuse(image, sharpness.double())
        with self.assertRaisesRegex(RuntimeError, "stride"):
            diffuse(image.T, sharpness)


if __name__ == "__main__":
    print("Testing on", " and ".join(DEVICES))
    unittest.main()
