"""Writes runs of `compare.py --json` into the manual: the table and the chart of each in
docs/performance.md, and a GPU's headlines in the README. It needs Matplotlib.

A run with a failed case, or a peer that failed or disagreed, is written too, but they are listed
and the exit status is 1.
"""

import argparse
import fnmatch
import json
import re
import sys
from pathlib import Path
from typing import Any

import chart
from tables import Row, fastest_peer, faults, host_cell, markdown, milliseconds, ours, ratio, table

ROOT = Path(__file__).resolve().parent.parent

# The table's order: whole jobs, their parts, and what a call costs. Other groups go with the jobs.
JOBS = ["registration", "deformable", "conebeam", "movie", "fusion"]
PARTS = ["gaussian", "detect", "window", "spline", "field", "metric", "pyramid", "expression"]
PARTS += ["reduce", "sort", "fft", "sweep", "transfer", "numpy", "start", "pair"]

# A pattern for the case of each line in the README.
HEADLINES = {
    "Rigid MR-ultrasound registration, with a global search": "rigid MR-ultrasound*",
    "Deformable registration": "deformable*one modality",
    "FDK": "fdk*views",
    "Five iterations of CGLS": "cgls*",
    "Movie alignment": "movie*^2",
    "Fusion of views": "fusion*",
    "Bead detection": "*beads in noise",
    "Gaussian, sigma 2": "gaussian *^3, sigma 2",
    "Cubic affine resampling": "affine *^3, cubic, with*",
}


def replace_block(path: Path, name: str, text: str) -> None:
    start, end = f"<!-- publish.py: {name} -->\n", "<!-- end -->\n"
    before, found, rest = path.read_text().partition(start)
    if not found or end not in rest:
        sys.exit(f"{path} has no block from {start.strip()} to {end.strip()}")
    path.write_text(f"{before}{start}\n{text}\n\n{end}{rest.partition(end)[2]}")


def place(row: Row) -> int:
    order = [*JOBS, "", *PARTS]
    return order.index(row["group"] if row["group"] in order else "")


def hardware(run: dict[str, Any]) -> str:
    if run["on_gpu"]:
        return f"One {run['device']}"
    name = re.sub(r"^(pthread|cpu)-[a-z0-9-]+-", "", run["device"])  # PoCL's prefix.
    return f"{run['processors']} cores of an {name}"


def headlines(run: dict[str, Any]) -> str:
    lines = []
    for work, pattern in HEADLINES.items():
        for row in [row for row in run["rows"] if fnmatch.fnmatch(row["name"], pattern)][:1]:
            size = re.search(r"(\d+ x )?\d+\^\d", row["name"])
            peer = fastest_peer(row)
            against = f" ({ratio(peer['seconds'], ours(row))} {peer['name']})" if peer else ""
            title = f"{work}, {size[0]}" if size else work
            lines.append([title, milliseconds(ours(row)) + against, host_cell(row)])
    return markdown([f"milliseconds on an {run['device']}", "on the device", "host to host"], lines)


def publish(run: dict[str, Any]) -> None:
    kind, rows = "gpu" if run["on_gpu"] else "cpu", sorted(run["rows"], key=place)
    picture = f"pictures/speed-{kind}.png"
    chart.draw(rows, hardware(run), ROOT / "docs" / picture)
    versions = ", ".join(f"{name} {version}" for name, version in run["versions"].items())
    parts = [
        f"{hardware(run)}, in one run. The peers' packages: {versions}.",
        f"![How many times faster voxkern is than its fastest peer]({picture})",
        table(rows, run["backends"]),
    ]
    replace_block(ROOT / "docs/performance.md", kind, "\n\n".join(parts))
    if run["on_gpu"]:
        replace_block(ROOT / "README.md", "headlines", headlines(run))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, help="of a GPU, of a CPU, or both")
    runs = [json.loads(path.read_text()) for path in parser.parse_args().runs]
    for run in runs:
        publish(run)
    found = [fault for run in runs for fault in faults(run)]
    print(*found, sep="\n", end="\n" if found else "", file=sys.stderr)
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
