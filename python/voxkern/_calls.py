"""What every call into C needs: statuses, warnings, option structs and progress."""

import atexit
import inspect
import os
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from types import TracebackType
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np

from . import errors
from ._native import ffi, lib

PerAxis: TypeAlias = float | Sequence[float] | np.ndarray[Any, Any]
Path: TypeAlias = str | os.PathLike[str]
Progress: TypeAlias = Callable[[float], object]
_T = TypeVar("_T")

_ERRORS = {
    lib.VXK_ERR_ARG: errors.ArgumentError,
    lib.VXK_ERR_DATA: errors.DataError,
    lib.VXK_ERR_NO_DEVICE: errors.NoDeviceError,
    lib.VXK_ERR_MEMORY: errors.OutOfMemoryError,
    lib.VXK_ERR_DEVICE: errors.DeviceError,
    lib.VXK_ERR_COMPILE: errors.CompileError,
    lib.VXK_ERR_BUSY: errors.BusyError,
    lib.VXK_ERR_UNWRITTEN: errors.UnwrittenError,
    lib.VXK_ERR_UNSUPPORTED: errors.UnsupportedError,
    lib.VXK_ERR_IO: errors.FileError,
    lib.VXK_ERR_FORMAT: errors.FormatError,
    lib.VXK_ERR_FORKED: errors.ForkedError,
}
# What callbacks leave for the end of the call, by thread.
_warnings: dict[int, list[str]] = {}
_raised_in_callback: dict[int, BaseException] = {}
_gathered: dict[int, list[str]] = {}
_log_handler: Callable[[str, str], object] | None = None


def text(chars: Any) -> str:
    return str(ffi.string(chars).decode(errors="replace"))


def c_string(value: str | None) -> Any:
    """The result must outlive any struct that points to it."""
    return ffi.NULL if value is None else c_path(value)


def c_path(path: Path) -> Any:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError(f"{encoded[:80]!r} holds a null character")
    return ffi.new("char[]", encoded)


def _message(chars: Any) -> str:
    """A message may start with the C function that wrote it, which Python names without prefix."""
    return re.sub(r"^vxk_(?=\w+: )", "", text(chars))


def _error(status: int, message: str) -> errors.VoxkernError:
    if status == lib.VXK_ERR_BUSY:
        message += (
            "\nWhat np.asarray and from_dlpack return shares the pixels until it is deleted. "
            "For a copy, use np.array. An Image that gave its __cuda_array_interface__ shares them "
            "until it is deleted itself."
        )
    return _ERRORS.get(status, errors.VoxkernError)(message)


@contextmanager
def gathered_warnings() -> Iterator[list[str]]:
    """Lists this thread's warnings and raises none, so that a worker can send them home."""
    try:
        yield _gathered.setdefault(threading.get_ident(), [])
    finally:
        del _gathered[threading.get_ident()]


def warn(line: str) -> None:
    """The warning points at the first caller outside this package."""
    if (gathered := _gathered.get(threading.get_ident())) is not None:
        gathered.append(line)
        return
    frame, level = inspect.currentframe(), 1
    while frame and str(frame.f_globals.get("__package__")).partition(".")[0] == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(line, errors.VoxkernWarning, stacklevel=level)


def check(status: int) -> None:
    """Raises the call's failure, after any warnings that it logged."""
    if not (status or _warnings or _raised_in_callback):
        return
    message = _message(lib.vxk_last_error())
    raised = _raised_in_callback.pop(threading.get_ident(), None)
    for line in _warnings.pop(threading.get_ident(), ()):
        warn(line)
    if raised is not None:
        raise raised
    if status:
        raise _error(status, message)


def created(pointer: str, release: Any, function: Any, *args: Any) -> Any:
    """Calls a function whose last parameter receives a handle, and takes over the handle."""
    out = ffi.new(pointer)
    status = function(*args, out)
    handle = ffi.gc(out[0], release)  # First, since a warning may be raised as an error.
    check(status)
    return handle


@cache
def _struct(name: str) -> tuple[Any, int]:
    return ffi.typeof(f"{name} *"), ffi.sizeof(name)


def struct(name: str, /, **fields: Any) -> Any:
    """A struct that starts with its size. It does not keep alive what its fields point to."""
    pointer, size = _struct(name)
    fields["struct_size"] = size
    return ffi.new(pointer, fields)


@cache
def enum_names(enum: str) -> dict[int, str]:
    """The names of a C enum, in lower case and without their common prefix."""
    elements = ffi.typeof(enum).elements
    prefix = os.path.commonprefix(list(elements.values())).rindex("_") + 1
    return {value: name[prefix:].lower() for value, name in sorted(elements.items())}


@cache
def _enum_values(enum: str) -> dict[str, int]:
    return {name: value for value, name in enum_names(enum).items()}


def choice(parameter: str, name: str, enum: str) -> int:
    values = _enum_values(enum)
    if not isinstance(name, str) or name not in values:
        raise ValueError(f"{parameter} is {name!r}; use one of {', '.join(values)}")
    return values[name]


def type_name(value: object) -> str:
    """As in "a list" or "a SimpleITK.Image": several packages have a class named Image."""
    package, name = type(value).__module__.partition(".")[0], type(value).__name__
    if package not in ("builtins", "__main__"):
        name = f"{package}.{name}"
    return f"an {name}" if name[0].lower() in "aeiou" else f"a {name}"


def is_instance_of(value: object, module: str, name: str) -> bool:
    """isinstance() that does not import an optional package."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def expect(parameter: str, value: object, kind: type[_T]) -> _T:
    if not isinstance(value, kind):
        raise TypeError(f"{parameter} is {type_name(value)}; pass a voxkern.{kind.__name__}")
    return value


def positive(parameter: str, value: float | None) -> float:
    """For the fields in which C would take 0 to mean the default."""
    if isinstance(value, str) or (value is not None and not value > 0):
        raise ValueError(f"{parameter} is {value!r}; use a number above 0")
    return value or 0


def zero_as_off(parameter: str, value: float | None) -> float:
    """For the fields in which C takes 0 to mean the default, and a negative value to mean 0."""
    if value is not None and not value >= 0:
        raise ValueError(f"{parameter} is {value}; use 0 or more")
    if value is None:
        return 0
    return -1 if value == 0 else value


def xyz(parameter: str, values: PerAxis, ndim: int) -> tuple[float, ...]:
    """One number for all axes, or one for each in NumPy's order, in C's order."""
    if isinstance(values, (float, int)):  # The two usual cases avoid the cost of NumPy.
        return (values,) * ndim
    if isinstance(values, tuple) and len(values) == ndim:
        return tuple(map(float, values[::-1]))
    numbers = np.asarray(values, float)
    if numbers.shape not in ((), (ndim,)):
        raise ValueError(
            f"{parameter} is {values}; give one number, or one for each of {ndim} axes"
        )
    return tuple(np.broadcast_to(numbers, ndim)[::-1].tolist())


def _keep_exception(kind: type, error: BaseException, traceback: TracebackType | None) -> None:
    _raised_in_callback.setdefault(threading.get_ident(), error.with_traceback(traceback))


def callback(ctype: str, function: Callable[..., Any], on_error: int | None = None) -> Any:
    """A C function for one call. What it raises, on any thread, that call's `check` raises."""
    caller = threading.get_ident()

    def keep(kind: type, error: BaseException, traceback: TracebackType | None) -> None:
        _raised_in_callback.setdefault(caller, error.with_traceback(traceback))

    return ffi.callback(ctype, function, on_error, keep)


# Python handles signals on entering these, so Ctrl-C cancels even a call with no callback.
def on_progress(user: Any, fraction: float) -> int:
    if callback := ffi.from_handle(user):
        callback(fraction)
    return 0


def on_sart_progress(user: Any, state: Any) -> int:
    if callback := ffi.from_handle(user):
        callback(state)
    return 0


def on_warning(user: Any, topic: int, line: Any) -> None:
    if topic == lib.VXK_LOG_WARNINGS:
        _warnings.setdefault(threading.get_ident(), []).append(_message(line))
    elif handler := _log_handler:
        handler(enum_names("vxk_log_topic")[topic], _message(line))


def set_log_handler(
    handler: Callable[[str, str], object] | None,
    topics: Sequence[Literal["info", "transfers", "kernels"]] = ("info",),
) -> None:
    """Calls `handler(topic, line)` for the log lines of the whole process; None removes it.

    "info" has the devices opened, programs built, plans and stages; "transfers" each copy to or
    from a device; and "kernels" each launch. Warnings are always `VoxkernWarning`s. The handler may
    run on any thread, and must not call voxkern.
    """
    global _log_handler
    wanted = {choice("a topic", topic, "vxk_log_topic") for topic in topics if handler}
    _log_handler = handler
    lib.vxk_set_log_handler(sum(wanted | {lib.VXK_LOG_WARNINGS}), lib.on_warning, ffi.NULL)


ffi.def_extern(error=1, onerror=_keep_exception)(on_progress)
ffi.def_extern(error=1, onerror=_keep_exception)(on_sart_progress)
ffi.def_extern("on_solver_progress", error=1, onerror=_keep_exception)(on_sart_progress)
ffi.def_extern(onerror=_keep_exception)(on_warning)
set_log_handler(None)
atexit.register(lib.vxk_set_log_handler, 0, ffi.NULL, ffi.NULL)
