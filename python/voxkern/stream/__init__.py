"""Volumes that fit neither the device nor the host, from file to file in a fixed amount of memory.

A source is the name of a file, a `Reader`, an image, or an array that can be sliced along z, such
as those of h5py and Zarr. A target is the name of a file, a `Writer`, an image, or such an array.
A file appears whole or not at all. On one kind of device, the results are those of the whole.
"""

from .blocks import Block, BlockPlan, Blocks, run_blocks
from .files import FileInfo, Reader, Writer
from .operations import (
    box_filter,
    convolve,
    detect,
    dog,
    fdk,
    gaussian,
    median_filter,
    warp_frame,
    warp_movie,
)

__all__ = [
    "Block",
    "BlockPlan",
    "Blocks",
    "FileInfo",
    "Reader",
    "Writer",
    "box_filter",
    "convolve",
    "detect",
    "dog",
    "fdk",
    "gaussian",
    "median_filter",
    "run_blocks",
    "warp_frame",
    "warp_movie",
]
