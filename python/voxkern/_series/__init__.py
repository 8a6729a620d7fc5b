"""Series of images over time and in channels: in memory, in files, and their motion."""

from .files import SeriesReader, SeriesWriter, read_series, write_series
from .motion import FrameMotion, Tracker, correct_motion
from .series import Series

__all__ = [
    "FrameMotion",
    "Series",
    "SeriesReader",
    "SeriesWriter",
    "Tracker",
    "correct_motion",
    "read_series",
    "write_series",
]
