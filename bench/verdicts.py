"""Counts the wrong registrations that voxkern trusts, and the right ones that it doubts.

Each seeded case takes a scene, generated or from DATA (see docs/registration.md), a metric and a
situation, and moves the moving image's header. A refusal counts as a doubted wrong result.
"""

import argparse
import json
import multiprocessing
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

import scenes
import voxkern
from scenes import Array, Random, Scene, apply

SITUATIONS = (
    "within the search",
    "dirty",
    "dirty",
    "turned far",
    "unrelated",
    "any metric",
    "refined",
    "narrow search",
    "mirrored",
    "affine",
    "all rotations",
    "dirty",
    "repeating",
)


def spread(points: Array) -> float:
    return float(np.sqrt(points.var(0).sum()))


def misplacement(rng: Random, scene: Scene, degrees: float, shift: float) -> Array:
    """A turn about the points' centre, and a shift in units of their spread."""
    axis, direction = Rotation.random(2, random_state=rng).apply([1, 0, 0])
    if scene.fixed.pixels.ndim == 2:
        axis, direction = np.array([0, 0, np.sign(axis[2])]), direction * (1, 1, 0)
    motion, centre = np.eye(4), scene.moving_points.mean(0)
    motion[:3, :3] = Rotation.from_rotvec(axis * degrees, degrees=True).as_matrix()
    motion[:3, 3] = (
        centre - motion[:3, :3] @ centre + direction * shift * spread(scene.fixed_points)
    )
    return motion


def about_centre(scene: Scene, scales: Array) -> Array:
    matrix, centre = np.diag([*scales, 1.0]), scene.moving_points.mean(0)
    matrix[:3, 3] = centre - scales * centre
    return matrix


def laid_over(scene: Scene, other: Scene) -> Scene:
    """The other's moving image, centred on this scene and at about its size."""
    scale = spread(scene.moving_points) / spread(other.moving_points)
    to_world = np.diag([scale, scale, scale, 1]) @ other.moving.to_world
    to_world[:3, 3] += scene.moving_points.mean(0) - scale * other.moving_points.mean(0)
    return replace(scene, moving=replace(other.moving, to_world=to_world), wrong_beyond=0)


def unrelated(rng: Random, scene: Scene, name: str, data: Path | None) -> Scene:
    """Two heads have a sensible alignment, so a head meets only other things."""
    flat = scene.fixed.pixels.ndim == 2
    others = ["photograph", "cells"] if flat else ["sweep", "bead_views", "mr_head"]
    if any(word in name for word in ("head", "icbm", "cmtk")):
        others.remove("mr_head")
    makers = scenes.makers(data)
    if name.startswith("resect"):
        others = [n for n in makers if n.startswith("resect") and n[:8] != name[:8]]
    return laid_over(scene, makers[rng.choice(others)](rng))


def run_case(data: Path | None, seed: int) -> dict[str, Any]:
    rng, makers = np.random.default_rng(seed), scenes.makers(data)
    name, situation = rng.choice(list(makers)), SITUATIONS[seed % len(SITUATIONS)]
    scene = makers[name](rng)
    options: dict[str, Any] = {"metric": rng.choice(scene.metrics), "seed": seed}
    motion, dirt = misplacement(rng, scene, rng.uniform(0, 30), rng.uniform(0, 0.8)), ""

    if situation == "dirty":
        dirt, side = rng.choice(scenes.DIRT), rng.choice(["fixed", "moving"])
        dirty: Any = scenes.soiled(rng, getattr(scene, side), dirt)
        scene = replace(scene, **{side: dirty})
    elif situation == "repeating":
        scene = (scenes.lattice if rng.random() < 0.5 else scenes.pipes)(rng)
        name, options["metric"] = "pattern", rng.choice(scene.metrics)
        motion = misplacement(rng, scene, rng.uniform(0, 30), rng.uniform(0.4, 0.8))
    elif situation == "turned far":
        motion = misplacement(rng, scene, rng.uniform(70, 180), rng.uniform(0, 0.8))
    elif situation == "unrelated":
        scene = unrelated(rng, scene, name, data)
        options["metric"] = rng.choice(scenes.ALL_METRICS)
        if rng.random() < 0.4:
            options |= {"search_distance": 0, "search_degrees": 0}
    elif situation == "any metric":
        options["metric"] = rng.choice(scenes.ALL_METRICS)
    elif situation == "refined":
        far = rng.random() < 0.5
        motion = misplacement(rng, scene, *((25, 0.7) if far else (2, 0.04)))
        options |= {"search_distance": 0, "search_degrees": 0}
    elif situation == "narrow search":
        far = rng.random() < 0.5
        motion = misplacement(rng, scene, *((40, 1.2) if far else (6, 0.15)))
        options |= {"search_distance": 0.3 * spread(scene.fixed_points), "search_degrees": 10}
    elif situation == "mirrored":
        motion = motion @ about_centre(scene, np.array([1, -1, 1]))
    elif situation == "affine":
        stretch = rng.uniform(0.93, 1.07, 3) ** np.array([1, 1, scene.fixed.pixels.ndim - 2])
        motion = motion @ about_centre(scene, stretch)
        options["model"] = "affine"
    elif situation == "all rotations":
        motion = misplacement(rng, scene, rng.uniform(0, 180), rng.uniform(0, 0.2))
        options |= {"search_distance": 0.8 * spread(scene.fixed_points), "search_degrees": 180}

    case = {"seed": seed, "scene": name, "situation": situation, "dirt": dirt} | options
    moving = replace(scene.moving, to_world=motion @ scene.moving.to_world)
    try:
        found = voxkern.register(scene.fixed.image(), moving.image(), **options)
    except voxkern.DataError as error:
        return case | {"right": False, "verdict": "refused", "doubts": [str(error)]}
    apart = apply(found.transform, scene.fixed_points) - apply(motion, scene.moving_points)
    error_mm = float(np.linalg.norm(apart, axis=1).mean())
    facts = ("verdict", "doubts", "margin", "significance", "overlap", "score")
    case |= {fact: getattr(found, fact) for fact in facts}
    return case | {
        "error": error_mm,
        "limit": scene.wrong_beyond,
        "right": error_mm < scene.wrong_beyond,
    }


def print_table(cases: list[dict[str, Any]]) -> None:
    """A result outside its search is doubted by rule, so the right ones of those stand apart."""
    columns = ("wrong", "of those, not doubted", "right", "of those, doubted", "right, outside")
    counts: Counter[tuple[str, str]] = Counter()
    for case in cases:
        if not case["right"]:
            counted = columns[0:1] if case["doubts"] else columns[0:2]
        elif "beyond_search" in case["doubts"]:
            counted = columns[4:5]
        else:
            counted = columns[2:4] if case["doubts"] else columns[2:3]
        counts.update((row, column) for row in (case["situation"], "all") for column in counted)
    print(f"| situation | {' | '.join(columns)} |\n" + "|---" * (1 + len(columns)) + "|")
    for row in (*dict.fromkeys(SITUATIONS), "all"):
        print(f"| {row} | {' | '.join(str(counts[row, column]) for column in columns)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--cases", type=int, default=330)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--log", type=Path, help="receives every case, as JSON")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.cases)
    with multiprocessing.get_context("spawn").Pool(args.processes) as pool:
        cases = pool.map(partial(run_case, args.data), seeds, chunksize=4)
    if args.log:
        args.log.write_text(json.dumps(cases))
    print_table(cases)


if __name__ == "__main__":
    main()
