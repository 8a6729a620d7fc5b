"""Phantoms made of ellipsoids, and their exact projections. None of this needs a device."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from .._calls import check, choice, expect
from .._grid import Grid, world_vector
from .._image import Image, ImageLike
from .._native import ffi, lib
from .projectors import centred_grid
from .scan import Scan, scan_handle

_VECTORS = ("centre", "radii", "rotation")


@dataclass(frozen=True)
class Ellipsoid:
    """A uniform ellipsoid in the world. Where several overlap, their densities add."""

    density: float
    """What a ray adds to its line integral for each millimetre inside."""
    centre: Sequence[float]
    """x, y, z in millimetres."""
    radii: Sequence[float]
    """Along x, y and z, before the rotation."""
    rotation: Sequence[float] = (0.0, 0.0, 0.0)
    """About the centre: the axis, times the angle in radians."""


def shepp_logan(
    scale: float, kind: Literal["original", "modified"] = "original"
) -> list[Ellipsoid]:
    """The 3-D Shepp-Logan head, centred on the origin, with its slices across y.

    Its skull's radii are 0.69, 0.9 and 0.92 times `scale`. The skull and the brain have densities
    of 2 and 1.02 in the original, and of 1 and 0.2 in the modified head.
    """
    parts = ffi.new("vxk_ellipsoid[]", lib.VXK_SHEPP_LOGAN_COUNT)
    check(lib.vxk_shepp_logan(choice("kind", kind, "vxk_shepp_logan_kind"), scale, parts))
    return [Ellipsoid(p.density, *(tuple(getattr(p, name)) for name in _VECTORS)) for p in parts]


def _c_ellipsoids(ellipsoids: Sequence[Ellipsoid]) -> Any:
    rows = [asdict(expect("an ellipsoid", each, Ellipsoid)) for each in ellipsoids]
    vectors = [{name: world_vector(name, row[name]) for name in _VECTORS} for row in rows]
    return ffi.new("vxk_ellipsoid[]", [a | b for a, b in zip(rows, vectors, strict=True)])


def draw_phantom(ellipsoids: Sequence[Ellipsoid], like: Grid | ImageLike) -> Image:
    """The density at the centre of each voxel of `like`, in float32."""
    volume, parts = Image.empty(centred_grid(like)), _c_ellipsoids(ellipsoids)
    check(lib.vxk_phantom_draw(volume._handle, parts, len(parts)))
    return volume


def project_phantom(ellipsoids: Sequence[Ellipsoid], scan: Scan, like: Grid | ImageLike) -> Image:
    """The exact line integrals on the detector grid `like`, in float32."""
    stack, parts = Image.empty(centred_grid(like)), _c_ellipsoids(ellipsoids)
    check(lib.vxk_phantom_project(stack._handle, parts, len(parts), scan_handle(scan)))
    return stack
