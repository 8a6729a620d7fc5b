"""Draws how many times faster voxkern is than its fastest peer, from `compare.py --json` files."""

import argparse
import json
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

# These time the driver or start-up, or repeat other cases at other sizes.
HIDDEN_GROUPS = {"transfer", "start", "sweep"}


def speedups(rows: list[dict[str, Any]]) -> dict[str, float]:
    found = {}
    for row in rows:
        timed = [peer for peer in row["peers"] if "seconds" in peer]
        if timed and row["group"] not in HIDDEN_GROUPS:
            fastest = min(timed, key=lambda peer: peer["seconds"])
            ours = next(iter(row["seconds"].values()))
            found[f"{row['name']} ({fastest['name']})"] = fastest["seconds"] / ours
    return found


def draw(axes: Any, device: str, ratios: dict[str, float]) -> None:
    colours = ["tab:blue" if ratio >= 1 else "tab:red" for ratio in ratios.values()]
    bars = axes.barh(list(ratios), [ratio - 1 for ratio in ratios.values()], left=1, color=colours)
    axes.bar_label(bars, [f"{ratio:.1f}x" for ratio in ratios.values()], padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log")
    axes.set_title(device, loc="right")
    axes.use_sticky_edges = False
    axes.margins(0.12, 0.02)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.invert_yaxis()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, help="one for each device")
    parser.add_argument("-o", "--output", type=Path, default=Path("performance.png"))
    args = parser.parse_args()
    runs = [json.loads(path.read_text()) for path in args.runs]
    ratios = [speedups(run["rows"]) for run in runs]
    heights = [len(of_run) + 2 for of_run in ratios]
    figure = plt.figure(figsize=(9, 0.24 * sum(heights)), layout="constrained")
    panels = figure.subplots(len(runs), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, run, of_run in zip(panels, runs, ratios, strict=True):
        draw(axes, run["device"], of_run)
    panels[-1].set_xlabel("times faster than the fastest peer")
    figure.savefig(args.output, dpi=90)


if __name__ == "__main__":
    main()
