"""Compiling kernels ahead of time."""

from collections.abc import Iterable
from itertools import count, takewhile

from numpy.typing import DTypeLike

from ._calls import Progress, c_string, check, struct, text
from ._context import Context
from ._dtypes import pixel_type
from ._native import ffi, lib
from ._operation import Operation


def warm_jobs() -> list[str]:
    """The names of the jobs that `warm` knows."""
    return [text(name) for name in takewhile(bool, map(lib.vxk_warm_job, count()))]


def warm(
    jobs: str | Iterable[str] | None = None,
    *,
    dtypes: Iterable[DTypeLike] = (),
    progress: Progress | None = None,
    context: Context | None = None,
) -> None:
    """Compiles the kernels of `jobs` (default: all of `warm_jobs()`), on tiny images.

    They then stay in the context, and in the cache on disk for other processes. `dtypes` are those
    of your inputs (default: uint8, uint16, int16 and float32). Ctrl-C, or an exception from
    `progress`, stops it.
    """
    names = c_string(jobs if jobs is None or isinstance(jobs, str) else ",".join(jobs))
    user = ffi.new_handle(progress)
    opts = struct(
        "vxk_warm_opts",
        types=sum({1 << pixel_type(dtype) for dtype in dtypes}),
        jobs=names,
        progress=lib.on_progress,
        progress_user=user,
    )
    with Operation(context) as op:
        check(lib.vxk_warm(op.ctx, opts))
