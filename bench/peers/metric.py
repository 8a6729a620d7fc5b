"""The orientation metric through PyTorch's grid_sample, on our samples, in memory order."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from . import Array, Job, Output, Peer, arrays, noise, shape_of


def draw_poses(count: int) -> tuple[Array, Array]:
    from scipy.spatial.transform import Rotation

    turns, shifts = (2 * noise(seed, (count, 3)).astype(float) - 1 for seed in (3, 4))
    turns[0] = shifts[0] = 0
    return Rotation.from_rotvec(0.0873 * turns).as_matrix(), 5 * shifts


def worst_score(ours: Output, theirs: Any) -> float:
    return float(np.abs(theirs.numpy() - ours["values"]).max())


def scoring_job(side: int, count: int, ours: Output, on_gpu: bool) -> Job:
    import torch

    def tensor(array: Array) -> Any:
        return torch.as_tensor(array, dtype=torch.float32, device="cuda" if on_gpu else "cpu")

    xp, ndimage = arrays(on_gpu)
    blurred = ndimage.gaussian_filter(noise(1, (side,) * 3, xp), 1, mode="mirror", truncate=3)
    gradients = torch.stack(torch.gradient(tensor(blurred))[::-1])
    voxels = tensor(np.reshape(ours["points"], (-1, 3)))
    x, y, z = voxels.round().long().T
    fixed = torch.nn.functional.normalize(gradients[:, z, y, x].T)

    # grid_sample puts the outermost voxels at -1 and 1.
    turns, shifts = draw_poses(count)
    points = (voxels - side / 2) * (2 / (side - 1))
    matrices, offsets = tensor(turns).mT, tensor((2 * shifts[:, None] + 1) / (side - 1))

    def score() -> Any:
        places = (points @ matrices + offsets)[None, None]
        moving = torch.nn.functional.grid_sample(gradients[None], places, align_corners=True)[
            0, :, 0
        ]
        dots = (moving * (fixed @ matrices).permute(2, 0, 1)).sum(0)
        return (dots.square() / (moving.square().sum(0) + 1e-30)).mean(1).cpu()

    return Job(score, worst_score)


def peers(name: str, on_gpu: bool) -> Iterator[Peer]:
    side, count = shape_of(name)[0], int(name.split()[-2])
    # Ours fades a sample out over the last voxel of the image, and this does not.
    yield Peer("PyTorch", 2 / side, lambda ours: scoring_job(side, count, ours, on_gpu))
