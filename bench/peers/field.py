"""The same fields, in PyTorch on a GPU and in SimpleITK on a CPU. Making them is not timed."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from . import Array, Job, Output, Peer, noise, rms_at_probes, shape_of

AMPLITUDE, WAVE_NUMBER, SQUARINGS = 4, 0.08, 5


def waves(side: int, phase: float) -> Array:
    """Of shape (z, y, x, 3)."""
    z, y, x = (WAVE_NUMBER * index for index in np.ogrid[:side, :side, :side])
    parts = [np.sin(own + phase) * np.cos((x + y + z - own) / 2) for own in (x, y, z)]
    return (AMPLITUDE * np.stack(parts, -1)).astype(np.float32)


def labels(side: int) -> Array:
    z, y, x = np.ogrid[:side, :side, :side]
    return ((x // 8 + 3 * (y // 8) + 5 * (z // 8)) % 16).astype(np.float32)


def torch_job(operation: str, side: int) -> Job:
    import torch

    inner, outer = (torch.tensor(waves(side, phase), device="cuda")[None] for phase in (0, 1))
    outer = outer.movedim(-1, 1).contiguous()
    image = torch.tensor(noise(1, (side,) * 3), device="cuda")[None, None]
    line = torch.linspace(-1, 1, side, device="cuda")
    nodes = torch.stack(torch.meshgrid(line, line, line, indexing="ij")[::-1], -1)[None]

    def sample(values: Any, field: Any) -> Any:
        at = torch.add(nodes, field, alpha=2 / (side - 1))
        return torch.nn.functional.grid_sample(values, at, "bilinear", "border", True)

    def exponential() -> Any:
        field = inner / 2**SQUARINGS
        for _ in range(SQUARINGS):
            field = field + sample(field.movedim(-1, 1), field).movedim(1, -1)
        return field[..., 0]

    def jacobian() -> Any:
        d, e, f = (part[0] for part in torch.gradient(inner, dim=(3, 2, 1)))
        for axis, column in enumerate((d, e, f)):
            column[..., axis] += 1
        return (d * torch.linalg.cross(e, f)).sum(-1)

    work: dict[str, Callable[[], Any]] = {
        "warp": lambda: sample(image, inner),
        "compose": lambda: (inner.movedim(-1, 1) + sample(outer, inner))[:, 0],
        "exponentiate": exponential,
        "jacobian": jacobian,
    }
    return Job(work[operation], lambda ours, theirs: rms_at_probes(ours, theirs.cpu().numpy()))


def simpleitk_job(operation: str, name: str, side: int) -> Job:
    import SimpleITK as sitk

    inner, outer = (sitk.GetImageFromArray(waves(side, phase), isVector=True) for phase in (0, 1))
    through = sitk.DisplacementFieldTransform(sitk.Cast(inner, sitk.sitkVectorFloat64))
    has_labels = "labels" in name
    image = sitk.GetImageFromArray(labels(side) if has_labels else noise(1, (side,) * 3))
    kind = sitk.sitkLabelLinear if has_labels else sitk.sitkLinear
    work: dict[str, Callable[[], Any]] = {
        "warp": lambda: sitk.Resample(image, through, kind),
        "compose": lambda: sitk.Add(inner, sitk.Resample(outer, through)),
        "invert": lambda: sitk.InvertDisplacementField(inner, 20, 1e-3, 1e-4, False),
        "jacobian": lambda: sitk.DisplacementFieldJacobianDeterminant(inner),
    }

    def distance(ours: Output, theirs: Any) -> float:
        values = sitk.GetArrayViewFromImage(theirs)
        return rms_at_probes(ours, values[..., 0] if values.ndim == 4 else values)

    return Job(work[operation], distance)


def peers(name: str, on_gpu: bool) -> Iterator[Peer]:
    operation, side = name.split()[1], shape_of(name)[0]
    # Their inverse stops at another tolerance, and their exponential starts with Euler's rule.
    tolerance = 0.02 if operation in ("invert", "exponentiate") else 1e-4
    if operation == "regrid" or "two fields" in name:
        return
    if on_gpu and operation != "invert" and "labels" not in name:
        yield Peer("PyTorch", tolerance, lambda _: torch_job(operation, side))
    if not on_gpu and operation != "exponentiate":
        yield Peer("SimpleITK", tolerance, lambda _: simpleitk_job(operation, name, side))
