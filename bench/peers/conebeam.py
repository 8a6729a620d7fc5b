"""RTK's CPU filters (the itk-rtk package), on the same scan and with all the cores."""

import re
from collections.abc import Iterator
from typing import Any

from . import Peer, Run, host_noise, shape_of

VOLUME_MM, DETECTOR_MM, SID, SDD = 256, 512, 750, 1200


def centred(array: Any, millimetres: float) -> Any:
    import itk

    image = itk.image_from_array(array)
    pitch = millimetres / array.shape[-1]
    image.SetSpacing([pitch] * 3)
    image.SetOrigin([(pitch - millimetres) / 2] * 3)
    return image


def reconstruction(method: str, side: int, views: int) -> Run:
    from itk import RTK

    geometry = RTK.ThreeDCircularProjectionGeometry.New()
    for view in range(views):
        geometry.AddProjection(SID, SDD, view * 360 / views)
    stack, empty = host_noise((views, side, side)), 0 * host_noise((side,) * 3)

    def run() -> None:
        volume = centred(empty, VOLUME_MM)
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

    return run


def peers(case: str, on_gpu: bool) -> Iterator[Peer]:
    method, views = case.split()[0], int(re.findall(r"(\d+) views", case)[0])
    if method in ("fdk", "sart") and not on_gpu:
        yield Peer("RTK", lambda: reconstruction(method, shape_of(case)[0], views))
