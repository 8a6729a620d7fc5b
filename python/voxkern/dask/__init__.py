"""Filters, detection, registration, CT and fusion over Dask arrays and Zarr stores.

Tasks use the default context of the process that runs them, so each worker opens one. Give a
worker its GPU by starting it with VXK_DEVICE or CUDA_VISIBLE_DEVICES.
"""

from .fusion import fuse
from .operations import detect, dog, gaussian, register_pairs
from .tomography import reconstruct

__all__ = ["detect", "dog", "fuse", "gaussian", "reconstruct", "register_pairs"]
