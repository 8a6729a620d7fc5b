"""Deformable registration by ConvexAdam and FireANTs, both in PyTorch, near their defaults.

Each job gives the displacement along x, in voxels.
"""

import contextlib
import io
import logging
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import Array, Job, Output, Peer, arrays, noise, rms_at_probes, shape_of, to_host

HEIGHT, TEXTURE_SIGMA = 0.03, 2


def bent_pair(side: int, on_gpu: bool) -> tuple[Array, Array]:
    """Fixed and moving, as in cases/deformable.c."""
    xp, ndimage = arrays(on_gpu)
    moving = ndimage.gaussian_filter(noise(1, (side,) * 3, xp), TEXTURE_SIGMA, mode="mirror")
    z, y, x = xp.indices(moving.shape, np.float32)
    along_z, along_y, along_x = (HEIGHT * side * xp.sin(2 * np.pi * a / side) for a in (x, z, y))
    places = xp.stack([z + along_z, y + along_y, x + along_x])
    fixed = ndimage.map_coordinates(moving, places, order=1, cval=0.5)
    low, span = moving.min(), xp.ptp(moving)
    return to_host((fixed - low) / span), to_host((moving - low) / span)


def convex_adam(fixed: Array, moving: Array, device: str) -> Job:
    """The run returns voxels along z, y and x, in a last axis. The clock is ConvexAdam's own, which
    stops before it downloads and converts the field."""
    import torch
    from convexAdam.convex_adam_MIND import convex_adam_pt

    pair = [torch.as_tensor(a, dtype=torch.float32, device=device) for a in (fixed, moving)]
    printed = io.StringIO()

    def run() -> Any:
        with contextlib.redirect_stdout(printed):
            return torch.as_tensor(convex_adam_pt(*pair, verbose=True, device=torch.device(device)))

    def clock() -> float:
        return float(re.findall(r"case time: (\S+)", printed.getvalue())[-1])

    return Job(run, distance, clock=clock)


def fireants(fixed: Array, moving: Array, device: str) -> Job:
    """The run returns the same as that of convex_adam(), but on the device."""
    import SimpleITK as sitk
    import torch
    from fireants.io.image import BatchedImages, Image
    from fireants.registration.greedy import GreedyRegistration

    logging.disable(logging.WARNING)  # It logs each level, which would be timed too.
    pair = [BatchedImages([Image(sitk.GetImageFromArray(a), device)]) for a in (fixed, moving)]
    axes = [torch.arange(n, device=device) for n in fixed.shape]
    voxels = torch.stack(torch.meshgrid(*axes, indexing="ij"), -1)
    half = (torch.tensor(moving.shape, device=device) - 1) / 2

    def run() -> Any:
        # With its default smoothing, parts of this texture settle on a wrong match.
        job = GreedyRegistration(
            [4, 2, 1], [200, 100, 25], *pair, cc_kernel_size=5, smooth_warp_sigma=1.0
        )
        job.progress_bar = False
        job.optimize()
        return (job.get_warped_coordinates(*pair)[0].detach().flip(-1) + 1) * half - voxels

    return Job(run, distance)


def distance(ours: Output, theirs: Any) -> float:
    return rms_at_probes(ours, theirs[..., 2].cpu().numpy())


def peers(name: str, on_gpu: bool) -> Iterator[Peer]:
    side, device = shape_of(name)[0], "cuda" if on_gpu else "cpu"

    yield Peer("ConvexAdam", 1, lambda _: convex_adam(*bent_pair(side, on_gpu), device))
    if "one modality" in name:
        yield Peer("FireANTs", 1, lambda _: fireants(*bent_pair(side, on_gpu), device))
