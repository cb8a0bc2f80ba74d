"""Ordinary work that a plain evaluator makes quadratic or worse, at two sizes of which one is ten times the other."""

import random
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from commands import Case
from harness import Bench, attempt, once, ratio, table

# A case that falls off its cliff fails here, before it can take the machine's memory.
MEMORY = ["--memory", "1500MiB"]


def filled(bench: Bench, size: int, script: str) -> Path:
    store = bench.fresh(f"cliff-{size}.whilom")
    once([bench.whilom, "exec", store, "-e", script, "--param", f"n={size}"])
    return store


def goals(script: str, *texts: str, rules: str = "") -> Callable[[Bench, int], Iterator[Case]]:
    def cases(bench: Bench, size: int) -> Iterator[Case]:
        store = filled(bench, size, script)
        for text in texts:
            yield Case(f"`{text}`", ["query", store, f"{rules} ?- {text}.", "--ever", "--count"])

    return cases


def commit_each(bench: Bench, store: Path, scripts: Iterator[str]) -> None:
    subprocess.run([bench.whilom, "shell", store], input="\n".join(scripts), text=True, capture_output=True, check=True)


def one_row(bench: Bench, size: int) -> Iterator[Case]:
    for aggregate in ("count : { m(_, G, _) }", "sum V : { m(_, G, V) }", "max P : { m(P, G, _) }"):
        store = filled(bench, size, "g(g). assert m(P, g, P mod 100) :- between(1, $n, P).")
        once([bench.whilom, "define", store, "p", "-e", f"t(G, N) :- g(G), N = {aggregate}. materialize t."])
        yield Case(f"one row, under a kept `{aggregate}`", ["exec", store, "-e", "m(-1, g, 5)."])


def redundant_edge(bench: Bench, size: int) -> Iterator[Case]:
    edges = "assert e(X, (X * K + 1) mod $n) :- between(0, $n - 1, X), between(1, 4, K). e(7, 100)."
    store = filled(bench, size, edges)
    once([bench.whilom, "define", store, "p", "-e", "r(X, Y) :- e(X, Y). r(X, Z) :- r(X, Y), e(Y, Z). materialize r."])
    yield Case("dropping a redundant edge, under a kept closure", ["exec", store, "-e", "retract e(7, 100)."])


def history(bench: Bench, size: int) -> Iterator[Case]:
    store = filled(bench, size, "assert m(P, g) :- between(1, $n, P).")
    commit_each(bench, store, (f"m(-{at}, g)." for at in range(1, size // 10 + 1)))
    yield Case("`history` of a count, with a commit for every ten rows", ["history", store, "N = count : { m(_, g) }"])


def hot_key(bench: Bench, size: int) -> Iterator[Case]:
    for label, first, write in (
        ("a new value each time", "relation st(k, v) key(k).", "st(a, {at}) from {time}."),
        ("the same value each time", "relation st(k, v) key(k).", "st(a, up) from {time}."),
        ("retracting and asserting", "st(b, 1).", "retract st(a, _) from {time}. st(a, {at}) from {time}."),
    ):
        times = (f"2020-01-01T{at // 3600:02}:{at // 60 % 60:02}:{at % 60:02}" for at in range(size))
        script = bench.scratch / f"writes-{size}.dl"
        script.write_text("\n".join(write.format(at=at, time=time) for at, time in enumerate(times)))
        yield Case(f"writes to one key, {label}", ["exec", filled(bench, size, first), script])


def long_validity(bench: Bench, size: int) -> Iterator[Case]:
    gaps = "retract st(a, up) from time(10 * I) to time(10 * I + 5) :- between(1, $n, I)."
    store = filled(bench, size, f"relation st(k, v) key(k). st(a, up) from time(0). {gaps}")
    yield Case(
        "one more gap in a statement with many", ["exec", store, "-e", "retract st(a, _) from time(2) to time(4)."]
    )


def write_documents(size: int, folder: Path) -> None:
    draw, words = random.Random(1), [f"w{at}x" for at in range(5000)]
    lines = (f"{at},{at % 10},{' '.join(draw.choices(words, k=1500))}\n" for at in range(size))
    with open(folder / "doc.csv", "w") as file:
        file.writelines(["id,tag,body\n", *lines])


def long_texts(bench: Bench, size: int) -> Iterator[Case]:
    store, folder = bench.fresh(f"cliff-{size}.whilom"), bench.folder(f"docs-{size}", partial(write_documents, size))
    once([bench.whilom, "import", store, folder / "doc.csv"])
    yield Case("`doc(I, _, _)`, with texts of 10 kB", ["query", store, "doc(I, _, _)", "--ever", "--count"])


# Each kind's smaller size, and its cases.
KINDS: dict[str, tuple[int, Callable[[Bench, int], Iterator[Case]]]] = {
    "computed columns": (
        4000,
        goals(
            """assert s(K) :- between(1, $n, K). assert r(T div 3, T) :- between(3, 3 * $n + 2, T).
            assert alarm(X * 30 + 2) :- between(1, $n div 100, X). assert em(K, concat("U", string(K))) :- s(K).
            assert want(concat("u", string(X))) :- alarm(X).""",
            "alarm(T), last(K, T)",
            "want(E), mail(K, E)",
            rules="last(K, M) :- s(K), M = max T : { r(K, T) }. mail(K, lower(E)) :- em(K, E).",
        ),
    ),
    "equalities": (
        4000,
        goals(
            """assert a(X) :- between(1, $n, X). assert b(X) :- a(X). assert c(X, X + 1) :- a(X).
            assert u(X, concat("U", string(X))) :- a(X).""",
            "a(X), b(Y), X = Y + 1",
            "u(I, A), u(J, B), lower(A) = lower(B)",
            "a(X), c(A, B), (X = A ; X = B)",
            "pair(X, X)",
            rules="pair(X, Y) :- a(X), b(Y).",
        ),
    ),
    "inequalities": (
        4000,
        goals(
            "assert r(T mod 4, T, T mod 97) :- between(1, $n, T). assert band(I, I, I + 1) :- between(1, $n, I).",
            "r(K, T, _), P = max U : { r(K, U, _), U < T }",
            "r(K, T, _), S = sum V : { r(K, U, V), U <= T }",
            "r(K, T, V), not (r(K, U, _), U > T)",
            "r(_, T, _), band(I, A, B), A <= T, T < B",
        ),
    ),
    "built-in tests": (
        4000,
        goals(
            "assert span(I, I + 3) :- between(1, $n, I). assert code(string(I)) :- between(1, $n, I).",
            "span(A, B), span(C, D), allen_overlaps(A, B, C, D)",
            "code(S), code(P), str_starts(S, P)",
        ),
    ),
    "rows that never meet": (
        4000,
        goals(
            "assert ev(I) from time(I * 60000) to time(I * 60000 + 90000) :- between(1, $n, I).",
            "ev(I), not (ev(J), J != I)",
            "ev(I), N = count : { ev(J), J > I }",
        ),
    ),
    "classes": (
        10_000,
        goals(
            "assert e(X, X div 4) :- between(1, $n, X).",
            "same(1, Y)",
            "N = count : { same(1, _) }",
            rules="same(X, Y) :- e(X, Y). same(X, Y) :- same(Y, X). same(X, Z) :- same(X, Y), same(Y, Z).",
        ),
    ),
    "aggregate upkeep": (30_000, one_row),
    "closure upkeep": (150, redundant_edge),
    "history": (2000, history),
    "hot keys": (1000, hot_key),
    "long validity": (20_000, long_validity),
    "long texts": (2000, long_texts),
}


def under_reader(bench: Bench, backend: str, commits: int) -> list[str]:
    """The reader is a dump into a pipe that is read no further than its first byte."""

    def size_after_commits() -> str:
        commit_each(bench, store, (f"k({at * 7919 % 20_000}, {at + 1}) from now." for at in range(commits)))
        return f"{sum(file.stat().st_size for file in bench.scratch.glob(f'{store.name}*')) / 1e6:.1f} MB"

    store, sizes = bench.fresh("held.whilom"), []
    once([bench.whilom, "init", store, "--backend", backend])
    once([bench.whilom, "exec", store, "-e", "relation k(a, b) key(a). assert k(A, 0) :- between(1, 20000, A)."])
    with subprocess.Popen([bench.whilom, "dump", store, "-"], stdout=subprocess.PIPE) as reader:
        if not (reader.stdout and reader.stdout.read(1)):
            sys.exit("the dump wrote nothing")
        sizes.append(size_after_commits())
        reader.communicate()
    return [backend, f"{commits:,}", *sizes, size_after_commits()]


def at_two_sizes(bench: Bench) -> None:
    def rows() -> Iterator[list[object]]:
        for kind in bench.chosen(KINDS):
            size, cases = KINDS[kind]
            for twins in zip(cases(bench, size), cases(bench, 10 * size)):
                small, large = (attempt([bench.whilom, *case.arguments, *MEMORY], bench.limit) for case in twins)
                yield [kind, twins[0].label, f"{size:,}", small, large, ratio(large, small)]

    table("Cliffs", "Kind | Work | Size | Time | At ten times the size | Time grows", rows())
    if bench.wants("reader"):
        rows_held = (under_reader(bench, backend, commits) for backend in ("redb", "sqlite") for commits in (200, 2000))
        table("A file under a reader", "Backend | Commits | While it reads | After as many more, without it", rows_held)
