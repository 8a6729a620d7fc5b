"""The rows of compare.py as Markdown."""

from collections.abc import Iterable
from typing import Any

Row = dict[str, Any]

BACKEND_NAMES = {"cuda": "CUDA", "opencl": "OpenCL"}


def milliseconds(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds * 1e3:.3g}" if seconds < 0.1 else f"{seconds * 1e3:.0f}"


def ours(row: Row) -> float:
    """Through the first backend."""
    return float(next(iter(row["seconds"].values())))


def fastest_peer(row: Row, key: str = "seconds") -> Row | None:
    """Of those whose output agrees with ours."""
    timed = [peer for peer in row["peers"] if key in peer and peer.get("agrees", True)]
    return min(timed, key=lambda peer: peer[key], default=None)


def ratio(theirs: float, own: float) -> str:
    """A loss gets a second decimal, so that it never reads as 1.0."""
    times = theirs / own
    return f"{times:.0f}x" if times >= 10 else f"{times:.1f}x" if times >= 1 else f"{times:.2f}x"


def peer_cell(peer: Row, own: float) -> str:
    if "missing" in peer:
        return f"{peer['name']} needs {peer['missing']}"
    if "failed" in peer:
        return f"{peer['name']} FAILED"
    warning = "" if peer.get("agrees", True) else f" DISAGREES by {peer['distance']:.2g}"
    seconds = peer["seconds"]
    return f"{peer['name']} {milliseconds(seconds)} (**{ratio(seconds, own)}**){warning}"


def host_cell(row: Row) -> str:
    own, peer = row.get("host_seconds"), fastest_peer(row, "host_seconds")
    if own is None or peer is None:
        return milliseconds(own)
    return f"{milliseconds(own)} ({ratio(peer['host_seconds'], own)} {peer['name']})"


def markdown(header: list[str], lines: Iterable[list[str]]) -> str:
    """Leaves out the columns that are empty."""
    body = list(lines)
    kept = [i for i in range(len(header)) if any(line[i] for line in body)]
    first, *rest = (f"| {' | '.join(line[i] for i in kept)} |" for line in [header, *body])
    return "\n".join([first, "|---" * len(kept) + "|", *rest])


def table(rows: list[Row], backends: list[str], in_full: bool = False) -> str:
    """With the fastest peer of each row, or in full with all of them."""

    def cells(row: Row) -> list[str]:
        peers = row["peers"] if in_full else filter(None, [fastest_peer(row)])
        return [
            row["name"].replace("*", "\\*"),
            *(milliseconds(row["seconds"].get(backend)) for backend in backends),
            f"{ours(row) / row['floor_seconds']:.1f}" if "floor_seconds" in row else "",
            "; ".join(peer_cell(peer, ours(row)) for peer in peers),
            host_cell(row),
        ]

    names = [BACKEND_NAMES[backend] for backend in backends]
    peers = "peers" if in_full else "fastest peer"
    return markdown(["case", *names, "floors", peers, "host to host"], map(cells, rows))


def faults(run: dict[str, Any]) -> list[str]:
    of_peers = [
        f"{row['name']}: {peer['name']}: {peer.get('failed', 'its output disagrees with ours')}"
        for row in run["rows"]
        for peer in row["peers"]
        if "failed" in peer or not peer.get("agrees", True)
    ]
    return [*run["failures"], *of_peers]
