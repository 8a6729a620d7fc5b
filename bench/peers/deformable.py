"""Deformable registration by ConvexAdam and FireANTs, both in PyTorch, near their defaults.

Each job gives the displacement along x, in voxels.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from . import Array, Job, Output, Peer, noise, rms_at_probes, shape_of

HEIGHT, TEXTURE_SIGMA = 0.03, 2


def bent_pair(side: int) -> tuple[Array, Array]:
    """Fixed and moving, as in cases/deformable.c."""
    from scipy import ndimage

    moving = ndimage.gaussian_filter(noise(1, (side,) * 3), TEXTURE_SIGMA, mode="mirror")
    z, y, x = np.indices(moving.shape, np.float32)
    along_z, along_y, along_x = (HEIGHT * side * np.sin(2 * np.pi * a / side) for a in (x, z, y))
    places = [z + along_z, y + along_y, x + along_x]
    fixed = ndimage.map_coordinates(moving, places, order=1, cval=0.5)
    low, span = moving.min(), np.ptp(moving)
    return (fixed - low) / span, (moving - low) / span


def convex_adam(fixed: Array, moving: Array, device: str) -> Callable[[], Any]:
    """The call returns voxels along z, y and x, in a last axis. It ends with a download."""
    import torch
    from convexAdam.convex_adam_MIND import convex_adam_pt

    pair = [torch.as_tensor(a, dtype=torch.float32, device=device) for a in (fixed, moving)]
    return lambda: torch.as_tensor(convex_adam_pt(*pair, device=torch.device(device)))


def fireants(fixed: Array, moving: Array, device: str) -> Callable[[], Any]:
    """The call returns the same as that of convex_adam(), but on the device."""
    import SimpleITK as sitk
    import torch
    from fireants.io.image import BatchedImages, Image
    from fireants.registration.greedy import GreedyRegistration

    pair = [BatchedImages([Image(sitk.GetImageFromArray(a), device)]) for a in (fixed, moving)]
    axes = [torch.arange(n, device=device) for n in fixed.shape]
    voxels = torch.stack(torch.meshgrid(*axes, indexing="ij"), -1)
    half = (torch.tensor(moving.shape, device=device) - 1) / 2

    def run() -> Any:
        job = GreedyRegistration([4, 2, 1], [200, 100, 25], *pair, cc_kernel_size=5)
        job.progress_bar = False
        job.optimize()
        return (job.get_warped_coordinates(*pair)[0].detach().flip(-1) + 1) * half - voxels

    return run


def distance(ours: Output, theirs: Any) -> float:
    return rms_at_probes(ours, theirs[..., 2].cpu().numpy())


def peers(name: str, on_gpu: bool) -> Iterator[Peer]:
    side, device = shape_of(name)[0], "cuda" if on_gpu else "cpu"

    def job(prepare: Callable[[Array, Array, str], Callable[[], Any]]) -> Job:
        return Job(prepare(*bent_pair(side), device), distance)

    yield Peer("ConvexAdam", 1, lambda _: job(convex_adam))
    if "one modality" in name:
        yield Peer("FireANTs", 1, lambda _: job(fireants))
