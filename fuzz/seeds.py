"""Writes first inputs for each fuzz target into a corpus folder, taking the scripts from the project's own texts."""

import hashlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

CSV = [
    "a,b,valid_from,valid_to\nann,1,2020-01-01,2021-01-01\nann,2.5,2021-01-01T09:30+02:00,\n",
    'Title\n\nA;B;Valid From\r\n"x;""y""";1.234,5;31.01.2024\r\n;;\r\nz;7;01.02.2024\r\n',
    "a\tb\tc\n31 Jan 2024\t90min\tTRUE\n1/31/2024 9:30 PM\t-2d\tfalse\n",
    "a:string,b:any\n007,'=1+1\n10001,#42\n'\"\\u001b\",inf\n",
]
JSON = [
    '{"a": "ann", "b": 1.5, "valid_from": "2020-01-01"}\n{"b": 2, "a": "b\\u00e9", "valid_from": null}\n',
    '[{"a": {"time": "2024-01-31T09:30:00Z"}, "b": {"duration": 500}, "c": true}]',
    '{"a:any": {"statement": 4}, "b": {"node": "0123456789abcdef0123456789abcdef"}}\n{"a:any": "=1", "b": []}',
]
DUMP = """{"whilom": "dump", "format": 1, "tx": 2, "last_statement": 4}
{"tx": 1, "time": "2024-01-01T00:00:00Z", "meta": {"a": "b"}, "request_id": "r"}
{"relation": "pay", "tx": 1, "columns": [{"name": "a", "type": "string"}, {"name": "b", "type": null}], \
"key": [0], "declared": true}
{"statement": 1, "tx": 1, "relation": "pay", "values": ["ann", 1.5], "valid": [["2020-01-01", null]]}
{"statement": 2, "tx": 1, "relation": "pay", "values": ["bo", {"statement": 1}], "valid": [[null, null]]}
{"tx": 2, "time": "2024-01-02T00:00:00Z"}
{"statement": 1, "tx": 2, "relation": "pay", "values": ["ann", 1.5], "valid": [["2020-01-01", "2021-01-01"]]}
{"statement": 2, "tx": 2, "valid": []}
{"statement": 3, "tx": 2, "relation": "sys_program", "values": ["p", "PROGRAM"], "valid": [[null, null]]}
{"end": true}
""".replace("PROGRAM", "t(X) :- pay(X, _). constraint c :- t(bo). materialize t.")
# No children, then one entry in five streams.
BLOCK = bytes([0, 1, 1, 1, 1, 7, 1, 2, 1, 1, 1, 9])


def scripts() -> Iterator[str]:
    for page in ROOT.glob("docs/*.md"):
        yield from re.findall(r"```prolog\n(.*?)```", page.read_text(), re.DOTALL)
    for cases in [*ROOT.glob("tests/scenarios/*.txt"), *ROOT.glob("crates/whilom-lang/tests/cases/*.txt")]:
        yield from re.findall(r"^(?:\$ )?(?:run|exec)[^:\n]*: (.*(?:\n  .*\.)*)", cases.read_text(), re.MULTILINE)
    yield from (example.read_text() for example in ROOT.glob("examples/*.dl"))


def with_choices(files: list[str]) -> list[bytes]:
    return [bytes([choice]) + text.encode() for text in files for choice in range(4)]


def main() -> None:
    texts = [script.encode() for script in scripts()]
    seeds = {
        "script": texts,
        "evaluate": texts,
        "csv": [*with_choices(CSV), b"\0" + CSV[0].encode("utf-16")],
        "json": with_choices(JSON),
        "block": [BLOCK],
        "restore": [DUMP.encode(), DUMP.replace('"request_id": "r"', '"report": [2, 0]').encode()],
    }
    for target, inputs in seeds.items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for seed in inputs:
            (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


if __name__ == "__main__":
    main()
