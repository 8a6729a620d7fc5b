"""How a volume is cut into blocks, and running your own operation on each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._calls import PerAxis, Progress, callback, check, expect, positive, struct, xyz
from .._context import Context, context_list
from .._dtypes import pixel_type
from .._image import Image
from .._native import ffi, lib
from .ends import Ends, Source, Target


@dataclass(frozen=True)
class Blocks:
    """How to run in blocks. The defaults are the fastest that fit."""

    memory: int | None = None
    """The most bytes to take on each device. By default `memory_share` of what is free."""
    memory_share: float | None = None
    """Above 0 and at most 1. By default 0.75."""
    host_memory: int | None = None
    """The most bytes to take for slabs. By default 1.5 times `memory`, from 64 MiB to 1 GiB."""
    core_shape: PerAxis | None = None
    """Of a block without its halo."""
    more_contexts: Sequence[Context] = ()
    """Further devices, each of which takes a block whenever it is free."""
    plan_only: bool = False
    """Returns the plan, and reads and writes no pixels."""


@dataclass(frozen=True)
class BlockPlan:
    """What a call in blocks does, and the memory that it does not exceed."""

    count: tuple[int, ...]
    """Blocks along each axis."""
    core_shape: tuple[int, ...]
    """The last core along an axis may be smaller."""
    block_shape: tuple[int, ...]
    """With the halo."""
    halo: tuple[int, ...]
    """On each side."""
    workers: int
    """Blocks in flight at once, over all devices."""
    source_passes: int
    """How many times the source is read."""
    device_bytes: int
    """On any one device."""
    host_bytes: int
    """For slabs, or for the copy of a source that is also the target."""


@dataclass(frozen=True)
class Block:
    """Where a block lies. All have one shape: at the volume's faces, one reaches further inward."""

    start: tuple[int, ...]
    """Of the block in the volume; negative if it wraps around."""
    core_start: tuple[int, ...]
    """Of the core in the block."""
    core_shape: tuple[int, ...]
    """Of the block without its halo."""


def _zyx(values: Any, ndim: int) -> tuple[int, ...]:
    return tuple(values)[:ndim][::-1]


def _voxel_counts(parameter: str, values: PerAxis, ndim: int) -> list[int]:
    counts = xyz(parameter, values, ndim)
    if any(count != int(count) for count in counts):
        raise ValueError(f"{parameter} is {values}; use whole numbers of voxels")
    return [int(count) for count in counts]


class Schedule:
    """The last two arguments of a call in blocks: its options, and the plan that it fills in."""

    def __init__(self, ends: Ends, blocks: Blocks | None, progress: Progress | None) -> None:
        blocks = Blocks() if blocks is None else expect("blocks", blocks, Blocks)
        self.plan_only, self._ndim = blocks.plan_only, len(ends.grid.shape)
        core = blocks.core_shape
        sides = [] if core is None else _voxel_counts("core_shape", core, self._ndim)
        self.opts = struct(
            "vxk_block_opts",
            plan_only=blocks.plan_only,
            device_bytes=int(positive("memory", blocks.memory)),
            memory_share=positive("memory_share", blocks.memory_share),
            host_bytes=int(positive("host_memory", blocks.host_memory)),
            core_size=[positive("core_shape", side) for side in sides],
            more_contexts=ends.op.keep(context_list(blocks.more_contexts)),
            more_count=len(blocks.more_contexts),
            progress=lib.on_progress,
            progress_user=ends.op.keep(ffi.new_handle(progress)),
        )
        self.c_plan = struct("vxk_block_plan")

    def plan(self) -> BlockPlan:
        p = self.c_plan
        per_axis = [_zyx(v, self._ndim) for v in (p.count, p.core_size, p.block_size, p.halo)]
        count, core, block, halo = per_axis
        return BlockPlan(
            count, core, block, halo, p.workers, p.source_passes, p.device_bytes, p.host_bytes
        )


def _block_callback(function: Callable[..., object], ndim: int, with_output: bool) -> Any:
    contexts: dict[Any, Context] = {}

    def run(user: Any, ctx: Any, dst: Any, src: Any, block: Any) -> int:
        if ctx not in contexts:
            contexts[ctx] = Context._retained(ctx)
        handles = (src, dst) if with_output else (src,)
        images = [Image._adopt(handle, ndim, contexts[ctx]) for handle in handles]
        where = (_zyx(v, ndim) for v in (block.start, block.core_start, block.core_size))
        try:
            function(*images, Block(*where))
        finally:
            for image in images:  # They are the scheduler's, and the function may have kept them.
                image._handle = ffi.NULL
        return int(lib.VXK_OK)

    return callback("vxk_block_fn", run, lib.VXK_ERR_CANCELLED)


def run_blocks(
    function: Callable[..., object],
    source: Source,
    target: Target | None = None,
    *,
    halo: PerAxis = 0,
    dtype: DTypeLike = np.float32,
    wrap: bool = False,
    survey: Callable[[Image, Block], object] | None = None,
    scratch_bytes: Callable[[tuple[int, ...]], int] | None = None,
    blocks: Blocks | None = None,
    progress: Progress | None = None,
    context: Context | None = None,
) -> BlockPlan:
    """Runs your operation, whose result at a voxel depends only on those within `halo` of it.

    `function(src, dst, block)` gets a block with its halo, and fills `dst`, an image of `dtype` of
    which only the core is kept; pass it as `output`. With no target it is `function(src, block)`.
    Several run at once, on threads of the scheduler, and the images last only for the call.

    `wrap` continues a halo from the opposite face. `survey(core, block)` sees every core before
    the first `function`, to measure a range, say. `scratch_bytes(shape)` tells the device memory
    that either takes for a block beyond `src` and `dst`, so that the budget holds.
    """

    def scratch(user: Any, ctx: Any, size: Any) -> int:
        return scratch_bytes(_zyx(size[0:3], ndim)) if scratch_bytes else 0

    with Ends(source, context) as ends:
        ndim, schedule = len(ends.grid.shape), Schedule(ends, blocks, progress)
        code = 0 if target is None else pixel_type(dtype)
        sink = ends.sink(target, ends.grid, code, schedule.plan_only) if code else ffi.NULL
        keep = ends.op.keep
        op = struct(
            "vxk_block_op",
            dst_type=code,
            halo=_voxel_counts("halo", halo, ndim),
            wrap=wrap,
            run=keep(_block_callback(function, ndim, with_output=bool(code))),
            survey=keep(_block_callback(survey, ndim, with_output=False)) if survey else ffi.NULL,
            scratch_bytes=keep(callback("uint64_t(void *, vxk_context *, int64_t *)", scratch)),
        )
        check(
            lib.vxk_run_blocks(ends.op.ctx, sink, ends.source, op, schedule.opts, schedule.c_plan)
        )
    return schedule.plan()
