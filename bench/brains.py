"""Deformable registration of a real pair on a GPU, beside ConvexAdam and FireANTs.

FOLDER holds fixed.nii.gz and moving.nii.gz, each with a NAME_labels.nii.gz. Every method starts
from our affine result.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import voxkern
from peers import Array, Job
from peers.deformable import convex_adam, fireants
from tables import BACKEND_NAMES, markdown, milliseconds
from timing import median_seconds


class Pair:
    def __init__(self, folder: Path, labels: list[int] | None) -> None:
        self.fixed, self.moving, self.fixed_labels, self.moving_labels = (
            voxkern.read_image(folder / f"{name}.nii.gz")
            for name in ("fixed", "moving", "fixed_labels", "moving_labels")
        )
        self.labels = labels or np.unique(self.fixed_labels)[1:].astype(int)
        self.affine = voxkern.register(self.fixed, self.moving, model="affine").transform

    def dice(self, **mapping: Any) -> float:
        moved = voxkern.resample(self.moving_labels, like=self.fixed, order=0, **mapping)
        a, b = (np.ravel(labels).astype(int) for labels in (self.fixed_labels, moved))
        count = partial(np.bincount, minlength=max(a.max(), b.max()) + 1)
        return float(
            np.mean(2 * count(a[a == b])[self.labels] / (count(a) + count(b))[self.labels])
        )

    def scaled_arrays(self) -> list[Array]:
        """On the fixed grid and from 0 to 1, as the peers want them."""
        moved = voxkern.resample(self.moving.astype(np.float32), self.affine, like=self.fixed)
        arrays = [np.array(image, np.float32) for image in (self.fixed, moved)]
        return [array / array.max() for array in arrays]


def cells(name: str, seconds: float, peak_bytes: int, dice: float) -> list[str]:
    return [name, f"{milliseconds(seconds)} ms", f"{peak_bytes >> 20} MiB", f"{dice:.3f}"]


def our_rows(pair: Pair) -> Iterator[list[str]]:
    alone: dict[str, Any] = {"linear": "none", "start": pair.affine}
    backend: Any
    for backend, name, options in (
        *((backend, f"voxkern, {name}", alone) for backend, name in BACKEND_NAMES.items()),
        ("cuda", "voxkern, CUDA, for two modalities", alone | {"preset": "multimodal"}),
        ("cuda", "voxkern, CUDA, with its own affine stage", {}),
    ):
        context = voxkern.Context(backend=backend)
        run = partial(
            voxkern.register_deformable, pair.fixed, pair.moving, context=context, **options
        )
        field = run().field
        peak = context.counters()["peak_bytes"]
        yield cells(name, median_seconds(run), peak, pair.dice(field=field))


def peer_seconds(job: Job) -> float:
    import torch

    seconds = median_seconds(lambda: (job.run(), torch.cuda.synchronize()))
    return job.clock() if job.clock else seconds


def peer_rows(pair: Pair) -> Iterator[list[str]]:
    import torch

    grid, (fixed, moving) = pair.fixed.grid, pair.scaled_arrays()
    for name, prepare in ("ConvexAdam", convex_adam), ("FireANTs", fireants):
        job = prepare(fixed, moving, "cuda")
        torch.cuda.reset_peak_memory_stats()
        voxels = job.run().cpu().numpy()
        seconds = peer_seconds(job)
        vectors = ((voxels * grid.spacing) @ grid.direction).astype(np.float32)
        field = voxkern.Field(vectors, grid.spacing, grid.origin, grid.direction)
        dice = pair.dice(transform=pair.affine, field=field)
        yield cells(name, seconds, torch.cuda.max_memory_allocated(), dice)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--labels", type=int, nargs="+", help="for the mean Dice; default: all")
    args = parser.parse_args()
    pair = Pair(args.folder, args.labels)
    print(markdown(["", "time", "peak memory", "Dice"], [*our_rows(pair), *peer_rows(pair)]))


if __name__ == "__main__":
    main()
