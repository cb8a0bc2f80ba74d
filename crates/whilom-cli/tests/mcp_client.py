"""`whilom mcp`, as the official SDK's client sees it. `.ci/mcp` runs this."""

import asyncio
import json
import os
import re
import subprocess
import tempfile
import unittest
from contextlib import asynccontextmanager
from pathlib import Path

from mcp import Client, StdioServerParameters

WHILOM = os.environ["WHILOM"]
# A model that knows a few words, such as `dog` and `puppy`.
TINY_MODEL = str(Path(__file__).resolve().parents[2] / "whilom-embed/tests/tiny")
READS = {"query", "schema", "recall", "about", "why", "diff", "history", "check", "guide"}
ORG = """
    relation pay(person, amount) key(person).
    job(alice, acme) from 2020-01-01. job(bob, acme) from 2021-03-01.
    program rules { works(P, C) :- job(P, C). }
    program guard { constraint one_job: works(P, A), works(P, B) => A = B. }
"""
WEAKENINGS = [
    {"text": "drop program guard."},
    {"text": "program guard { }", "allow_drop": True},
    {"text": "relation pay(person, amount)."},
    {"text": "program rules { works(P, C) :- job(P, C), C != globex. }"},
    {"text": "program more { works(carol, acme). }"},
    {"text": "program more { constraint nobody :- job(_, _). }", "allow_existing": True},
]
# Far more work than any test waits for, in little memory.
ENDLESS = "between(1, 1000000, X), between(1, 1000000, Y), X * Y < 0"

# An example of the guide: a tool, other arguments, a text that may go on in lines further in, and any result.
EXAMPLE = re.compile(r"^    (\w+)(?: (\{.*?\}))?: (.*(?:\n      .*)*)(?:\n    => (.*))?", re.MULTILINE)
# The definitions must stay under 3,000 tokens. A token of theirs is 3.3 bytes to SmolLM2, and 3.6 to GPT-2.
MOST_DEFINITION_BYTES = 9_900
# Each chat's day and turns, and what a model makes of them.
CONVERSATION = [
    (
        "2024-03-02",
        [
            ("rosalind", "I finally sent my application to that bakery by the canal here in Ghent."),
            ("tobias", "Good luck! Won't the four o'clock starts wear you out?"),
            ("rosalind", "Keep this quiet, but Dr Vandersloot has me on zolmitriptan for a migraine."),
            ("tobias", "Of course. I spent the weekend teaching my puppy to sit."),
        ],
        """relation lives_in(person, city) key(person). lives_in(rosalind, ghent) from 2024-03-02.
           applied_to(rosalind, "Quillon Bakery") from 2024-03-02 as S. source(S, "first chat").""",
    ),
    (
        "2024-09-14",
        [
            ("rosalind", "Big news: I moved to Porto last week. Hazelnuts give me a rash, so no more pralines."),
            ("tobias", "What a change! I have taken up the cello, and the neighbours are suffering."),
        ],
        """lives_in(rosalind, porto) from 2024-09-07. allergic_to(rosalind, hazelnuts).
           plays(tobias, cello) from 2024-09-14.""",
    ),
]


def pinned(page):
    """The arguments that a cut page's note gives for the next one."""
    return json.loads("{" + page["note"].split(" with ")[1].split(";")[0] + "}")


class Tools:
    def __init__(self, client):
        self.client = client

    async def call(self, tool, arguments, fails):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error == fails, (tool, arguments, result)
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    async def ok(self, tool, **arguments):
        return await self.call(tool, arguments, fails=False)

    async def error(self, tool, **arguments):
        return (await self.call(tool, arguments, fails=True))["error"]

    async def values(self, text, **arguments):
        return [row["values"] for row in (await self.ok("query", text=text, **arguments))["rows"]]

    async def listed(self):
        return {tool.name: tool for tool in (await self.client.list_tools()).tools}

    async def guide(self):
        topics = (await self.listed())["guide"].input_schema["properties"]["topic"]["enum"]
        return {topic: (await self.client.call_tool("guide", {"topic": topic})).content[0].text for topic in topics}


class Server(unittest.IsolatedAsyncioTestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    @asynccontextmanager
    async def serve(self, *flags, mode="auto", setup=":", env=()):
        words = ["-c", f'{setup}; exec "$@"', "sh", WHILOM, "mcp", "db", *flags]
        env = {**dict(env), "WHILOM_HISTORY": ""}
        server = StdioServerParameters(command="sh", args=words, cwd=self.folder, env=env)
        async with Client(server, mode=mode, read_timeout_seconds=60) as client:
            yield Tools(client)

    def run_whilom(self, *arguments):
        command = [WHILOM, *arguments, "--format", "json"]
        return subprocess.run(command, cwd=self.folder, input="", capture_output=True, text=True, check=False)

    def whilom(self, *arguments):
        ran = self.run_whilom(*arguments)
        self.assertEqual(ran.returncode, 0, ran)
        return json.loads(ran.stdout)

    async def test_tools_are_marked_under_either_handshake(self):
        for mode in ["auto", "legacy"]:
            async with self.serve(mode=mode) as tools:
                listed = await tools.listed()
                self.assertEqual(set(listed), READS | {"execute"})
                for name, tool in listed.items():
                    marks = (tool.annotations.read_only_hint, tool.annotations.destructive_hint)
                    self.assertEqual(marks, (name in READS, name not in READS))
                self.assertEqual((await tools.ok("schema"))["tx"], 0)

    def assert_plain(self, schema):
        """Some models' APIs refuse a choice of types, a reference, an object of any keys and an array of anything."""
        self.assertLessEqual(set(schema), {"type", "description", "enum", "properties", "required", "items"})
        self.assertIn(schema["type"], ["string", "integer", "boolean", "array", "object"])
        if schema["type"] == "array":
            self.assert_plain(schema["items"])
        elif schema["type"] == "object":
            self.assertTrue(schema["properties"])
            self.assertLessEqual(set(schema.get("required", [])), set(schema["properties"]))
            for member in schema["properties"].values():
                self.assert_plain(member)

    async def test_definitions_are_plain_and_short(self):
        async with self.serve("--admin") as tools:
            listed = (await tools.listed()).values()
            for tool in listed:
                self.assertLessEqual(len(tool.description), 1024, tool.name)
                self.assert_plain(tool.input_schema)
            sent = [tool.model_dump(by_alias=True, exclude_none=True) for tool in listed]
            self.assertLess(len(json.dumps(sent, separators=(",", ":"))), MOST_DEFINITION_BYTES)

    async def test_one_tool_behind_an_option_answers_cypher_and_sparql(self):
        async with self.serve() as tools:
            await tools.ok("execute", text=ORG + "assert n(N) :- between(1, 125, N).")
            self.assertIn("no tool", (await tools.error("graph_query", language="cypher", text="RETURN 1"))["message"])
        async with self.serve("--graph-queries", "--read-only") as tools:
            listed = await tools.listed()
            self.assertEqual(set(listed), READS | {"graph_query"})
            tool = listed["graph_query"]
            self.assert_plain(tool.input_schema)
            self.assertLess(len(tool.description), 1024)
            examples = re.findall(r"^    (\w+): (.*)", tool.description, re.MULTILINE)
            self.assertEqual({name for name, _ in examples}, set(tool.input_schema["properties"]["language"]["enum"]))
            for language, text in examples:
                result = await tools.ok("graph_query", language=language, text=text)
                self.assertTrue(result["rows"] and not result.get("warnings"), text)
            for language, text in [("cypher", "MATCH (x:n) RETURN x"), ("sparql", "SELECT ?x {?x a :n} ORDER BY ?x")]:
                first = await tools.ok("graph_query", language=language, text=text)
                second = await tools.ok("graph_query", language=language, text=text, **pinned(first))
                self.assertEqual([row["values"][0] for row in first["rows"] + second["rows"]], list(range(1, 126)))
            self.assertIn("cypher or sparql", (await tools.error("graph_query", text="RETURN 1"))["message"])

    async def test_pairs_stand_for_an_object(self):
        async with self.serve() as tools:
            pairs = [{"name": "s", "value": "42"}, {"name": "n", "value": 10**30 + 1}]
            self.assertEqual(await tools.values("S = $s, N = $n", params=pairs), [["42", 10**30 + 1]])
            await tools.ok("execute", text="p(1).", params=[], meta=[{"name": "author", "value": "agent"}])
            self.assertEqual(await tools.values("sys_tx_meta(1, K, V)", as_of="1"), [["author", "agent"]])
            for params, fix in [(pairs + pairs, "twice"), ([{"name": "s"}], "`value`"), (["s"], "such as")]:
                self.assertIn(fix, (await tools.error("query", text="S = $s", params=params))["message"])

    async def test_every_example_in_the_guide_gives_what_it_shows(self):
        async with self.serve() as tools:
            pages = await tools.guide()
            for arguments in [{}, {"topic": "joins"}, {"topic": "time", "limit": 1}]:
                self.assertIn("calendars", (await tools.error("guide", **arguments))["message"])
        for topic, page in pages.items():
            self.setUp()
            examples = EXAMPLE.findall(page)
            self.assertEqual(len(examples), len(re.findall(r"^    \w", page, re.MULTILINE)), topic)
            self.assertTrue(any(shown for *_, shown in examples), topic)
            async with self.serve() as tools:
                for tool, others, text, shown in examples:
                    with self.subTest(topic=topic, text=text):
                        expected = json.loads(shown or "null")
                        arguments = json.loads(others or "{}") | {"text": text}
                        result = await tools.call(tool, arguments, fails=isinstance(expected, str))
                        self.assertFalse(result.get("warnings"))
                        if "error" in result:
                            self.assertEqual(result["error"]["code"], expected)
                        elif shown:
                            self.assertEqual([row["values"] for row in result["rows"]], expected)

    async def test_the_guide_has_every_word_of_the_language(self):
        vocabulary = json.loads((Path(__file__).parents[1] / "src/lsp/vocabulary.json").read_text())
        async with self.serve() as tools:
            taught = set(re.findall(r"\w+", " ".join((await tools.guide()).values())))
        words = {entry["name"].removeprefix("allen_") for entries in vocabulary.values() for entry in entries}
        self.assertEqual(words - {word.removeprefix("allen_") for word in taught}, set())

    async def test_the_schema_shows_what_each_relation_holds(self):
        script = f"""
            program org {{
                % Who works where.
                % Names are in lower case.
                relation job(person, company).
                // Those who share a company.
                colleague(A, B) :- job(A, C), job(B, C), A != B.
                costly(X) :- {ENDLESS}.
                failing(Y) :- job(_, C), Y = 1 / (length(C) - 4).
            }}
            job(ann, acme) from 2020-01-01 to 2021-01-01. job(bob, acme). note($long, {10**30 + 1}).
            assert n(X) :- between(1, 1000, X).
        """
        ended = [["2020-01-01T00:00:00Z", "2021-01-01T00:00:00Z"]]
        async with self.serve() as tools:
            await tools.ok("execute", text=script, params={"long": "é" * 5000})
            await tools.ok("execute", text="retract n(X) :- n(X), X < 999.")
            now, then = [
                {relation["name"]: relation for relation in (await tools.ok("schema", **state))["relations"]}
                for state in [{}, {"as_of": 1}]
            ]
        self.assertEqual(now["job"]["doc"], "Who works where.\nNames are in lower case.")
        self.assertEqual(now["colleague"]["doc"], "Those who share a company.")
        self.assertEqual(now["job"]["sample"][0], {"values": ["ann", "acme"], "valid": ended})
        self.assertEqual(now["colleague"]["sample"][0], {"values": ["ann", "bob"], "valid": ended})
        self.assertEqual(now["note"]["sample"][0]["values"], ["é" * 80 + "…", 10**30 + 1])
        self.assertEqual([row["values"] for row in now["n"]["sample"]], [[999], [1000]])
        self.assertEqual(len(then["n"]["sample"]), 3)
        for name in ["costly", "failing"]:
            self.assertFalse({"doc", "sample"} & set(now[name]), name)

    async def test_the_schema_is_paged(self):
        lists = ["relations", "programs", "constraints"]
        async with self.serve() as tools:
            await tools.ok("execute", text=ORG + " ".join(f"r{n}(1)." for n in range(230)))
            whole = self.whilom("schema", "db")
            for limit in [{}, {"limit": 117}]:
                seen, more, pages = {key: [] for key in lists}, {"as_of": 1}, 0
                while more is not None:
                    page = await tools.ok("schema", **more, **limit)
                    for key in lists:
                        seen[key] += [{k: v for k, v in own.items() if k != "sample"} for own in page[key]]
                    more, pages = pinned(page) if page.get("truncated") else None, pages + 1
                    await tools.ok("execute", text=f"a{pages}(1).")
                self.assertEqual((seen, pages), ({key: whole[key] for key in lists}, 3))
            self.assertEqual((await tools.ok("schema", offset=2**64 - 1))["relations"], [])
            self.assertIn("whole number", (await tools.error("schema", limit=-1))["message"])

    async def test_an_ordered_answer_is_paged_in_its_order(self):
        goal = "n(X) order by X mod 7 desc, X desc limit 230"
        expected = sorted(range(1, 251), key=lambda n: (n % 7, n), reverse=True)[:230]
        async with self.serve() as tools:
            report = await tools.ok("execute", text=f"assert n(X) :- between(1, 250, X). ?- {goal}.")
            self.assertEqual([row["values"][0] for row in report["answers"][0]["rows"]], expected[:100])
            for tool, key, more in [
                ("query", "rows", {}),
                ("query", "rows", {"ever": True, "limit": 64}),
                ("history", "rows", {}),
                ("diff", "added", {"since": 0}),
            ]:
                seen = []
                while more is not None:
                    page = await tools.ok(tool, text=goal, **more)
                    seen += [row["values"][0] for row in page[key]]
                    more = more | pinned(page) if page.get("truncated") else None
                self.assertEqual(seen, expected, tool)

    async def test_every_example_in_the_descriptions_works(self):
        async with self.serve() as tools:
            listed = await tools.listed()
            for name in ["execute", "query"]:
                examples = [line for line in listed[name].description.splitlines() if line.startswith("    ")]
                self.assertGreaterEqual(len(examples), 5)
                for text in examples:
                    result = await tools.ok(name, text=text)
                    self.assertFalse(result.get("warnings"), text)
                    self.assertTrue(result["rows" if name == "query" else "tx"], text)

    async def test_results_are_those_of_the_command_line(self):
        async with self.serve() as tools:
            await tools.ok("execute", text=ORG)
            params = {"p": "alice", "t": {"time": "2022-06-01"}}
            report = await tools.ok("execute", text="retract job($p, _) from $t. ?- job(P, _).", params=params)
            self.assertEqual((report["tx"], report["answers"][0]["rows"]), (2, [{"values": ["bob"]}]))
            for tool, arguments in [
                ("query", {"text": "works(P, C)", "from": "2021-01-01", "as_of": 1}),
                ("why", {"text": "works(alice, acme)", "at": "2021-01-01"}),
                ("why", {"text": "works(alice, acme)", "at": "2023-01-01"}),
                ("diff", {"text": "works(P, C)", "since": 1, "until": 2}),
                ("history", {"text": "works(alice, C)"}),
                ("check", {}),
            ]:
                words = [v if k == "text" else f"--{k.replace('_', '-')}={v}" for k, v in arguments.items()]
                self.assertEqual(await tools.ok(tool, **arguments), self.whilom(tool, "db", *words))

    async def test_errors_carry_the_fix(self):
        async with self.serve() as tools:
            await tools.ok("execute", text=ORG)
            error = await tools.error("query", text="jobb(P, C)")
            self.assertEqual((error["code"], error["line"], error["column"]), ("unknown_relation", 1, 1))
            error = await tools.error("execute", text="job(alice, globex) from 2024-01-01.")
            self.assertEqual((error["code"], error["violations"][0]["constraint"]), ("constraint", "one_job"))
            for tool, arguments, fix in [
                ("query", {}, "`text` is missing"),
                ("query", {"text": "job(P, C)", "asof": 1}, "as_of"),
                ("query", {"text": "job(P, C)", "at": "now", "ever": True}, "leave one out"),
                ("query", {"text": "job(P, C)", "limit": -1}, "whole number"),
                ("query", {"text": "job(P, C)", "at": 2020}, "2024-01-31"),
                ("query", {"text": "job($p, C)", "params": {"p": [1]}}, "`$p`"),
                ("query", {"text": "retract job(_, _). ?- job(P, C)."}, "`execute`"),
                ("execute", {"text": "idle(P) :- pay(P, _)."}, "program NAME"),
                ("execute", {"text": "job(carol, acme).", "if_tx": 0}, "with if_tx 1"),
                ("execute", {"text": " "}, "empty"),
                ("diff", {"text": "job(P, C)"}, "`since` is missing"),
            ]:
                self.assertIn(fix, (await tools.error(tool, **arguments))["message"])
            self.assertEqual((await tools.ok("schema"))["tx"], 1)

    async def test_a_cut_answer_says_how_to_get_the_rest(self):
        async with self.serve() as tools:
            for tool, key, more in [("query", "rows", {}), ("history", "rows", {}), ("diff", "added", {"since": 0})]:
                await tools.ok("execute", text=f"assert n({tool}, X) :- between(1, 250, X).")
                seen, sizes = [], []
                while True:
                    page = await tools.ok(tool, text=f"n({tool}, X)", **more)
                    seen += [row["values"][0] for row in page[key]]
                    sizes.append(len(page[key]))
                    if not page.get("truncated"):
                        break
                    more |= pinned(page)
                    await tools.ok("execute", text=f"n({tool}, 0).")
                self.assertEqual((seen, sizes), (list(range(1, 251)), [100, 100, 50]))
            self.assertEqual(len(await tools.values("n(query, X)", limit=1000)), 251)
            long = await tools.ok("query", text="n(query, X), Y = $y", params={"y": "y" * 10_000})
            self.assertEqual((len(long["rows"]), long["truncated"]), (3, True))
            tried = await tools.ok("execute", text="n(query, -1). ?- n(query, X).", dry_run=True)
            self.assertNotIn("as_of", tried["answers"][0]["note"])
            stored = await tools.ok("execute", text="program p { " + " ".join(f"f({n})." for n in range(300)) + " }")
            self.assertEqual(stored["programs"][0]["rules_added"][100:], ["… and 200 more"])

    async def test_a_limit_changes_no_row(self):
        values = ['a "b" \\', '\\" ', ' "rows": [] ', '"structuredContent":{}', "é\n ", 10**30 + 1, [1, [" "]]]
        async with self.serve() as tools:
            await tools.ok("execute", text="assert v(I, string(I)) :- between(1, 3, I).")
            call = {"text": "v(1, _), member(X, $all, I)", "params": {"all": values}, "ever": True}
            for tool in ["query", "history"]:
                whole = await tools.ok(tool, **call)
                self.assertCountEqual([row["values"][0] for row in whole["rows"]], values)
                self.assertEqual(await tools.ok(tool, **call, limit=len(values)), whole)
                page = await tools.ok(tool, **call, limit=2, offset=1)
                self.assertEqual((page["rows"], pinned(page)["offset"]), (whole["rows"][1:3], 3))
            result = await tools.client.call_tool("query", {"text": "v(I, S)", "limit": 2})
            self.assertIn('"rows":[{"values":[1,"1"]},{"values":[2,"2"]}]', result.content[0].text)
            page = await tools.ok("query", text="between(1, 9, N) order by N desc limit 4", limit=2, offset=1)
            self.assertEqual(([row["values"] for row in page["rows"]], pinned(page)["offset"]), ([[8], [7]], 3))

    async def test_pages_of_a_goal_with_now_are_of_one_instant(self):
        async with self.serve() as tools:
            for name, tool, key, more in [
                ("a", "query", "rows", {}),
                ("b", "query", "rows", {"ever": True, "rules_as_of": "latest"}),
                ("c", "query", "rows", {"from": "now"}),
                ("d", "history", "rows", {}),
                ("e", "diff", "added", {"since": 0}),
                ("f", "execute", "rows", {"ever": True}),
            ]:
                goal = f"{name}(X), T = now"
                await tools.ok("execute", text=f"assert {name}(X) :- between(1, 150, X).")
                first = await tools.ok(tool, text=f"?- {goal}.", **more)
                first, tool = (first["answers"][0], "query") if tool == "execute" else (first, tool)
                await asyncio.sleep(0.01)
                await tools.ok("execute", text=f"{name}(0). program p {{ {name}(-1). }}")
                rows = first[key] + (await tools.ok(tool, text=goal, **more | pinned(first)))[key]
                self.assertEqual([row["values"][0] for row in rows], list(range(1, 151)), (tool, more))
                self.assertEqual(len({json.dumps([row["values"][1], row.get("valid")]) for row in rows}), 1)

    async def test_integers_are_exact_or_refused(self):
        async with self.serve("--admin") as tools:
            for number in [10**40 + 1, -(10**40) - 1]:
                error = await tools.error("execute", text="n($n).", params={"n": number})
                self.assertIn("38 significant digits", error["message"])
                self.assertIn("38 significant digits", (await tools.error("erase", value=number))["message"])
            for number in [2**63 - 1, -(2**63), 1e30, 2**64 + 1, -(2**63) - 1, 2**63, None, [10**30 + 1, [None]]]:
                self.assertEqual(await tools.values("X = $n", params={"n": number}), [[number]])
            await tools.ok("execute", text="n(1).", meta={"order": 10**30 + 1})
            self.assertEqual(self.whilom("log", "db")["transactions"][0]["meta"], {"order": str(10**30 + 1)})

    async def test_a_clipped_reply_echoes_its_window(self):
        window = {"from": "2021-01-01T00:00:00Z", "to": "2022-01-01T00:00:00Z"}
        async with self.serve() as tools:
            await tools.ok("execute", text=ORG)
            goal = {"text": "?- job(P, C)."}
            for tool, more in [("query", goal), ("history", goal), ("diff", goal | {"since": 0}), ("check", {})]:
                self.assertLessEqual(window.items(), (await tools.ok(tool, **window, **more)).items())
            self.assertLessEqual(window.items(), (await tools.ok("execute", **window, **goal))["answers"][0].items())
            half = await tools.ok("query", to=window["to"], **goal)
            self.assertEqual((half.get("from"), half["to"]), (None, window["to"]))

    async def test_an_empty_answer_says_if_there_are_rows_at_other_times(self):
        async with self.serve() as tools:
            report = await tools.ok("execute", text="job(ann, acme) from 2020-01-01 to 2021-01-01. ?- job(P, _).")
            for answer in [
                report["answers"][0],
                await tools.ok("query", text="job(ann, C)"),
                await tools.ok("query", text="job(ann, C)", to="2019-01-01"),
            ]:
                self.assertEqual((answer["rows"], answer["other_times"]), ([], 1))
                self.assertIn('"ever": true', answer["note"])
            # Neither a goal with no rows at all, nor one that is costly or wrong at other times, is told apart.
            for text in ["job(bob, C)", f"job(_, _), {ENDLESS}", "job(_, C), X = 1 / (length(C) - 4)"]:
                self.assertEqual(set(await tools.ok("query", text=text)), {"tx", "at", "columns", "rows"})

    async def test_runaway_calls_share_the_memory(self):
        async with self.serve(setup="ulimit -d 1500000") as tools:
            # Wide rows fill the budget sooner, so the later calls get their turn even on a busy machine.
            runaway = "between(1, 100000, X), between(1, 100000, Y)" + "".join(f", Y{n} = Y" for n in range(20))
            errors = await asyncio.gather(*[tools.error("query", text=runaway) for _ in range(8)])
            self.assertEqual({error["code"] for error in errors}, {"limit"})
            self.assertIn("budget of 91.6 MiB", errors[0]["message"])
            # Its rows fit, and a tree of them would not.
            error = await tools.error("query", text="between(1, 500000, X)", limit=10**9)
            self.assertEqual(error["code"], "limit")
            self.assertEqual(await tools.values("X = 1"), [[1]])

    async def test_success_means_committed(self):
        async with self.serve() as tools:
            first = await tools.ok("execute", text="p(1).", request_id="r", meta={"author": "agent"})
            self.assertEqual(self.whilom("log", "db")["transactions"][0]["meta"], {"author": "agent"})
            self.assertEqual(await tools.ok("execute", text="p(1).", request_id="r"), first)
            self.assertIn("conflict", str(await tools.error("execute", text="p(2).", request_id="r")))
            for result in [
                await tools.ok("execute", text="p(2).", dry_run=True),
                await tools.ok("execute", text="q(X) :- p(X). ?- q(X)."),
            ]:
                self.assertIsNone(result.get("tx"))
                self.assertIn("Nothing was stored", result["note"])
            self.assertEqual(await tools.values("p(X)"), [[1]])

    async def test_only_an_administrator_weakens_a_constraint(self):
        self.whilom("exec", "db", "-e", ORG)
        async with self.serve() as tools, self.serve("--admin") as admin:
            for arguments in WEAKENINGS:
                self.assertIn("--admin", (await tools.error("execute", **arguments))["message"])
                await admin.ok("execute", dry_run=True, **arguments)
            await tools.error("execute", text="drop program guard.", admin=True)
            await tools.ok("execute", text="program more { constraint paid :- pay(_, A), A < 0. }")
            await admin.ok("execute", text="drop program more.")

    async def test_an_administrator_erases_only_with_yes(self):
        async with self.serve("--admin") as admin:
            self.assertTrue((await admin.listed())["erase"].annotations.destructive_hint)
            await admin.ok("execute", text="job(alice, acme). job(bob, acme).")
            shown = await admin.ok("erase", text="job(alice, _)")
            self.assertEqual((shown["tx"], shown["erased"]), (None, 1))
            self.assertEqual((await admin.ok("erase", patterns=["job(alice, _)"], values=["bob"]))["erased"], 2)
            self.assertEqual((await admin.ok("erase", value="alice", yes=True))["tx"], 2)
            self.assertEqual((await admin.ok("query", text="job(P, _)", as_of=1))["rows"], [{"values": ["bob"]}])

    async def test_nothing_is_erased_and_no_other_file_is_touched(self):
        self.whilom("exec", "db", "-e", ORG)
        (self.folder / "script.dl").write_text("p(1).")
        files = set(self.folder.iterdir())
        async with self.serve() as tools:
            await tools.error("erase", text="job(alice, _)", yes=True)
            for text in ["erase job(alice, _).", "script.dl", "-", ".load script.dl"]:
                await tools.error("execute", text=text)
            self.assertEqual(await tools.values("job(alice, C)", as_of=1), [["acme"]])
        self.assertEqual(set(self.folder.iterdir()), files)

    async def test_a_read_only_server_neither_writes_nor_creates(self):
        self.assertEqual(self.run_whilom("mcp", "db", "--read-only").returncode, 1)
        self.assertFalse((self.folder / "db").exists())
        self.assertEqual(self.run_whilom("mcp", "db").returncode, 0)
        async with self.serve("--read-only") as tools:
            self.assertEqual(set(await tools.listed()), READS)
            self.assertIn("read-only", (await tools.error("execute", text="p(1)."))["message"])
            self.assertEqual((await tools.ok("schema"))["tx"], 0)

    async def test_a_second_process_writes_to_the_same_store(self):
        for backend in ["redb", "sqlite"]:
            self.setUp()
            self.whilom("init", "db", "--backend", backend)
            async with self.serve() as tools:
                own = [tools.ok("execute", text=f"p({n}).") for n in range(10)]
                other = [asyncio.to_thread(self.whilom, "exec", "db", "-e", f"p({n}).") for n in range(10, 20)]
                reports = await asyncio.gather(*own, *other)
                self.assertEqual(sorted(report["tx"] for report in reports), list(range(1, 21)))
                self.assertEqual(await tools.values("p(X)"), [[n] for n in range(20)])
                self.whilom("exec", "db", "-e", "program guard { constraint small :- p(X), X > 50. }")
                self.assertEqual((await tools.error("execute", text="p(99)."))["code"], "constraint")
                self.assertIn("--admin", (await tools.error("execute", text="drop program guard."))["message"])

    async def test_a_cancelled_write_keeps_nothing_and_frees_the_store(self):
        async with self.serve() as tools:
            slow = asyncio.create_task(tools.ok("execute", text=f"p(1). ?- {ENDLESS}.", timeout="1h"))
            probe = {"text": "p(0).", "dry_run": True, "wait": "50ms"}
            while not (await tools.client.call_tool("execute", probe)).is_error:
                self.assertFalse(slow.done())
            self.assertEqual((await tools.ok("schema"))["tx"], 0)
            slow.cancel()
            await asyncio.wait([slow])
            self.assertEqual((await tools.ok("execute", text="p(2)."))["tx"], 1)
            self.assertEqual(await tools.values("p(X)"), [[2]])

    async def test_a_call_that_times_out_keeps_nothing(self):
        async with self.serve("--timeout", "1s") as tools:
            error = await tools.error("query", text=ENDLESS, timeout=0.1)
            self.assertEqual(error["code"], "limit")
            self.assertIn("100ms", error["message"])
            error = await tools.error("execute", text=f"p(1). ?- {ENDLESS}.", timeout="1h")
            self.assertIn("deadline of 1s", error["message"])
            self.assertEqual((await tools.ok("schema"))["tx"], 0)

    async def store_conversation(self, *flags):
        async with self.serve(*flags) as tools:
            for day, turns, facts in CONVERSATION:
                for speaker, words in turns:
                    params = [{"name": "who", "value": speaker}, {"name": "words", "value": words}]
                    await tools.ok("execute", text=f"said($who, $words) from {day}.", params=params)
                await tools.ok("execute", text=facts)

    async def test_a_conversation_is_found_again_and_erased(self):
        await self.store_conversation()

        def facts(found):
            return [(fact["relation"], *fact["values"]) for fact in found.get("hits", found.get("facts"))]

        # Another process knows neither the relations nor how a name was spelled.
        async with self.serve("--admin") as tools:
            found = await tools.ok("recall", text="Which bakeries did she apply to?", limit=2)
            self.assertIn(("applied_to", "rosalind", "Quillon Bakery"), facts(found))
            (hit,) = [hit for hit in found["hits"] if hit["relation"] == "applied_to"]
            self.assertEqual((hit["holds_now"], hit["cited_by"][0]["values"][1]), (True, "first chat"))
            self.assertEqual((await tools.ok("about", value="Ros"))["nearest"], ["rosalind"])
            missed = await tools.ok("query", text="lives_in(ros, City)")
            self.assertIn('did you mean "rosalind"?', missed["warnings"][0]["message"])
            known = await tools.ok("about", value="rosalind", at="now")
            self.assertEqual({fact[0] for fact in facts(known)}, {"allergic_to", "applied_to", "lives_in", "said"})

            where = {"text": "Where does she live?", "about": "rosalind", "relation": "lives_in"}
            first_day = str(len(CONVERSATION[0][1]) + 1)
            for clocks, cities in [
                ({}, ["ghent", "porto"]),
                ({"at": "now"}, ["porto"]),
                ({"at": "2024-04-01"}, ["ghent"]),
                ({"at": "now", "as_of": first_day}, ["ghent"]),
            ]:
                self.assertEqual([fact[2] for fact in facts(await tools.ok("recall", **where, **clocks))], cities)
            self.assertEqual(facts(await tools.ok("about", value="porto", as_of=first_day)), [])

            secret = ["zolmitriptan", "migraine", "Vandersloot"]
            stored = b"".join(path.read_bytes() for path in self.folder.iterdir())
            self.assertEqual([word for word in secret if word.encode() in stored], secret)
            (hit,) = (await tools.ok("recall", text="migraines"))["hits"]
            await tools.ok("erase", values=[hit["values"][1]], yes=True)
            for as_of in ["latest", first_day]:
                self.assertEqual(facts(await tools.ok("recall", text=" ".join(secret), as_of=as_of)), [])
            self.assertEqual(len(facts(await tools.ok("recall", **where))), 2)
            self.assertIn("Try other words", (await tools.ok("recall", text="headache"))["note"])
            self.assertIn('mean "bakery"', (await tools.ok("recall", text="bakerry"))["warnings"][0]["message"])
        # The index has stems in lower case, so a word's start is looked for.
        stored = b"".join(path.read_bytes() for path in self.folder.iterdir()).lower()
        self.assertEqual([word for word in secret if word[:6].lower().encode() in stored], [])
        self.whilom("verify", "db")

    async def test_a_conversation_is_found_by_meaning(self):
        await self.store_conversation("--model", TINY_MODEL)
        goal = "search(dog, _S, _Score), said(_, Words) as _S order by _Score desc limit 1"
        puppy = CONVERSATION[0][1][3][1]
        async with self.serve() as tools:
            self.assertEqual(await tools.values(goal), [])
        async with self.serve("--admin", "--model", TINY_MODEL) as tools:
            self.assertEqual([await tools.values(goal, as_of=tx) for tx in ["latest", "4"]], [[[puppy]]] * 2)
            self.assertNotIn([puppy], await tools.values(goal, as_of="3"))
            await tools.ok("erase", values=[puppy], yes=True)
            self.assertNotIn([puppy], await tools.values(goal, as_of="4"))
        self.assertNotIn(b"pupp", b"".join(path.read_bytes() for path in self.folder.iterdir()))

    async def test_a_real_model_finds_a_conversation_by_meaning(self):
        # The variables say where models are kept, and how to reach the hub.
        model, env = ["--model", "Xenova/all-MiniLM-L6-v2"], os.environ
        async with self.serve(*model, env=env) as tools:
            for day, turns, _ in CONVERSATION:
                said = (f"said({speaker}, {json.dumps(words)}) from {day}." for speaker, words in turns)
                await tools.ok("execute", text=" ".join(said))

        async def best(tools, text, **clocks):
            return "".join(hit["values"][1] for hit in (await tools.ok("recall", text=text, limit=1, **clocks))["hits"])

        async with self.serve() as tools:
            self.assertEqual(await best(tools, "musical instrument"), "")
        async with self.serve("--admin", *model, env=env) as tools:
            for text, word in [("musical instrument", "cello"), ("dog training", "puppy"), ("food allergy", "rash")]:
                self.assertIn(word, await best(tools, text))
            self.assertNotIn("cello", await best(tools, "musical instrument", as_of="1"))
            secret = await best(tools, "headache medication", as_of="1")
            self.assertIn("migraine", secret)
            await tools.ok("erase", values=[secret], yes=True)
            self.assertNotIn("migraine", await best(tools, "headache medication", as_of="1"))
        self.assertEqual(self.whilom("verify", "db")["embeddings"], 5)

    async def test_found_facts_come_a_page_at_a_time(self):
        async with self.serve() as tools:
            await tools.ok("execute", text="assert tag(N, tea) :- between(1, 125, N).")
            for tool, key, asked, size in [
                ("recall", "hits", {"text": "tea"}, 10),
                ("about", "facts", {"value": "tea"}, 100),
            ]:
                first = await tools.ok(tool, **asked)
                second = await tools.ok(tool, **asked, **pinned(first))
                numbers = [fact["values"][0] for fact in first[key] + second[key]]
                self.assertEqual((len(first[key]), numbers), (size, list(range(1, min(2 * size, 125) + 1))))
            for found in [await tools.ok("about", value="7"), await tools.ok("recall", text="tea", about="7")]:
                self.assertEqual([fact["values"] for fact in found.get("hits", found.get("facts"))], [[7, "tea"]])


if __name__ == "__main__":
    unittest.main()
