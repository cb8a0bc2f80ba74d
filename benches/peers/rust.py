"""Builds the peers that are Rust libraries, each as a package in the cache.

Their manifests are not in the repository, since `cargo install --git` refuses one in which it finds a second package
with binaries. That also keeps them out of the workspace's builds.
"""

import subprocess
from collections.abc import Iterable
from pathlib import Path

from harness import Bench

HERE = Path(__file__).parent
DEPENDENCIES = {
    "ascent": 'ascent = "~0.8.1"',
    "datafrog": 'datafrog = "~2.0"',
    "differential": 'differential-dataflow = "0.26"\ntimely = "0.32"',
    "tiramemsu": 'serde_json = "1"\ntiramemsu = { version = "=0.12.0", features = ["datalog", "redb"] }',
}
MANIFEST = """[package]
name = "{peer}-peer"
edition = "2024"

[dependencies]
mimalloc = "3"
rustc-hash = "2"
{dependencies}

[profile.release]
lto = "fat"
codegen-units = 1

[workspace]
"""


def build(bench: Bench, peer: str, sources: dict[str, str] | None = None) -> dict[str, Path]:
    """A program for each of `sources`, or else the one in this folder that has the peer's name."""
    sources = sources or {peer: (HERE / f"{peer}.rs").read_text()}
    package, target = bench.cache / "peers" / peer, bench.cache / "peers" / "target"
    files = {f"src/bin/{name}.rs": source for name, source in sources.items()}
    files["src/bin/tables/mod.rs"] = (HERE / "tables" / "mod.rs").read_text()
    files["Cargo.toml"] = MANIFEST.format(peer=peer, dependencies=DEPENDENCIES[peer])
    write_changed((package / name, text) for name, text in files.items())
    options = ["--release", "--quiet", f"--target-dir={target}", *(f"--bin={name}" for name in sources)]
    subprocess.run(["cargo", "build", *options], cwd=package, check=True)
    return {name: target / "release" / name for name in sources}


def write_changed(files: Iterable[tuple[Path, str]]) -> None:
    """Leaves a file alone if it has its text already, so that nothing is built twice."""
    for file, text in files:
        if not file.exists() or file.read_text() != text:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
