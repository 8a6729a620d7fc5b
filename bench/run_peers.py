"""Times the peers of one group, in a process of their own so that a crash loses no other group.

compare.py sends the request as JSON on standard input, and reads a line for each case from the
file that it names. Standard output would not do, since some peers print there.
"""

import contextlib
import fnmatch
import importlib
import json
import sys
import traceback
from pathlib import Path
from typing import Any

from peers import Peer
from timing import ReadyPeer
from turns import Turns

Row = dict[str, Any]

GPU_PATIENCE, CPU_PATIENCE = 60, 900  # Seconds, between two turns or for one.


def failure(name: str, error: Exception) -> Row:
    if isinstance(error, ModuleNotFoundError):
        return {"name": name, "missing": error.name}
    traceback.print_exception(error)
    return {"name": name, "failed": f"{type(error).__name__}: {error}"[:200]}


def time_case(case: Row, peers: list[Peer], on_gpu: bool, turns: Turns) -> list[Row]:
    ready: dict[str, ReadyPeer] = {}
    rows: dict[str, Row] = {}
    for peer in peers:
        try:
            ready[peer.name] = ReadyPeer(peer, case["output"], on_gpu, "host_seconds" in case)
        except Exception as error:
            rows[peer.name] = failure(peer.name, error)
    if ready:
        with turns.alone():
            for name, one in ready.items():
                try:
                    rows[name] = one.time()
                except Exception as error:
                    rows[name] = failure(name, error)
    return [rows[peer.name] for peer in peers]


def free_device_memory() -> None:
    if cupy := sys.modules.get("cupy"):
        cupy.get_default_memory_pool().free_all_blocks()
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()


def rehearse(case: Row, peers: list[Peer]) -> None:
    """Compiles their kernels. A failure will be met again, and reported then."""
    for peer in peers:
        with contextlib.suppress(Exception):
            peer.prepare(case["output"]).run()
    free_device_memory()


def main() -> None:
    request = json.load(sys.stdin)
    on_gpu, cases = request["on_gpu"], request["cases"]
    turns = Turns(Path(request["turns"]), GPU_PATIENCE if on_gpu else CPU_PATIENCE)
    module = importlib.import_module(f"peers.{request['module']}")

    def wanted(case: Row) -> list[Peer]:
        return [
            peer
            for peer in module.peers(case["name"], on_gpu)
            if not any(
                fnmatch.fnmatch(f"{peer.name}: {case['name']}", f"{pattern}*")
                for pattern in request["without"]
            )
        ]

    # Each batch of turns waits for its slowest member, so all groups compile before the first.
    for case in cases[1:] if on_gpu else []:
        rehearse(case, wanted(case))
    with open(request["answers"], "w") as answers:
        for case in cases:
            rows = time_case(case, wanted(case), on_gpu, turns)
            print(json.dumps(rows), file=answers, flush=True)
            free_device_memory()


if __name__ == "__main__":
    main()
