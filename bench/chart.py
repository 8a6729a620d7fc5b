"""Draws how many times faster voxkern is than its fastest peer."""

from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

from tables import Row, fastest_peer, ours, ratio

COLOURS_IN_FILE = 48  # Keeps the picture small.


def draw(rows: list[Row], title: str, path: Path) -> None:
    compared = [(row, peer) for row in rows if (peer := fastest_peer(row))]
    figure, axes = plt.subplots(figsize=(9, 0.22 * len(compared) + 1), layout="constrained")
    dots = None
    for line, (row, peer) in enumerate(compared):
        times = peer["seconds"] / ours(row)
        bar = axes.barh(line, times - 1, left=1, color="tab:blue" if times >= 1 else "tab:red")
        axes.bar_label(bar, [ratio(peer["seconds"], ours(row))], padding=5)
        if "host_seconds" in row and (moving := fastest_peer(row, "host_seconds")):
            from_host = moving["host_seconds"] / row["host_seconds"]
            (dots,) = axes.plot(from_host, line, "o", color="orange", markersize=4)
    if dots:
        figure.legend([dots], ["host to host"], loc="upper left", frameon=False)
    axes.set_yticks(range(len(compared)), [f"{r['name']} ({p['name']})" for r, p in compared])
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlabel="times faster than the fastest peer")
    axes.set_title(title, loc="right")
    axes.use_sticky_edges = False
    axes.margins(0.12, 0.01)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.spines[["top", "right"]].set_visible(False)
    axes.invert_yaxis()
    figure.savefig(path, dpi=90)
    Image.open(path).convert("RGB").quantize(COLOURS_IN_FILE).save(path, optimize=True)
