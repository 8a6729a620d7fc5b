"""Made-up scans, from the exact chords of balls."""

import h5py
import numpy as np

BEAM, DARK = 20000, 100
# Each ball's x, y, z, radius and density.
BALLS = [(0, 0, 0, 22, 0.02), (9, 1, 5, 6, 0.04), (-8, -2, 10, 5, -0.01), (2, 0, -13, 4, 0.06)]


def chords(degrees, rows=12, columns=72, axis=38.3):
    """Parallel line integrals, as (views, rows, columns)."""
    angle = np.radians(degrees)[:, None, None]
    u, v = np.arange(columns) - axis, (np.arange(rows) - (rows - 1) / 2)[:, None]
    total = 0
    for x, y, z, radius, density in BALLS:
        across = u - (x * np.cos(angle) - z * np.sin(angle))
        total += 2 * density * np.sqrt(np.maximum(radius**2 - across**2 - (v - y) ** 2, 0))
    return total


def densities(grid):
    """The balls on a grid, and where that is at least 2 mm from every surface."""
    points = grid.to_world(np.indices(grid.shape).reshape(3, -1).T).reshape(*grid.shape, 3)
    volume, clear = np.zeros(grid.shape), np.hypot(points[..., 0], points[..., 2]) < 30
    for *centre, radius, density in BALLS:
        distance = np.linalg.norm(points - centre, axis=-1)
        volume += density * (distance < radius)
        clear &= abs(distance - radius) > 2
    return volume, clear


def write_exchange(path, degrees, **detector):
    """Data Exchange, with drift, a dead column and a zinger."""
    integrals = chords(degrees, **detector)
    gain = np.random.default_rng(0).uniform(0.8, 1.2, integrals.shape[1:])
    gain[:, 30] = 0
    drift = np.linspace(1, 0.85, len(degrees))[:, None, None]
    counts = DARK + BEAM * gain * drift * np.exp(-integrals)
    counts[40, 5, 44] = 60000
    with h5py.File(path, "w") as file:
        file["exchange/data"] = counts.round().astype(np.uint16)
        file["exchange/data_white"] = np.stack([DARK + BEAM * gain] * 3)
        file["exchange/data_dark"] = np.full((2, *gain.shape), DARK, np.uint16)
        file["exchange/theta"] = degrees
    return path
