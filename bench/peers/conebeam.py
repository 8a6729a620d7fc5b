"""On the same scan: RTK's CPU filters (the itk-rtk package) with all the cores, and ASTRA's GPU
projectors (astra-toolbox) on CuPy arrays that stay on the device."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import Job, Peer, noise, shape_of

VOLUME_MM, DETECTOR_MM, SID, SDD = 256, 512, 750, 1200
BALL_CENTRE, BALL_RADIUS = (10, -5, 8), 90


def centred(array: Any, millimetres: float) -> Any:
    import itk

    image = itk.image_from_array(array)
    pitch = millimetres / array.shape[-1]
    image.SetSpacing([pitch] * 3)
    image.SetOrigin([(pitch - millimetres) / 2] * 3)
    return image


def reconstruction(method: str, side: int, views: int) -> Job:
    import itk
    from itk import RTK

    geometry = RTK.ThreeDCircularProjectionGeometry.New()
    for view in range(views):
        geometry.AddProjection(SID, SDD, view * 360 / views)
    blank = centred(np.zeros((views, side, side), np.float32), DETECTOR_MM)
    ball = RTK.RayEllipsoidIntersectionImageFilter[type(blank), type(blank)].New(
        Input=blank, Geometry=geometry, Density=1, Center=BALL_CENTRE, Axis=[BALL_RADIUS] * 3
    )
    ball.Update()
    stack = itk.array_from_image(ball.GetOutput())

    def run() -> Any:
        volume = centred(np.zeros((side,) * 3, np.float32), VOLUME_MM)
        if method == "fdk":
            solver = RTK.FDKConeBeamReconstructionFilter[type(volume)].New()
        else:
            solver = RTK.SARTConeBeamReconstructionFilter[type(volume), type(volume)].New()
            solver.SetNumberOfIterations(1)
            solver.SetLambda(0.5)
        solver.SetInput(0, volume)
        solver.SetInput(1, centred(stack, DETECTOR_MM))
        solver.SetGeometry(geometry)
        solver.Update()
        return itk.array_from_image(solver.GetOutput())

    return Job(run)


class AstraScan:
    """ASTRA is fastest when its z is the rotation axis, so its volumes are our (y, z, x), and its
    stacks our (v, view, u). Trading the first two axes goes either way."""

    def __init__(self, side: int, views: int) -> None:
        import astra
        import cupy

        self.astra, self.cupy, self.side, self.views = astra, cupy, side, views
        angles = np.arange(views) * 2 * np.pi / views
        sin, cos, zero = np.sin(angles), np.cos(angles), np.zeros(views)
        outwards, along_u = np.stack([sin, cos, zero], 1), np.stack([cos, -sin, zero], 1)
        along_v, pitch = np.stack([zero, zero, zero + 1], 1), DETECTOR_MM / side
        self.vectors = [SID * outwards, (SID - SDD) * outwards, pitch * along_u, pitch * along_v]
        self.rays = astra.create_proj_geom("cone_vec", side, side, np.hstack(self.vectors))
        self.grid = astra.create_vol_geom(side, side, side, *[-VOLUME_MM / 2, VOLUME_MM / 2] * 3)
        self.projector = astra.create_projector("cuda3d", self.rays, self.grid)
        self.centre = np.array(BALL_CENTRE)[[0, 2, 1]]

    def forward(self, volume: Any) -> Any:
        stack = self.cupy.empty((self.side, self.views, self.side), np.float32)
        return self.astra.projector3d.direct_FP(self.projector, volume, out=stack)

    def back(self, stack: Any) -> Any:
        volume = self.cupy.empty((self.side,) * 3, np.float32)
        return self.astra.projector3d.direct_BP(self.projector, stack, out=volume)

    def fdk(self, measured: Any) -> Any:
        """It filters its input in place, so it is given a copy."""
        astra, stack = self.astra, measured.copy()
        volume = self.cupy.zeros((self.side,) * 3, np.float32)
        linked = {
            "ProjectionDataId": astra.data3d.link("-sino", self.rays, stack),
            "ReconstructionDataId": astra.data3d.link("-vol", self.grid, volume),
        }
        algorithm = astra.algorithm.create(astra.astra_dict("FDK_CUDA") | linked)
        astra.algorithm.run(algorithm)
        astra.algorithm.delete(algorithm)
        astra.data3d.delete(list(linked.values()))
        return volume

    def ball(self) -> Any:
        line = (self.cupy.arange(self.side) - (self.side - 1) / 2) * VOLUME_MM / self.side
        x, y, z = ((line - float(at)) ** 2 for at in self.centre)
        return (z[:, None, None] + y[:, None] + x <= BALL_RADIUS**2).astype(np.float32)

    def ball_views(self) -> Any:
        cupy = self.cupy
        line = cupy.arange(self.side) - (self.side - 1) / 2
        views = []
        for source, middle, u, v in zip(*map(cupy.asarray, self.vectors), strict=True):
            rays = middle - source + line[:, None] * u + line[:, None, None] * v
            to_centre = cupy.asarray(self.centre) - source
            along = (rays * to_centre).sum(-1) ** 2 / (rays**2).sum(-1)
            half_chords = cupy.maximum(BALL_RADIUS**2 - (to_centre**2).sum() + along, 0) ** 0.5
            views.append(2 * half_chords.astype(np.float32))
        return cupy.stack(views, 1)

    def cgls(self, measured: Any, iterations: int) -> Any:
        def squared(array: Any) -> Any:
            return array.ravel().dot(array.ravel())

        residual, volume, direction, last = measured, 0, 0, np.inf
        for _ in range(iterations):
            descent = self.back(residual)
            now = squared(descent)
            direction, last = descent + now / last * direction, now
            projected = self.forward(direction)
            length = now / squared(projected)
            volume, residual = volume + length * direction, residual - length * projected
        return volume


def astra_job(name: str, side: int, views: int) -> Job:
    scan = AstraScan(side, views)
    if name.startswith("forward"):
        ball = scan.ball()
        return Job(lambda: scan.forward(ball).swapaxes(0, 1))
    if name.startswith("fdk"):
        measured = scan.ball_views()
        return Job(lambda: scan.fdk(measured).swapaxes(0, 1), src=measured)
    if name.startswith("cgls"):
        measured, iterations = scan.ball_views(), int(re.findall(r"x(\d+)", name)[0])
        return Job(lambda: scan.cgls(measured, iterations).swapaxes(0, 1))
    stack = noise(1, (views, side, side), scan.cupy).swapaxes(0, 1).copy()
    return Job(lambda: scan.back(stack).swapaxes(0, 1))


# Chords of up to 180 mm; sums of about 60, which ASTRA's voxel-driven back projector only
# approximates; and densities of 1.
ASTRA_TOLERANCES = {"forward": 0.1, "adjoint": 2.0, "padded": 2.0, "cgls": 0.02, "fdk": 0.02}


def peers(name: str, on_gpu: bool) -> Iterator[Peer]:
    method, views = name.split()[0], int(re.findall(r"(\d+) views", name)[0])
    if method in ASTRA_TOLERANCES and on_gpu and "tilted" not in name:
        tolerance = ASTRA_TOLERANCES[method]
        yield Peer("ASTRA", tolerance, lambda _: astra_job(name, shape_of(name)[0], views))
    if method in ("fdk", "sart") and not on_gpu:
        # One pass of SART depends on the order of the views, which each shuffles its own way.
        tolerance = 0.01 if method == "fdk" else 0.05
        yield Peer("RTK", tolerance, lambda _: reconstruction(method, shape_of(name)[0], views))
