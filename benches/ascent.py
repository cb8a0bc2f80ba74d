"""Translates simple programs to Ascent, one literal at a time and in the order written, as a compiled peer."""

import re
from pathlib import Path

from harness import once

LITERAL = re.compile(r"(?:not )?\w+\([^)]*\)|\w+ = \w+ \* \w+")
MANIFEST = """
[package]
name = "fields"
edition = "2024"

[dependencies]
ascent = "0.8"
mimalloc = "0.1"
rustc-hash = "2"

[profile.release]
lto = "fat"
codegen-units = 1

[workspace]
"""
MAIN = """
#![allow(non_snake_case)]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let args: Vec<String> = std::env::args().collect();
    let mut codes: rustc_hash::FxHashMap<String, u32> = Default::default();
    let mut code = |text: &str| text.parse().unwrap_or_else(|_| codes.get(text).copied().unwrap_or_else(|| {
        let next = codes.len() as u32 | 1 << 31;
        *codes.entry(text.into()).or_insert(next)
    }));
    for word in [WORDS] { code(word); }
    let mut read = |name: &str| -> Vec<u32> {
        let text = std::fs::read_to_string(format!("{}/{name}.csv", args[2])).unwrap();
        text.lines().skip(1).flat_map(|line| line.split(',')).map(&mut code).collect()
    };
    println!("{}", match args[1].as_str() { ARMS _ => unreachable!() });
}
"""


def literal(text: str, words: list[str]) -> str:
    if " = " in text:
        return "let " + text
    return re.sub(r'"(\w+)"', lambda word: f"{2**31 + words.index(word[1])}u32", text).replace("not ", "!")


def arm(name: str, folder: Path, words: list[str]) -> str:
    rules, _, goal = re.sub(r"%.*", "", (folder / "program.dl").read_text()).partition("?- ")
    lines = []
    for relation, arguments in dict(re.findall(r"(\w+)\(([^)]*)\)", rules)).items():
        columns = range(arguments.count(",") + 1)
        cells = "".join(f"row[{column}], " for column in columns)
        rows = f' = read("{relation}").chunks({len(columns)}).map(|row| ({cells})).collect()'
        is_input = (folder / f"{relation}.csv").exists()
        lines.append(f"relation {relation}({', '.join('u32' for _ in columns)}){rows if is_input else ''};")
    for rule in rules.strip().splitlines():
        head, *body = (literal(text, words) for text in LITERAL.findall(rule))
        lines.append(f"{head} <-- {', '.join(body)};")
    return f'"{name}" => std::mem::ManuallyDrop::new(ascent::ascent_run! {{ {" ".join(lines)} }}).{goal.partition("(")[0]}.len(),\n'


def build(folders: dict[str, Path], project: Path) -> Path:
    """One program that takes a name and its folder, and prints the size of the goal's relation."""
    words = sorted(
        {word for folder in folders.values() for word in re.findall(r'"(\w+)"', (folder / "program.dl").read_text())}
    )
    source = MAIN.replace("WORDS", ", ".join(f'"{word}"' for word in words))
    source = source.replace("ARMS", "".join(arm(name, folder, words) for name, folder in folders.items()))
    main = project / "src" / "main.rs"
    if not main.exists() or main.read_text() != source:
        main.parent.mkdir(parents=True, exist_ok=True)
        main.write_text(source)
        (project / "Cargo.toml").write_text(MANIFEST)
    once(["cargo", "build", "--release", "--manifest-path", project / "Cargo.toml", "--target-dir", project / "target"])
    return project / "target" / "release" / "fields"
