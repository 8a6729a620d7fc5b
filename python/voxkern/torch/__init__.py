"""Projection, blurring and resampling as differentiable operations of PyTorch.

They take and return tensors. A CUDA tensor stays on its device, and is ordered with the current
stream. A tensor's last axes lie on its `grid`, a `Grid` or a shape, and any others are a batch.
Without a grid it has 2 or 3 axes. Results are float64 if an image is, and otherwise float32.
"""

from .linear import gaussian, project, project_adjoint
from .resampling import resample

__all__ = ["gaussian", "project", "project_adjoint", "resample"]
