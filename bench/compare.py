"""Times `voxkern bench` and its peers on the same data, and checks that their outputs agree.

Prints a Markdown table. Ratios are to the first backend. A peer whose package is not
installed is reported as missing; one that disagrees makes the exit status 1.
"""

import argparse
import importlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from processes import time_registration, time_start
from timing import time_peer

# In the order of the table. Any other file in peers/ adds a group after these.
_LISTED = ["gaussian", "detect", "spline", "pyramid", "metric", "registration", "conebeam"]
_LISTED += ["transfer"]
_FILE_OF_GROUP = {"gaussian": "filter", "registration": "register", "spline": "resample"}
_WITH_PEERS = {path.stem for path in (Path(__file__).parent / "peers").glob("[!_]*.py")}
_UNLISTED = _WITH_PEERS - {_FILE_OF_GROUP.get(group, group) for group in _LISTED}
GROUPS = [*_LISTED, *sorted(_UNLISTED), "start", "sweep"]

# A few cases at odd sizes, to show that no speed depends on a round one.
SWEEP_SCALES = (0.1, 0.3, 0.99)
SWEEP_CASES = {"gaussian": "gaussian *^3, sigma 2", "detect": "*beads*", "spline": "*^3, linear"}

Row = dict[str, Any]


def tool_json(voxkern: str, *args: str) -> Any:
    # Python's copy of the environment, since a peer's OpenCL loader cuts the real one short.
    command = [voxkern, *args, "--json"]
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=os.environ)
    return json.loads(done.stdout)


@dataclass
class Comparison:
    voxkern: str
    backends: list[str]
    on_gpu: bool

    def cases(self, group: str, *flags: str) -> Iterator[Row]:
        runs = [
            tool_json(self.voxkern, "bench", group, "--outputs", "--backend", b, *flags)["cases"]
            for b in self.backends
        ]
        stem = _FILE_OF_GROUP.get(group, group)
        module = importlib.import_module(f"peers.{stem}") if stem in _WITH_PEERS else None
        for cases in zip(*runs, strict=True):
            row = cases[0]
            output = row.pop("output", {})
            row["seconds"] = {b: c["seconds"] for b, c in zip(self.backends, cases, strict=True)}
            peers = module.peers(row["name"], self.on_gpu) if module else ()
            row["peers"] = [time_peer(peer, output, self.on_gpu) for peer in peers]
            yield row

    def rows(self, group: str) -> Iterator[Row]:
        if group == "start":
            yield from time_start(self.voxkern, self.backends, self.on_gpu)
        elif group == "sweep":
            first = Comparison(self.voxkern, self.backends[:1], self.on_gpu)
            for swept, pattern in SWEEP_CASES.items():
                for scale in SWEEP_SCALES:
                    yield from first.cases(swept, "--only", pattern, "--scale", str(scale))
        else:
            yield from self.cases(group)


def milliseconds(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds * 1e3:.3g}" if seconds < 0.1 else f"{seconds * 1e3:.0f}"


def peer_cell(peer: Row, ours: float) -> str:
    if "missing" in peer:
        return f"{peer['name']} needs {peer['missing']}"
    warning = "" if peer.get("agrees", True) else f" DISAGREES by {peer['distance']:.2g}"
    ratio = peer["seconds"] / ours
    return f"{peer['name']} {milliseconds(peer['seconds'])} (**{ratio:.1f}x**){warning}"


def print_row(row: Row, backends: list[str]) -> None:
    ours = row["seconds"][backends[0]]
    from_host = [r["host_seconds"] for r in (row, *row["peers"]) if "host_seconds" in r]
    cells = [
        row["name"],
        *(milliseconds(row["seconds"].get(backend)) for backend in backends),
        f"{ours / row['floor_seconds']:.1f}" if "floor_seconds" in row else "",
        "; ".join(peer_cell(peer, ours) for peer in row["peers"]),
        " against ".join(milliseconds(seconds) for seconds in from_host),
    ]
    print("| " + " | ".join(cells) + " |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=GROUPS, help=f"default: {' '.join(GROUPS)}")
    parser.add_argument("--voxkern", default="voxkern", help="the command to time")
    parser.add_argument("--pair", nargs=2, type=Path, help="also register these two NIfTI files")
    parser.add_argument("--json", type=Path, help="also write the rows here, for chart.py")
    args = parser.parse_args()
    found = shutil.which(args.voxkern) or parser.error(f"{args.voxkern} is not a command")
    voxkern = str(Path(found).resolve())

    devices = tool_json(voxkern, "devices")["devices"]
    best = devices[0]
    backends = list(dict.fromkeys(d["backend"] for d in devices if d["kind"] == best["kind"]))
    comparison = Comparison(voxkern, backends, "gpu" in best["kind"])
    print(f"{best['name']}; medians in milliseconds\n")
    print(f"| case | {' | '.join(backends)} | floors | peers | host to host |")
    print("|---" * (len(backends) + 4) + "|")

    rows: list[Row] = []

    def keep(row: Row) -> None:
        rows.append(row)
        print_row(row, backends)
        if args.json:
            args.json.write_text(json.dumps({"device": best["name"], "rows": rows}, indent=1))

    for group in args.groups:
        for row in comparison.rows(group):
            keep(row | {"group": group})
    if args.pair:
        keep(time_registration(voxkern, backends, args.pair) | {"group": "pair"})
    return int(not all(peer.get("agrees", True) for row in rows for peer in row["peers"]))


if __name__ == "__main__":
    sys.exit(main())
