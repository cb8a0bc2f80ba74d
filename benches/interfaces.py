"""The same imports, goals and commits through the command line, Python, MCP and HTTP, on a small store and a large one.

A call is timed until its whole reply has arrived. Parsing JSON is left out, as that is the client's own work.
"""

import http.client
import importlib
import json
import statistics
import subprocess
import sys
import time
import urllib.parse
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from commands import STAFF, write_snapshots
from harness import Bench, agree, duration, is_importable, once, table

SIZES = (1000, 300_000)


@dataclass
class Interface:
    """Each verb returns its raw reply, which `parse` turns into the command line's JSON. MCP has no `load`."""

    query: Callable[[str], Any]
    execute: Callable[[str], Any]
    load: Callable[[Path, bool], Any] | None
    parse: Callable[[Any], dict[str, Any]] = json.loads


@contextmanager
def command_line(bench: Bench, store: Path) -> Iterator[Interface]:
    def call(verb: str, *arguments: str, text: str = "") -> bytes:
        return subprocess.check_output([bench.whilom, verb, store, *arguments, "--format=json"], input=text.encode())

    yield Interface(
        query=lambda text: call("query", text),
        execute=lambda text: call("exec", "-", text=text),
        load=lambda file, replace: call("import", str(file), "--relation=staff", *["--replace"] * replace),
    )


@contextmanager
def python(_: Bench, store: Path) -> Iterator[Interface]:
    def parse(reply: Any) -> dict[str, Any]:
        return {"rows": reply} if isinstance(reply, list) else {"asserted": reply.asserted}

    with importlib.import_module("whilom").open(store) as db:
        yield Interface(
            query=lambda text: [row.values for row in db.query(text)],
            execute=db.execute,
            load=lambda file, replace: db.import_files([file], "staff", replace=replace),
            parse=parse,
        )


@contextmanager
def mcp(bench: Bench, store: Path) -> Iterator[Interface]:
    def send(method: str, params: dict[str, Any], is_request: bool = True) -> bytes:
        assert server.stdin and server.stdout
        message = {"jsonrpc": "2.0", "method": method, "params": params} | ({"id": 1} if is_request else {})
        server.stdin.write(json.dumps(message).encode() + b"\n")
        server.stdin.flush()
        return server.stdout.readline() if is_request else b""

    def call(tool: str, **arguments: object) -> bytes:
        return send("tools/call", {"name": tool, "arguments": arguments})

    with subprocess.Popen([bench.whilom, "mcp", store], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        client = {"name": "benches", "version": "0"}
        send("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        send("notifications/initialized", {}, is_request=False)
        yield Interface(
            query=lambda text: call("query", text=text, limit=max(SIZES)),
            execute=lambda text: call("execute", text=text),
            load=None,
            parse=lambda reply: json.loads(reply)["result"]["structuredContent"],
        )


@contextmanager
def web(bench: Bench, store: Path) -> Iterator[Interface]:
    def call(verb: str, **arguments: object) -> bytes:
        connection.request("POST", f"/api/{verb}", json.dumps(arguments).encode(), headers)
        return connection.getresponse().read()

    def load(file: Path, replace: bool) -> bytes:
        return call("import", text=file.read_text(), name="staff.csv", replace=replace)

    with subprocess.Popen([bench.whilom, "serve", store, "--write", "--format=json"], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            address = json.loads(server.stdout.readline())
            connection = http.client.HTTPConnection(urllib.parse.urlsplit(address["url"]).netloc)
            headers = {"Authorization": f"Bearer {address['token']}"}
            yield Interface(lambda text: call("query", text=text), lambda text: call("execute", text=text), load)
        finally:
            server.terminate()


def steps(interface: Interface, folder: Path, size: int) -> dict[str, tuple[float, int]]:
    """Each step's median time, and the rows that its last call read or wrote."""

    def step(call: Callable[..., Any], calls: list[tuple[object, ...]]) -> tuple[float, int]:
        times = []
        for arguments in calls:
            start = time.perf_counter()
            reply = call(*arguments)
            times.append(time.perf_counter() - start)
            if "error" in (document := interface.parse(reply)):
                sys.exit(f"a call failed: {document['error']}")
        return statistics.median(times), len(document["rows"]) if "rows" in document else document["asserted"]

    def hires(first: int, count: int) -> tuple[str]:
        return (" ".join(f"staff({size + at}, new{at}, d{at % 200}, {at})." for at in range(first, first + count)),)

    figures = {}
    if interface.load:
        figures["Import"] = step(interface.load, [(folder / "first.csv", False)])
        figures["Reload, with 1% changed"] = step(interface.load, [(folder / "second.csv", True)])
    points: list[tuple[object, ...]] = [(f"staff({at * 7919 % size}, N, T, P)",) for at in range(101)]
    return figures | {
        "A point goal": step(interface.query, points),
        "A sum for each of 200 teams": step(
            interface.query, [("staff(_, _, T, _), S = sum P : { staff(_, _, T, P) }",)] * 3
        ),
        "A goal with every row": step(interface.query, [("staff(I, N, T, P)",)] * 3),
        "A commit of one fact": step(interface.execute, [hires(at, 1) for at in range(51)]),
        "A commit of 1,000 facts": step(interface.execute, [hires(at * 1000, 1000) for at in range(1, 6)]),
    }


def each(bench: Bench) -> None:
    openers: dict[str, Callable[[Bench, Path], AbstractContextManager[Interface]]] = {"Command": command_line}
    openers |= {"Python": python} if is_importable("whilom") else {}
    openers |= {"MCP": mcp, "HTTP": web}

    def measure(name: str, size: int) -> dict[str, tuple[float, int]]:
        folder, store = bench.folder(f"snapshots-{size}", partial(write_snapshots, size)), bench.fresh("staff")
        once([bench.whilom, "exec", store, "-e", STAFF])
        with openers[name](bench, store) as interface:
            if not interface.load:
                once([bench.whilom, "import", store, folder / "second.csv", "--relation=staff"])
            return steps(interface, folder, size)

    def rows() -> Iterator[list[str]]:
        for size in SIZES:
            columns = [measure(name, size) for name in openers]
            for label in columns[0]:
                agree(label, *(column[label][1] for column in columns if label in column))
                yield [f"{size:,}", label, *(duration(c[label][0]) if label in c else "" for c in columns)]

    table("Interfaces", " | ".join(["Rows", "Work", *openers]), rows())
