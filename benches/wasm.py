"""The WebAssembly package's size, and its speed under Node beside one native thread."""

import gzip
import json
import shutil
from collections.abc import Iterator

from harness import ROOT, Bench, agree, counting, duration, once, skipped, table
from workloads import TEMPORAL, TIMELESS

PACKAGE = ROOT / "crates" / "whilom-wasm"


def beside_native(bench: Bench) -> None:
    def rows() -> Iterator[list[str]]:
        for name in bench.chosen(TIMELESS | TEMPORAL):
            folder = bench.workload(name)
            native = bench.best([bench.whilom, *counting(folder), "--threads", 1])
            runs = [json.loads(once(["node", ROOT / "benches" / "wasm.mjs", folder]).output) for _ in range(bench.runs)]
            agree(name, native.document()["tuples"], *(run["tuples"] for run in runs))
            first, later = (min(run[call] for run in runs) for call in ("first", "later"))
            ratios = [f"{seconds / native.seconds:.1f}×" for seconds in (first, later)]
            yield [name, duration(native.seconds), duration(first), ratios[0], duration(later), ratios[1]]

    if not shutil.which("node"):
        return skipped("WebAssembly", "`node` is not on `PATH`")
    if not (PACKAGE / "dist").exists():
        once([PACKAGE / "build"])
    module = (PACKAGE / "dist" / "whilom.wasm").read_bytes()
    sizes = [f"{len(data) / 1e6:.2f} MB" for data in (module, gzip.compress(module))]
    table("WebAssembly's size", "Module | With gzip", [sizes])
    table("WebAssembly", "Workload | One native thread | First call | Behind by | Later call | Behind by", rows())
