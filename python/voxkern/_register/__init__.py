"""Metrics, and linear and deformable registration."""

from .deformable import DeformableRegistration, register_deformable
from .linear import (
    Model,
    Prepared,
    Registration,
    fit_transform,
    register,
    registration_phantom,
)
from .metric import Metric, Scores

__all__ = [
    "DeformableRegistration",
    "Metric",
    "Model",
    "Prepared",
    "Registration",
    "Scores",
    "fit_transform",
    "register",
    "register_deformable",
    "registration_phantom",
]
