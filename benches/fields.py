"""Data for programs from several fields, none of which the engine was designed around."""

import random
from collections.abc import Callable, Iterable, Iterator

Row = tuple[int | str, ...]
# Each relation's name, the header of its file, and its rows.
Tables = Iterator[tuple[str, str, Iterable[Row]]]


def skewed(rng: random.Random, bound: int) -> int:
    return int(bound * rng.random() ** 3)


def points_to(rng: random.Random, scale: float) -> Tables:
    def within_modules(each: int) -> list[tuple[int, int]]:
        bases = range(0, int(60_000 * scale), 300)
        return [(base + rng.randrange(300), base + rng.randrange(300)) for base in bases for _ in range(each)]

    for name, each in (("address", 120), ("assign", 240), ("load", 50), ("store", 30)):
        yield name, "left,right", within_modules(each)


def ontology(rng: random.Random, scale: float) -> Tables:
    classes, roles = int(60_000 * scale), 60

    def above(child: int) -> int:
        return rng.randint(child // 8, child // 3)

    yield "subclass", "class,parent", [(c, above(c)) for c in range(1, classes) for _ in range(1 + (c % 4 == 0))]
    yield (
        "restriction",
        "class,role,filler",
        [(c, skewed(rng, roles), skewed(rng, classes)) for c in range(0, classes, 2)],
    )
    yield "subrole", "role,parent", [(r, r // 3) for r in range(1, roles)]
    defined = range(classes // 2, classes, 8)
    yield (
        "conjunction",
        "left,right,class",
        [(skewed(rng, classes), rng.randrange(classes // 20, classes), c) for c in defined],
    )
    yield (
        "definition",
        "filler,role,class",
        [(rng.randrange(classes // 20, classes), skewed(rng, roles), c + 1) for c in defined],
    )


def rdfs(rng: random.Random, scale: float) -> Tables:
    def name(kind: str, number: int) -> str:
        return f"https://data.example.org/catalogue/2027/vocabulary/{kind}/{number:09}"

    things, classes, properties = int(100_000 * scale), 2000, 200
    triples = [(name("class", c), "subClassOf", name("class", c // 3)) for c in range(1, classes)]
    triples += [(name("property", p), "subPropertyOf", name("property", p // 4)) for p in range(1, properties)]
    for side in ("domain", "range"):
        triples += [(name("property", p), side, name("class", rng.randrange(classes))) for p in range(50, properties)]
    for thing in range(things):
        triples.append((name("thing", thing), "type", name("class", rng.randrange(classes))))
        triples += [
            (name("thing", thing), name("property", rng.randrange(properties)), name("thing", skewed(rng, things)))
            for _ in range(2)
        ]
    yield "triple", "subject,property,object", triples


def access(rng: random.Random, scale: float) -> Tables:
    users, roles, folders = int(20_000 * scale), 2000, 20_000
    yield "member", "user,role", [(f"u{u}", f"r{rng.randrange(roles)}") for u in range(users) for _ in range(2)]
    yield "inherits", "role,parent", [(f"r{r}", f"r{r // 4}") for r in range(1, roles)]
    yield "contains", "folder,child", [(f"f{f // 5}", f"f{f}") for f in range(1, folders)]
    actions = ("read", "write", "share")
    yield (
        "grant",
        "role,folder,action",
        [(f"r{r}", f"f{rng.randrange(200, 4000)}", rng.choice(actions)) for r in range(roles) for _ in "abc"],
    )
    yield (
        "denied",
        "user,folder",
        [(f"u{rng.randrange(users)}", f"f{rng.randrange(folders)}") for _ in range(10 * users)],
    )


def materials(rng: random.Random, scale: float) -> Tables:
    width = int(3000 * scale)
    parts = ((level * width + at, (level + 1) * width) for level in range(6) for at in range(width))
    yield (
        "uses",
        "assembly,part,quantity",
        [(part, below + rng.randrange(width), rng.randint(1, 4)) for part, below in parts for _ in range(3)],
    )


def cliques(rng: random.Random, scale: float) -> Tables:
    older: list[list[int]] = [[]]
    for node in range(1, int(100_000 * scale)):
        picked = {rng.randrange(node) for _ in range(2)}
        picked |= {other for friend in sorted(picked) for other in older[friend] if rng.random() < 0.45}
        older.append(sorted(picked)[-24:])
    yield "edge", "src,dst", [(node, other) for node, others in enumerate(older) for other in others]


def many_rules(rng: random.Random, scale: float) -> Tables:
    nodes = int(20_000 * scale)
    for table in range(10):
        yield f"e{table}", "src,dst", [(node, rng.randrange(nodes)) for node in range(nodes) if rng.random() < 0.75]


def many_rules_program() -> str:
    lines = ["r0(X, Y) :- e0(X, Y)."]
    for step in range(1, 51):
        lines.append(f"r{step}(X, Z) :- r{step - 1}(X, Y), e{step % 10}(Y, Z).")
        lines.append(f"r{step}(X, Y) :- e{step * 3 % 10}(Y, X), not r{step - 1}(X, Y).")
    return "\n".join([*lines, "?- r50(X, Y).\n"])


FIELDS: dict[str, Callable[[random.Random, float], Tables]] = {
    "points-to": points_to,
    "ontology": ontology,
    "rdfs": rdfs,
    "access": access,
    "materials": materials,
    "cliques": cliques,
    "many-rules": many_rules,
}
