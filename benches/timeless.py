"""The eight timeless workloads beside other engines, and at ten times their size."""

import json
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import ROOT, Bench, duration, once, table

WORKLOADS = [
    "closure-chain",
    "closure-dense",
    "closure-sparse",
    "same-generation",
    "dataflow",
    "aliasing",
    "triangles-skewed",
    "triangles-social",
]


def beside_peers(bench: Bench) -> None:
    script = bench.suite / "peers" / "compare.py"
    options = ["--whilom", bench.whilom, "--seed", bench.seed, "--runs", bench.runs, "--limit", 25, "--json"]
    rows, ratios = [], {}
    for line in once([sys.executable, script, *options]).output.splitlines():
        result = json.loads(line)
        peers = {name: timing for name, timing in result["engines"].items() if timing}
        own = peers.pop("whilom")
        fastest = min(peers, key=lambda name: peers[name]["seconds"])
        leanest = min(peers, key=lambda name: peers[name]["megabytes"])
        ratios[result["workload"]] = ratio = peers[fastest]["seconds"] / own["seconds"]
        times = [duration(own["seconds"]), f"{duration(peers[fastest]['seconds'])} ({fastest})", f"{ratio:.1f}×"]
        memory = [f"{own['megabytes']:.0f} MB", f"{peers[leanest]['megabytes']:.0f} MB ({leanest})"]
        rows.append([result["workload"], f"{own['size']:,}", *times, *memory])
    rows.append(["geometric mean", "", "", "", f"{statistics.geometric_mean(ratios.values()):.1f}×", "", ""])
    table("Timeless workloads", "Workload | Tuples | whilom | Fastest peer | Ahead by | Memory | Leanest peer", rows)
    draw(ratios, ROOT / "docs" / "speed.svg")


def draw(ratios: dict[str, float], file: Path) -> None:
    unit, height = 400 / max(ratios.values()), 26 * len(ratios) + 44
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="620" height="{height}" font-family="sans-serif" font-size="13">',
        f'<rect width="620" height="{height}" fill="white"/>',
        '<text x="10" y="20" font-weight="bold">Times faster than the fastest peer (dashed: the peer)</text>',
    ]
    for row, (name, ratio) in enumerate(ratios.items()):
        top = 34 + 26 * row
        parts.append(f'<text x="130" y="{top + 14}" text-anchor="end">{name}</text>')
        parts.append(f'<rect x="140" y="{top}" width="{ratio * unit:.0f}" height="19" fill="#4a7fb5"/>')
        parts.append(f'<text x="{146 + ratio * unit:.0f}" y="{top + 14}">{ratio:.1f}×</text>')
    parts.append(f'<path d="M{140 + unit:.0f} 30V{height - 10}" stroke="black" stroke-dasharray="3"/></svg>\n')
    file.write_text("\n".join(parts))


def growth(bench: Bench) -> None:
    def rows() -> Iterator[list[str]]:
        for name in WORKLOADS:
            small, large = (bench.count(bench.workload(name, scale)) for scale in (1.0, 10.0))
            tuples = large.document()["tuples"] / small.document()["tuples"]
            ratios = (tuples, large.seconds / small.seconds, large.megabytes / small.megabytes)
            yield [name, duration(large.seconds), *(f"{ratio:.1f}×" for ratio in ratios)]

    table(
        "Timeless workloads at ten times the scale", "Workload | Time | Tuples grow | Time grows | Memory grows", rows()
    )
