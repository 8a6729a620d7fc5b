"""Times voxkern.torch, forward and backward, beside PyTorch's own operations for the same job.

Usage: gradients.py [SIDE]
"""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.nn import functional

import voxkern
import voxkern.torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SIGMA, RADIUS = 2, 6


def milliseconds(function: Callable[[], Any], *inputs: Any) -> float:
    """The median time of `function` and its gradient by each input."""
    weights, times = torch.rand_like(function()), []
    for _ in range(9):
        start = time.perf_counter()
        torch.autograd.grad(function(), inputs, weights)
        if DEVICE == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[2:])


def blur_by_convolution(image: Any) -> Any:
    taps = torch.exp(-0.5 * (torch.arange(-RADIUS, RADIUS + 1, device=DEVICE) / SIGMA) ** 2)
    result = functional.pad(image[None, None], [RADIUS] * 6, "reflect")
    for shape in (-1, 1, 1), (1, -1, 1), (1, 1, -1):
        result = functional.conv3d(result, (taps / taps.sum()).reshape(1, 1, *shape))
    return result[0, 0]


def main(side: int) -> None:
    shape = (side,) * 3
    image = torch.rand(shape, device=DEVICE, requires_grad=True)
    field = voxkern.torch.gaussian(torch.rand(3, *shape, device=DEVICE), 4, grid=shape)
    field = (120 * (field - 0.5)).requires_grad_()
    nodes = torch.tensor(np.indices(shape, np.float32)[::-1].copy(), device=DEVICE)
    places = (2 * (nodes + field) / (side - 1) - 1).movedim(0, -1)[None].contiguous()
    places = places.detach().requires_grad_()
    rows = torch.tensor(voxkern.rigid_transform((0.03, -0.05, 0.04))[:3], requires_grad=True)
    theta = rows.detach().float().to(DEVICE)[None].requires_grad_()
    centred, fixed = voxkern.Grid.centred(shape), image.detach()

    def sample(volume: Any, where: Any) -> Any:
        return functional.grid_sample(volume[None, None], where, align_corners=True)

    def sample_affinely() -> Any:
        return sample(fixed, functional.affine_grid(theta, [1, 1, *shape], align_corners=True))

    jobs = {
        "Gaussian": (
            milliseconds(lambda: voxkern.torch.gaussian(image, SIGMA), image),
            milliseconds(lambda: blur_by_convolution(image), image),
        ),
        "resampling, by the field": (
            milliseconds(lambda: voxkern.torch.resample(fixed, field=field), field),
            milliseconds(lambda: sample(fixed, places), places),
        ),
        "resampling, by the image and the field": (
            milliseconds(lambda: voxkern.torch.resample(image, field=field), image, field),
            milliseconds(lambda: sample(image, places), image, places),
        ),
        "resampling, by the transform": (
            milliseconds(lambda: voxkern.torch.resample(fixed, rows, grid=centred), rows),
            milliseconds(sample_affinely, theta),
        ),
    }
    print(f"{side}^3 on {voxkern.default_context().device.name}; PyTorch {torch.__version__}")
    for name, (ours, theirs) in jobs.items():
        print(f"{name:40} {ours:9.2f} ms; PyTorch {theirs:9.2f} ms")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 256)
