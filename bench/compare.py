"""Times `voxkern bench` and its peers in one run, and prints the ratios.

Each file GROUP.py in peers/ defines `peers(case, on_gpu)`, which yields the peers of one of that
group's cases, by its name. A peer whose package is not installed is reported as missing.
"""

import argparse
import importlib
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from peers import Peer

CASE_SECONDS = 1.0


def median_seconds(run: Callable[[], object]) -> float:
    """`run` waits for its own work. The first call warms up."""
    run()
    samples: list[float] = []
    while len(samples) < 3 or (len(samples) < 21 and sum(samples) < CASE_SECONDS):
        start = time.perf_counter()
        run()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def time_peer(peer: Peer) -> float | None:
    try:
        return median_seconds(peer.prepare())
    except ImportError:
        return None


def tool_json(voxkern: str, *args: str) -> Any:
    done = subprocess.run([voxkern, *args, "--json"], check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout)


def compare_group(voxkern: str, group: str, backends: list[str], on_gpu: bool) -> None:
    runs = [tool_json(voxkern, "bench", group, "--backend", b)["cases"] for b in backends]
    has_peers = (Path(__file__).parent / "peers" / f"{group}.py").exists()
    module = importlib.import_module(f"peers.{group}") if has_peers else None
    for cases in zip(*runs, strict=True):
        name, ours = cases[0]["name"], cases[0]["seconds"]
        times = [f"{b} {c['seconds'] * 1e3:.4g} ms" for b, c in zip(backends, cases, strict=True)]
        for peer in module.peers(name, on_gpu) if module else ():
            theirs = time_peer(peer)
            ratio = f"{theirs * 1e3:.4g} ms, {theirs / ours:.1f}x" if theirs else "missing"
            times.append(f"{peer.name} {ratio}")
        print(f"{name:46} " + " | ".join(times), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help="default: all that have peers")
    parser.add_argument("--voxkern", default="voxkern", help="the command to time")
    args = parser.parse_args()

    devices = tool_json(args.voxkern, "devices")["devices"]
    best = devices[0]
    on_gpu = "gpu" in best["kind"]
    backends = list(dict.fromkeys(d["backend"] for d in devices if d["kind"] == best["kind"]))
    print(f"{best['name']}; medians; ratios are to {backends[0]}")
    folder = Path(__file__).parent / "peers"
    for group in args.groups or sorted(path.stem for path in folder.glob("[a-z]*.py")):
        compare_group(args.voxkern, group, backends, on_gpu)


if __name__ == "__main__":
    main()
