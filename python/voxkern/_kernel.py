"""The caller's own kernels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from ._calls import (
    Path,
    c_path,
    c_string,
    check,
    choice,
    created,
    enum_names,
    positive,
    struct,
    type_name,
)
from ._context import Context, default_context, given_context
from ._dtypes import refuse_conversion
from ._image import Image, ImageLike
from ._native import ffi, lib
from ._operation import Operation

Language: TypeAlias = Literal["auto", "portable", "opencl", "cuda"]

_ACCESS = {"r": lib.VXK_READ, "w": lib.VXK_WRITE, "rw": lib.VXK_READ_WRITE}
_NUMBERS = {
    int: lib.vxk_arg_i32,
    float: lib.vxk_arg_f32,
    np.int32: lib.vxk_arg_i32,
    np.uint32: lib.vxk_arg_u32,
    np.int64: lib.vxk_arg_i64,
    np.uint64: lib.vxk_arg_u64,
    np.float32: lib.vxk_arg_f32,
    np.float64: lib.vxk_arg_f64,
}


@dataclass(frozen=True)
class Buffer:
    """One parameter: a pointer to dense pixels. "w" promises that the kernel sets them all."""

    image: ImageLike
    """An Image or an array."""
    access: Literal["r", "w", "rw"] = "r"
    """Whether the kernel reads the pixels, writes them, or both."""


class View(Buffer):
    """Two parameters, which suit a crop too: a pointer and a `vxk_layout`."""


@dataclass(frozen=True)
class Local:
    """Local memory for each group of a native kernel."""

    nbytes: int
    """For one group."""


def access_code(access: str) -> int:
    if access not in _ACCESS:
        raise ValueError(f"access is {access!r}; use 'r', 'w' or 'rw'")
    return int(_ACCESS[access])


def _image_args(op: Operation, args: Sequence[Any]) -> dict[int, Any]:
    """By position. An array passed twice becomes one image, so it can be read and written."""
    buffers = {i: arg for i, arg in enumerate(args) if isinstance(arg, Buffer)}
    for buffer in buffers.values():
        access_code(buffer.access)
        refuse_conversion(buffer.image)
    # Operation wants every read before the first write.
    written = {id(b.image): b.image for b in buffers.values() if b.access != "r"}
    images = {id(b.image): op.read(b.image) for b in buffers.values() if id(b.image) not in written}
    images |= {key: op.write(target) for key, target in written.items()}

    c_args = {}
    for position, buffer in buffers.items():
        make_arg = lib.vxk_arg_image if isinstance(buffer, View) else lib.vxk_arg_buffer
        c_args[position] = make_arg(images[id(buffer.image)]._handle, _ACCESS[buffer.access])
    return c_args


def _value_arg(value: Any, kept: list[object]) -> Any:
    if type(value) in _NUMBERS:
        return _NUMBERS[type(value)](value)
    if isinstance(value, Local):
        return lib.vxk_arg_local(value.nbytes)
    if isinstance(value, bytes | np.generic):
        data = value if isinstance(value, bytes) else value.tobytes()
        kept.append(data)  # C holds only a pointer to it.
        return lib.vxk_arg_bytes(ffi.from_buffer(data), len(data))
    raise TypeError(
        f"a kernel cannot take {type_name(value)}; pass a number, bytes, Local, or an array "
        "as Buffer(array, access) or View(array, access)"
    )


def _c_args(op: Operation, args: Sequence[Any]) -> list[Any]:
    images = _image_args(op, args)
    return [images[i] if i in images else _value_arg(arg, op._kept) for i, arg in enumerate(args)]


def _xyz_counts(parameter: str, counts: Sequence[int]) -> list[float]:
    if not 1 <= len(counts) <= 3:
        raise ValueError(f"{parameter} is {counts}; use 1 to 3 axes")
    missing_axes = [1] * (3 - len(counts))
    return [positive(parameter, n) for n in reversed(counts)] + missing_axes


class Kernel:
    """A kernel in OpenCL C, CUDA or the portable dialect, compiled for one context.

    Its arguments are `Buffer`, `View` and `Local`; an int or a float, for 32 bits; a NumPy scalar,
    for any other number; and bytes, for a struct. `file_name` names the source in compile errors,
    and quoted includes are looked for beside it.
    """

    def __init__(
        self,
        source: str,
        name: str,
        *,
        preamble: str | None = None,
        build_options: str | None = None,
        language: Language = "auto",
        file_name: Path | None = None,
        context: Context | None = None,
    ) -> None:
        self.context = given_context(context) or default_context()
        create = lib.vxk_kernel_create
        self._compile(create, source, name, preamble, build_options, language, file_name)

    @classmethod
    def load(
        cls,
        path: Path,
        name: str,
        *,
        preamble: str | None = None,
        build_options: str | None = None,
        language: Language = "auto",
        context: Context | None = None,
    ) -> "Kernel":
        """The same, from a file."""
        kernel = cls.__new__(cls)
        kernel.context = given_context(context) or default_context()
        kernel._compile(lib.vxk_kernel_load, path, name, preamble, build_options, language)
        return kernel

    @staticmethod
    def language_of(path: Path) -> str:
        """What a file is written in, for choosing a backend; "auto" if its text does not tell."""
        language = ffi.new("vxk_language *")
        check(lib.vxk_kernel_file_language(c_path(path), language))
        return enum_names("vxk_language")[language[0]]

    def _compile(
        self,
        function: Any,
        text_or_path: Path,
        name: str,
        preamble: str | None,
        build_options: str | None,
        language: Language,
        file_name: Path | None = None,
    ) -> None:
        texts = {
            "preamble": c_string(preamble),
            "build_options": c_string(build_options),
            "file_name": ffi.NULL if file_name is None else c_path(file_name),
        }
        opts = struct(
            "vxk_kernel_opts", language=choice("language", language, "vxk_language"), **texts
        )
        args = self.context._handle, c_path(text_or_path), c_string(name), opts
        self._handle = created("vxk_kernel **", lib.vxk_kernel_release, function, *args)

    def launch(self, shape: Sequence[int], *args: Any, group: Sequence[int] | None = None) -> None:
        """Runs a work-item for each element of `shape`, whose last axis is id 0."""
        sizes = [] if group is None else _xyz_counts("group", group)
        opts, items = struct("vxk_launch_opts", group_size=sizes), _xyz_counts("shape", shape)
        with Operation(self.context) as op:
            check(lib.vxk_kernel_launch(self._handle, items, _c_args(op, args), len(args), opts))

    def launch_over(self, shape: Sequence[int], *args: Any) -> None:
        """Runs a kernel in the dialect that visits `shape` with VXK_FOR_ROWS and VXK_FOR_X."""
        extent = Image.empty(shape)._handle
        with Operation(self.context) as op:
            check(lib.vxk_kernel_launch_over(self._handle, extent, _c_args(op, args), len(args)))
