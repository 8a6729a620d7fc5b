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
from .similarity import Similarity, descriptor_distance, local_correlation, self_similarity

__all__ = [
    "DeformableRegistration",
    "Metric",
    "Model",
    "Prepared",
    "Registration",
    "Scores",
    "Similarity",
    "descriptor_distance",
    "fit_transform",
    "local_correlation",
    "register",
    "register_deformable",
    "registration_phantom",
    "self_similarity",
]
