"""Image kernels on any GPU or CPU, through OpenCL or CUDA.

Functions take arrays of NumPy, PyTorch and CuPy, and images of voxkern, SimpleITK and nibabel.
They return an `Image`, which `np.asarray` and `from_dlpack` accept, or fill and return `output`.
Axes are in NumPy's order, (z, y, x); world points are (x, y, z), in LPS millimetres.
"""

from ._calls import text as _text
from ._conebeam import (
    SartState,
    Scan,
    back_project,
    fdk,
    line_integrals,
    project,
    read_scan,
    sart,
    write_scan,
)
from ._context import Context, Device, default_context, devices, set_default_context
from ._convert import (
    from_nibabel,
    from_simpleitk,
    from_simpleitk_transform,
    to_nibabel,
    to_simpleitk,
    to_simpleitk_transform,
)
from ._detect import Peaks, detect
from ._field import Field, read_field
from ._files import (
    Points,
    read_image,
    read_points,
    read_transform,
    write_field,
    write_image,
    write_points,
    write_transform,
)
from ._filters import (
    Statistics,
    convolve,
    dog,
    gaussian,
    gradient,
    lowpass5,
    lowpass9,
    pyramid,
    statistics,
)
from ._grid import Grid
from ._image import Image, from_dlpack
from ._kernel import Buffer, Kernel, Local, View
from ._native import lib as _lib
from ._register import Registration, fit_transform, register, registration_phantom
from ._resample import affine, resample, spline_filter, warp_movie
from ._selftest import Check, selftest
from .errors import (
    ArgumentError,
    BusyError,
    CompileError,
    DataError,
    DeviceError,
    FileError,
    ForkedError,
    FormatError,
    NoDeviceError,
    OutOfMemoryError,
    UnsupportedError,
    UnwrittenError,
    VoxkernError,
    VoxkernWarning,
)

__version__ = _text(_lib.vxk_version())

__all__ = [
    "ArgumentError",
    "Buffer",
    "BusyError",
    "Check",
    "CompileError",
    "Context",
    "DataError",
    "Device",
    "DeviceError",
    "Field",
    "FileError",
    "ForkedError",
    "FormatError",
    "Grid",
    "Image",
    "Kernel",
    "Local",
    "NoDeviceError",
    "OutOfMemoryError",
    "Peaks",
    "Points",
    "Registration",
    "SartState",
    "Scan",
    "Statistics",
    "UnsupportedError",
    "UnwrittenError",
    "View",
    "VoxkernError",
    "VoxkernWarning",
    "affine",
    "back_project",
    "convolve",
    "default_context",
    "detect",
    "devices",
    "dog",
    "fdk",
    "fit_transform",
    "from_dlpack",
    "from_nibabel",
    "from_simpleitk",
    "from_simpleitk_transform",
    "gaussian",
    "gradient",
    "line_integrals",
    "lowpass5",
    "lowpass9",
    "project",
    "pyramid",
    "read_field",
    "read_image",
    "read_points",
    "read_scan",
    "read_transform",
    "register",
    "registration_phantom",
    "resample",
    "sart",
    "selftest",
    "set_default_context",
    "spline_filter",
    "statistics",
    "to_nibabel",
    "to_simpleitk",
    "to_simpleitk_transform",
    "warp_movie",
    "write_field",
    "write_image",
    "write_points",
    "write_scan",
    "write_transform",
]
