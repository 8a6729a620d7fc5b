"""For scripts/test-packages: registers a pair of files, with only the declared dependencies."""

import subprocess
import sys
from importlib import metadata, resources

import numpy as np

import voxkern

assert voxkern.__file__.startswith(sys.prefix)
assert voxkern.__version__ == metadata.version("voxkern")
assert resources.files(voxkern).joinpath("py.typed").is_file()

fixed, moving = voxkern.registration_phantom(48)
grid, shift = moving.grid, np.array([5, -3, 4])
moved = moving.with_grid(voxkern.Grid(grid.shape, grid.spacing, grid.origin + shift))
voxkern.write_image("moving.nii.gz", moved)
found = voxkern.register(fixed, voxkern.read_image("moving.nii.gz"))
points = grid.to_world([(0, 0, 0), grid.shape])
error = np.abs(points @ found.transform[:3, :3].T + found.transform[:3, 3] - points - shift).max()
print(f"{found.verdict}, and within {error:.2f} mm")
assert found.verdict == "trusted" and error < max(grid.spacing)

command = f"{sys.prefix}/bin/voxkern"
voxkern.write_image("fixed.nii.gz", fixed)
subprocess.run([command, "register", "fixed.nii.gz", "moving.nii.gz", "-o", "out.tfm"], check=True)
np.testing.assert_allclose(voxkern.read_transform("out.tfm"), found.transform, atol=0.1)
assert subprocess.run([command, "register"], capture_output=True).returncode == 2
