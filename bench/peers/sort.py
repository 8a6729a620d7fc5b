"""Sorting and boolean indexing in CuPy or NumPy. Their argsort gives the indices alone."""

from collections.abc import Iterator

from . import Job, Output, Peer, arrays, noise, rms_at_probes, shape_of


def peers(name: str, on_gpu: bool) -> Iterator[Peer]:
    def prepare(_: Output) -> Job:
        xp = arrays(on_gpu)[0]
        src = noise(1, shape_of(name), xp).ravel()
        if name.startswith("compact"):
            mask = src > 0.5
            return Job(lambda: src[mask])
        if name.endswith("indices"):
            return Job(lambda: xp.argsort(src), lambda ours, order: rms_at_probes(ours, src[order]))
        return Job(lambda: xp.sort(src))

    yield Peer("CuPy" if on_gpu else "NumPy", 1e-12, prepare)  # JSON rounds our values.
