"""Times `voxkern bench` and its peers on the same data, and checks that their outputs agree.

Without a GROUP it times the cases of the manual. It prints a Markdown table, whose ratios are to
the first backend. A peer that is not installed is reported as missing. A case or peer that fails
or disagrees makes the exit status 1, after all the others have run.
"""

import argparse
import importlib.metadata
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from processes import time_registration, time_start
from tables import Row, faults, table

BENCH = Path(__file__).resolve().parent
WITH_PEERS = {path.stem for path in (BENCH / "peers").glob("[!_]*.py")}
FILE_OF_GROUP = {"gaussian": "filter", "registration": "register", "spline": "resample"}

# The cases of the manual. The longest groups come first, so that they do not end the run alone.
# Any other file in peers/ adds its whole group.
MANUAL = {
    "conebeam": ["fdk*", "sart*", "forward*views", "*adjoint*", "cgls*"],
    "spline": ["cubic prefilter *^3", "affine*linear", "affine*cubic, with*", "B-spline*"],
    "gaussian": ["copy *^3", "gaussian*"],
    "detect": ["*"],
    "transfer": ["*"],
    "reduce": ["dot*", "extremes*", "histogram*", "percentile*"],
    "fft": ["rfftn *^[23]"],
    "deformable": ["*one modality"],
    "movie": ["*^2"],
    "fusion": ["*"],
    "field": ["field warp*linear", "field compose*", "field jacobian*"],
    "metric": ["*poses"],
    "window": ["*size 3", "box*"],
    "expression": ["a[*]b*"],
    "sort": ["sort *^3", "compact*"],
    "pyramid": ["integer*levels"],
    "registration": ["*"],
}
UNLISTED = sorted(WITH_PEERS - {FILE_OF_GROUP.get(group, group) for group in MANUAL})

# A few cases at odd sizes, to show that no speed depends on a round one.
SWEEP_SCALES = (0.1, 0.3, 0.99)
SWEEP_CASES = {"gaussian": "gaussian *^3, sigma 2", "detect": "*beads*", "spline": "*^3, linear"}

PACKAGES = ["astra-toolbox", "convexadam", "cucim", "cupy", "fireants", "itk-rtk", "numpy"]
PACKAGES += ["opencv-python", "pyclesperanto", "scipy", "simpleitk", "torch"]
BYTES_FOR_A_JOB = 4 << 30  # Of a GPU's memory.


def tool_json(voxkern: str, *args: str) -> Any:
    done = subprocess.run([voxkern, *args, "--json"], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr.strip() or f"exit status {done.returncode}")
    return json.loads(done.stdout)


def peer_versions() -> dict[str, str]:
    installed = {d.name.lower(): d.version for d in importlib.metadata.distributions() if d.name}
    return {
        wanted: version
        for wanted in PACKAGES
        for name, version in installed.items()
        if name.replace("_", "-").split("-cu")[0].removesuffix("-headless") == wanted
    }


@dataclass
class Task:
    """One run of `voxkern bench` for each backend, and one of the peers."""

    title: str
    group: str
    flags: list[str] = field(default_factory=list)
    cases: dict[str, list[Row]] = field(default_factory=dict)  # By backend.
    peers: list[list[Row]] = field(default_factory=list)  # Of each of the first backend's cases.
    failures: dict[str, str] = field(default_factory=dict)  # By backend, or for "peers".

    def rows(self, backends: list[str]) -> list[Row]:
        rows: dict[str, Row] = {}
        for backend in backends:
            for case in self.cases.get(backend, []):
                first = {key: value for key, value in case.items() if key != "output"}
                blank = {"group": self.title, "seconds": {}, "peers": []}
                row = rows.setdefault(case["name"], first | blank)
                row["seconds"][backend] = case["seconds"]
        for row, peers in zip(rows.values(), self.peers, strict=False):
            row["peers"] = peers
        return list(rows.values())


def tasks_for(groups: list[str]) -> list[Task]:
    if not groups:
        chosen = MANUAL | {group: ["*"] for group in UNLISTED}
        return [Task(g, g, [f"--only={pattern}" for pattern in chosen[g]]) for g in chosen]
    tasks = [Task(group, group) for group in groups if group not in ("numpy", "start", "sweep")]
    if "sweep" in groups:
        tasks += [
            Task("sweep", group, ["--only", pattern, "--scale", str(scale)])
            for group, pattern in SWEEP_CASES.items()
            for scale in SWEEP_SCALES
        ]
    return tasks


class Comparison:
    def __init__(self, voxkern: str, args: argparse.Namespace, folder: Path) -> None:
        devices = tool_json(voxkern, "devices")["devices"]
        self.voxkern, self.args, self.folder, self.device = voxkern, args, folder, devices[0]
        alike = [device for device in devices if device["kind"] == self.device["kind"]]
        self.backends = list(dict.fromkeys(device["backend"] for device in alike))
        self.on_gpu = "gpu" in self.device["kind"]
        self.tasks = tasks_for(args.groups)
        self.process_rows: list[Row] = []
        self.failures: list[str] = []
        self.versions = peer_versions()
        self.saving, self.start = threading.Lock(), time.monotonic()

    def results(self) -> dict[str, Any]:
        rows = [row for task in self.tasks for row in task.rows(self.backends)]
        return {
            "device": self.device["name"],
            "on_gpu": self.on_gpu,
            "processors": len(os.sched_getaffinity(0)),
            "backends": self.backends,
            "versions": self.versions,
            "rows": rows + self.process_rows,
            "failures": [text for task in self.tasks for text in task.failures.values()]
            + self.failures,
        }

    def save(self, finished: str) -> None:
        with self.saving:
            print(f"{time.monotonic() - self.start:5.0f} s: {finished}", file=sys.stderr)
            if self.args.json:
                draft = self.args.json.with_suffix(".partial")
                draft.write_text(json.dumps(self.results(), indent=1))
                draft.replace(self.args.json)

    def time_ours(self, task: Task, backend: str) -> str:
        """Returns what went wrong, if anything."""
        task.failures.pop(backend, None)
        flags = [*task.flags, "--outputs", "--backend", backend, "--turns", str(self.folder)]
        flags += ["--quick"] if self.args.quick else []
        try:
            task.cases[backend] = tool_json(self.voxkern, "bench", task.group, *flags)["cases"]
        except RuntimeError as error:
            task.failures[backend] = f"{task.group} through {backend}: {error}"
        self.save(f"{task.group} through {backend}")
        return task.failures.get(backend, "")

    def time_peers(self, task: Task) -> str:
        """Likewise."""
        task.failures.pop("peers", None)
        module, cases = FILE_OF_GROUP.get(task.group, task.group), task.cases.get(self.backends[0])
        if module not in WITH_PEERS or not cases:
            return ""
        with tempfile.NamedTemporaryFile("r", dir=self.folder) as answers:
            request = {
                "module": module,
                "cases": [{"output": {}} | case for case in cases],
                "on_gpu": self.on_gpu,
                "without": self.args.without,
                "turns": str(self.folder),
                "answers": answers.name,
            }
            command = [sys.executable, str(BENCH / "run_peers.py")]
            done = subprocess.run(command, input=json.dumps(request).encode(), stdout=sys.stderr)
            task.peers = [json.loads(line) for line in answers]
        if len(task.peers) < len(cases):
            case = cases[len(task.peers)]["name"]
            task.failures["peers"] = f"the peers of '{case}' ended with status {done.returncode}"
        self.save(f"the peers of {task.group}")
        return "".join(peer.get("failed", "") for peers in task.peers for peer in peers)

    def time_groups(self, jobs: int) -> None:
        """A run that lacked memory beside the others is repeated alone."""
        ours = [partial(self.time_ours, t, b) for t in self.tasks for b in self.backends]
        theirs = [partial(self.time_peers, task) for task in self.tasks]
        for runs in ours, theirs:
            with ThreadPoolExecutor(jobs) as pool:
                problems = list(pool.map(lambda run: run(), runs))
            for run, problem in zip(runs, problems, strict=True):
                if jobs > 1 and "memory" in problem.lower():
                    run()

    def numpy_rows(self) -> Iterable[Row]:
        if not importlib.util.find_spec("voxkern"):
            print("The rows from NumPy arrays need voxkern's Python package.", file=sys.stderr)
            return []
        side = 64 if self.args.quick else 512 if self.on_gpu else 256
        command = [sys.executable, str(BENCH / "from_numpy.py"), *self.backends, f"--side={side}"]
        return list(json.loads(subprocess.check_output([*command, "--json"])))

    def start_rows(self) -> Iterable[Row]:
        return time_start(self.voxkern, self.backends, self.on_gpu)

    def pair_rows(self) -> Iterable[Row]:
        return [time_registration(self.voxkern, self.backends, self.args.pair)]

    def time_processes(self) -> None:
        """These use all the cores, so they run last and alone."""
        makers = {"numpy": self.numpy_rows, "start": self.start_rows, "pair": self.pair_rows}
        chosen = (self.args.groups or ["numpy", "start"]) + (["pair"] if self.args.pair else [])
        for group in (group for group in makers if group in chosen):
            try:
                for row in makers[group]():
                    self.process_rows.append(row | {"group": group})
                    self.save(row["name"])
            except subprocess.CalledProcessError as error:
                self.failures.append(f"{group}: {error}")
        self.save("all")

    def default_jobs(self) -> int:
        if not self.on_gpu:
            return 1
        fitting = int(self.device["memory_bytes"]) // BYTES_FOR_A_JOB
        return max(1, min(fitting, len(os.sched_getaffinity(0))))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("groups", nargs="*", metavar="GROUP", help="of `voxkern bench`; or numpy, start or sweep")
    add("--voxkern", default="voxkern", help="the command to time")
    add("--json", type=Path, help="also write the rows here as they come, for publish.py")
    add("--pair", nargs=2, type=Path, help="also register these two NIfTI files")
    add("--jobs", type=int, help="runs that prepare side by side; default: what fits a GPU")
    add(
        "--quick",
        action="store_true",
        help="use tiny sizes, at which edges make some peers disagree",
    )
    add(
        "--without",
        action="append",
        default=[],
        metavar="PEER",
        help="leave out a peer, or some of its cases, as in 'RTK: sart'; may be repeated",
    )
    args = parser.parse_args()
    found = shutil.which(args.voxkern) or parser.error(f"{args.voxkern} is not a command")
    with tempfile.TemporaryDirectory() as folder:
        comparison = Comparison(str(Path(found).resolve()), args, Path(folder))
        comparison.time_groups(args.jobs or comparison.default_jobs())
        comparison.time_processes()
    run = comparison.results()
    print(f"{run['device']}; medians in milliseconds\n")
    print(table(run["rows"], run["backends"], in_full=True), *faults(run), sep="\n")
    return int(bool(faults(run)))


if __name__ == "__main__":
    sys.exit(main())
