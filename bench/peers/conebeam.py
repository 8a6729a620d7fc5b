"""RTK's CPU filters (the itk-rtk package), on the same scan and with all the cores."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import Job, Peer, shape_of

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


def peers(name: str, on_gpu: bool) -> Iterator[Peer]:
    method, views = name.split()[0], int(re.findall(r"(\d+) views", name)[0])
    if method in ("fdk", "sart") and not on_gpu:
        # One pass of SART depends on the order of the views, which each shuffles its own way.
        tolerance = 0.01 if method == "fdk" else 0.05
        yield Peer("RTK", tolerance, lambda _: reconstruction(method, shape_of(name)[0], views))
