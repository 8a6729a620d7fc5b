"""Cone-beam projection and reconstruction, in RTK's conventions.

Projections have shape (views, v, u), and their grid gives each pixel its place on the detector.
Wherever a bare array or a shape stands for a grid here, it is centred, with 1 mm spacing.
"""

from .phantom import Ellipsoid, draw_phantom, project_phantom, shepp_logan
from .projectors import back_project, line_integrals, project
from .reconstruction import SartState, fdk, sart
from .scan import Scan, read_scan, write_scan
from .solvers import SolverState, cgls, tv
from .steps import ramp_filter, redundancy_weights

__all__ = [
    "Ellipsoid",
    "SartState",
    "Scan",
    "SolverState",
    "back_project",
    "cgls",
    "draw_phantom",
    "fdk",
    "line_integrals",
    "project",
    "project_phantom",
    "ramp_filter",
    "read_scan",
    "redundancy_weights",
    "sart",
    "shepp_logan",
    "tv",
    "write_scan",
]
