"""Registration accuracy on real scans, beside elastix, SimpleITK and NiftyReg.

DATA holds one folder for each fixed image, as docs/registration.md describes. Each trial moves the
moving image's header by a seeded rigid motion, registers, and measures the mean distance at the
landmarks.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
FIXED_NAMES = ("us", "ct", "fixed", "early", "avg152T1")

Array = Any
Method = Callable[[Path, Path, Path], Array]  # Fixed, moving, scratch folder -> 4x4 matrix.


def apply(matrix: Array, points: Array) -> Array:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def matrix_of(map_point: Callable[[list[float]], Any]) -> Array:
    origin, *ends = (np.array(map_point(p.tolist())) for p in np.eye(4, 3, -1))
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([*(end - origin for end in ends), origin])
    return matrix


def read_matrix(path: Path) -> Array:
    return matrix_of(sitk.ReadTransform(str(path)).TransformPoint)


@dataclass
class Pair:
    fixed: Path
    moving: Path
    fixed_points: Array
    moving_points: Array


def true_points(fixed: Path) -> tuple[Array, Array]:
    tag, reference = fixed.parent / "landmarks.tag", fixed.parent / "consensus.tfm"
    if tag.exists():
        lines = tag.read_text().split("Points =")[1].strip().splitlines()
        rows = np.array([line.split()[:6] for line in lines], float)
        return apply(RAS_TO_LPS, rows[:, 3:]), apply(RAS_TO_LPS, rows[:, :3])
    image = sitk.ReadImage(str(fixed))
    values = sitk.GetArrayFromImage(image).T
    to_world = matrix_of(image.TransformContinuousIndexToPhysicalPoint)
    points = apply(to_world, np.argwhere(values > values.mean())[::101])
    return points, apply(read_matrix(reference), points) if reference.exists() else points


def find_pairs(data: Path) -> Iterator[Pair]:
    for fixed in sorted(p for name in FIXED_NAMES for p in data.glob(f"*/{name}.nii*")):
        for moving in sorted(set(fixed.parent.glob("*.nii*")) - {fixed}):
            ours, theirs = true_points(fixed)
            carried = moving.with_name(f"landmarks_to_{moving.name.split('.')[0]}.tfm")
            yield Pair(
                fixed,
                moving,
                ours,
                apply(read_matrix(carried), theirs) if carried.exists() else theirs,
            )


def misplace(pair: Pair, seed: int, mm: float, degrees: float, path: Path) -> Array:
    """Writes the moving image with its header moved by half to all of the two amounts."""
    rng = np.random.default_rng(seed)
    turn, shift = Rotation.random(2, random_state=rng).apply([1, 0, 0])
    rotation = Rotation.from_rotvec(turn * degrees * rng.uniform(0.5, 1), degrees=True).as_matrix()
    motion, centre = np.eye(4), pair.moving_points.mean(0)
    motion[:3, :3] = rotation
    motion[:3, 3] = centre - rotation @ centre + shift * mm * rng.uniform(0.5, 1)
    image = sitk.ReadImage(str(pair.moving), sitk.sitkFloat32)
    image.SetOrigin(apply(motion, np.array(image.GetOrigin())).tolist())
    image.SetDirection((rotation @ np.reshape(image.GetDirection(), (3, 3))).ravel().tolist())
    sitk.WriteImage(image, str(path))
    return motion


def error_of(pair: Pair, found: Array, motion: Array) -> float:
    apart = apply(found, pair.fixed_points) - apply(motion, pair.moving_points)
    return float(np.linalg.norm(apart, axis=1).mean())


def run_voxkern(fixed: Path, moving: Path, scratch: Path, *flags: str) -> Array:
    command: list[str | Path] = [
        os.environ.get("VOXKERN", "voxkern"),
        "register",
        fixed,
        moving,
        *flags,
    ]
    done = subprocess.run([*command, "-o", scratch / "out.tfm"], capture_output=True, text=True)
    if done.returncode not in (0, 3):
        raise RuntimeError(done.stderr)
    return read_matrix(scratch / "out.tfm")


def with_niftyreg(fixed: Path, moving: Path, scratch: Path) -> Array:
    outputs: list[str | Path] = ["-aff", scratch / "aladin.txt", "-res", scratch / "aladin.nii"]
    images: list[str | Path] = ["-ref", fixed, "-flo", moving]
    subprocess.run(
        ["reg_aladin", *images, "-rigOnly", "-voff", *outputs], check=True, capture_output=True
    )
    return RAS_TO_LPS @ np.loadtxt(scratch / "aladin.txt") @ RAS_TO_LPS


def with_simpleitk(fixed: Path, moving: Path, _scratch: Path) -> Array:
    images = [sitk.ReadImage(str(path), sitk.sitkFloat32) for path in (fixed, moving)]
    transform = sitk.Euler3DTransform()
    middle = [(n - 1) / 2 for n in images[0].GetSize()]
    transform.SetCenter(images[0].TransformContinuousIndexToPhysicalPoint(middle))
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(50)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(0.05, 1)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(2, 1e-2, 200)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetShrinkFactorsPerLevel([4, 2, 1])
    method.SetSmoothingSigmasPerLevel([2, 1, 0])
    method.SetInitialTransform(transform)
    return matrix_of(method.Execute(*images).TransformPoint)


def with_elastix(fixed: Path, moving: Path, _scratch: Path) -> Array:
    import itk

    parameters = itk.ParameterObject.New()
    rigid = parameters.GetDefaultParameterMap("rigid")
    rigid["WriteResultImage"] = ["false"]
    parameters.AddParameterMap(rigid)
    images = [itk.imread(str(path), itk.F) for path in (fixed, moving)]
    found = itk.elastix_registration_method(*images, parameter_object=parameters)[1]
    values = found.GetParameterMap(0)
    transform = sitk.Euler3DTransform([float(v) for v in values["CenterOfRotationPoint"]])
    transform.SetParameters([float(v) for v in values["TransformParameters"]])
    return matrix_of(transform.TransformPoint)


METHODS: dict[str, Method] = {
    "voxkern": run_voxkern,
    "voxkern-mi": lambda *paths: run_voxkern(paths[0], paths[1], paths[2], "--metric", "mi"),
    "elastix": with_elastix,
    "SimpleITK": with_simpleitk,
    "NiftyReg": with_niftyreg,
}


def measure(pair: Pair, method: Method, trials: int, scratch: Path) -> str:
    errors, seconds = [], []
    for trial in range(trials):
        size = 30 if trial % 2 else 10
        motion = misplace(pair, trial, size, size, scratch / "moving.nii")
        start = time.perf_counter()
        try:
            found = method(pair.fixed, scratch / "moving.nii", scratch)
        except (RuntimeError, subprocess.CalledProcessError):
            found = np.eye(4)  # A method that gives up leaves the images where they were.
        seconds.append(time.perf_counter() - start)
        errors.append(error_of(pair, found, motion))
    return f"{np.mean(errors):.2f} ({np.median(seconds):.1f} s)"


def print_accuracy(pairs: list[Pair], names: list[str], trials: int, scratch: Path) -> None:
    print("| pair | " + " | ".join(names) + " |\n" + "|---" * (len(names) + 1) + "|")
    for pair in pairs:
        cells = [measure(pair, METHODS[name], trials, scratch) for name in names]
        label = f"{pair.moving.parent.name}/{pair.moving.name.split('.')[0]}"
        print(f"| {label} | " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--trials", type=int, default=8, help="for each pair")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    args = parser.parse_args()
    pairs = list(find_pairs(args.data))
    if not pairs:
        parser.error(f"{args.data} has no folder with a fixed image named one of {FIXED_NAMES}")
    if "NiftyReg" in args.methods and not shutil.which("reg_aladin"):
        parser.error("reg_aladin is not on the PATH; install NiftyReg, or choose --methods")
    with tempfile.TemporaryDirectory() as scratch:
        print_accuracy(pairs, args.methods, args.trials, Path(scratch))


if __name__ == "__main__":
    main()
