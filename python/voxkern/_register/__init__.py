"""Metrics, and linear registration."""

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
    "Metric",
    "Model",
    "Prepared",
    "Registration",
    "Scores",
    "fit_transform",
    "register",
    "registration_phantom",
]
