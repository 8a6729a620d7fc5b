"""Aligning views by their beads, and the files of their transforms."""

from .align import AlignedView, BeadView, ViewAlignment, ViewLink, align_views
from .files import (
    ViewFile,
    check_view_transforms_output,
    read_view_spacings,
    read_view_transforms,
    write_view_transforms,
)
from .match import PointMatch, match_points

__all__ = [
    "AlignedView",
    "BeadView",
    "PointMatch",
    "ViewAlignment",
    "ViewFile",
    "ViewLink",
    "align_views",
    "check_view_transforms_output",
    "match_points",
    "read_view_spacings",
    "read_view_transforms",
    "write_view_transforms",
]
