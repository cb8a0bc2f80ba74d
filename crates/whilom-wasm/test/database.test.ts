import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { format } from "node:util";
import { Worker } from "node:worker_threads";

import * as whilom from "whilom-wasm";

const day = (text: string): Date => new Date(text);
const valuesOf = (rows: Iterable<whilom.Row>): whilom.Value[][] => [...rows].map((row) => row.values);

const ORG = `colleague(A, B) :- job(A, C), job(B, C), A != B.
             constraint one_job: job(P, A), job(P, B) => A = B.
             materialize colleague.`;

async function company(): Promise<whilom.Database> {
  const db = await whilom.memory({ clock: () => day("2025-01-01") });
  db.execute("job(alice, acme) from 2020-01-01. job(bob, acme) from 2021-03-01.");
  db.define("org", ORG);
  db.execute("retract job(alice, acme) from 2022-06-01.", {}, { meta: { time: "soon", values: "none" } });
  return db;
}

test("rows come in the goal's order", async () => {
  const db = await whilom.memory();
  assert.deepEqual(valuesOf(db.query("between(1, 9, N) order by N desc limit 3").rows), [[9], [8], [7]]);
});

test("a goal is about now unless it is asked otherwise", async () => {
  const db = await company();
  const now = db.query("job(P, C)");
  assert.deepEqual(
    [now.at, now.rows[0]?.toObject(), now.rows[0]?.valid],
    [day("2025-01-01"), { P: "bob", C: "acme" }, null],
  );
  const [row] = db.query("colleague($p, Who)", { p: "alice" }, { ever: true });
  assert.deepEqual([row?.get("Who"), row?.valid], ["bob", [[day("2021-03-01"), day("2022-06-01")]]]);
  assert.throws(() => row?.get("Whom"), { code: "input" });
  assert.equal(db.query("job(P, C)", {}, { at: day("2022-01-01") }).length, 2);
  assert.equal(db.query("colleague(alice, Who)", {}, { as_of: 2 }).length, 1);
  const page = db.query("job(P, C)", {}, { ever: true, limit: 1 });
  assert.deepEqual([page.length, page.tuples, page.truncated], [1, 2, true]);
  assert.equal(db.query("job(P, C)", {}, { ever: true, count: true }).tuples, 2);
});

test("a report has the statements, beliefs and answers of its script", async () => {
  const db = await company();
  const report = db.execute("job(carol, acme) as S. ?- colleague(carol, P).");
  assert.deepEqual([report.tx, report.time, report.asserted], [4, day("2025-01-01"), 1]);
  assert.deepEqual([report.beliefs, report.answers.map(valuesOf)], [{ gained: 4, lost: 0 }, [[["bob"]]]]);
  assert.deepEqual(valuesOf(db.query("job(P, _) as S, S = $s", { s: report.statements.S ?? 0 }))[0]?.[0], "carol");
  assert.equal(db.execute("job(dan, acme).", {}, { dry_run: true }).tx, null);
  assert.deepEqual([db.execute("?- job(P, C).").tx, db.log().length], [null, 4]);
});

test("facts are found by a value", async () => {
  const db = await company();
  const valid = [[day("2020-01-01"), day("2022-06-01")]];
  const { facts } = db.about("alice");
  assert.deepEqual(facts.at(-1), { statement: 1, relation: "job", values: ["alice", "acme"], valid, holds_now: false });
  assert.deepEqual(
    [facts.length, facts[0]?.statement, db.about("alice", { at: day("2024-01-01") }).total],
    [3, null, 0],
  );
  assert.deepEqual(db.about("Ali").nearest, ["alice"]);
});

test("statements are found by their words", async () => {
  const db = await company();
  db.execute('said(bob, 2024-05-01, "Acme moved offices") as S. source(S, chat).');
  const [hit] = db.recall("Did the office move?").hits;
  assert.deepEqual([hit?.values[1], hit?.cited_by[0]?.values[1]], [day("2024-05-01"), "chat"]);
  assert.equal(db.recall("acme", { about: day("2024-05-01") }).hits.length, 1);
  assert.equal(db.recall("acme", { relation: "job", at: day("2020-06-01") }).hits[0]?.values[0], "alice");
});

test("an option in the place of the parameters is refused", async () => {
  const db = await company();
  assert.throws(() => db.execute("job(dan, acme).", { dry_run: true }), /options come after the parameters/);
  assert.throws(() => db.query("job($every, C)", { every: "bob", ever: true }), { code: "input" });
  assert.equal(db.log().length, 3);
  assert.deepEqual(valuesOf(db.query("X = $limit", { limit: 5, unused: 1 })), [[5]]);
});

test("a refusal keeps nothing, and lists its violations", async () => {
  const db = await company();
  assert.throws(
    () => db.execute("job(bob, globex) from 2024-01-01."),
    (error) => {
      assert.ok(error instanceof whilom.ConstraintViolation && error instanceof whilom.WhilomError);
      assert.deepEqual(error.violations[0]?.valid, [[day("2024-01-01"), null]]);
      return true;
    },
  );
  assert.deepEqual([db.log().length, db.check().violations], [3, []]);
  assert.throws(() => db.query("job(P, C),\n  jbo(P, C)"), { code: "unknown_relation", line: 2, column: 3 });
});

test("both clocks can be followed", async () => {
  const db = await company();
  assert.deepEqual(db.diff("job(P, C)", {}, { since: 2 }).removed[0]?.valid, [[day("2022-06-01"), null]]);
  assert.deepEqual(
    db.history("job(alice, C)").rows.map((row) => row.tx),
    [
      [1, 3],
      [3, null],
    ],
  );
  const proof = db.why("colleague(alice, bob)", {}, { ever: true });
  assert.deepEqual([proof.holds, proof.steps[0]?.during], [true, [day("2021-03-01"), day("2022-06-01")]]);
  assert.deepEqual(db.log({ limit: 1 })[0]?.meta, { time: "soon", values: "none" });
  assert.deepEqual(db.changes(3).statements[0]?.after, [[day("2020-01-01"), day("2022-06-01")]]);
});

test("the rules can be looked at", async () => {
  const db = await company();
  assert.deepEqual(
    db.schema().relations.map((relation) => relation.name),
    ["colleague", "job"],
  );
  assert.equal(db.graph().edges.length, 2);
  assert.equal(db.lint("jbo(P, C)")[0]?.code, "unknown_relation");
  assert.ok(db.explain("job(P, _), not job(P, globex)").explain.ms > 0);
  assert.equal(db.format("p( 1 ) ."), "p(1).\n");
});

test("every type of value comes back as it went in", async () => {
  const db = await whilom.memory();
  const { Decimal, Duration, INF, NEG_INF, Node, Statement } = whilom;
  const more = [10n ** 30n + 1n, new Decimal("12345678901234567.89"), null, [], [1, null, [day("2024-03-01"), "a"]]];
  const numbers = [
    0,
    -1.5,
    2 ** 53 - 1,
    1e300,
    -(2 ** 74),
    12345678901234567000n,
    2n ** 53n + 1n,
    -(2n ** 63n),
    2n ** 63n - 1n,
  ];
  const strings = ["", '9007199254740993, "\\', "\ufeff\u0000<b>😀"];
  const times = [day("2024-03-01T09:30:00.250Z"), day("0001-01-01"), day("-000500-01-01T00:00Z"), INF, NEG_INF];
  const others = [true, new Duration(500), new Duration(Infinity), new Statement(42), new Node("0f".repeat(16))];
  for (const value of [...numbers, ...strings, ...times, ...others, ...more]) {
    assert.deepEqual(valuesOf(db.query("X = $v", { v: value })), [[value]]);
  }
  assert.deepEqual(valuesOf(db.query("X = 9007199254740992 + 1, Y = 7")), [[2n ** 53n + 1n, 7]]);
});

test("a value that would change on the way in is refused", async () => {
  const db = await whilom.memory();
  const untyped = [undefined, [undefined], { a: 1 }, Symbol()] as unknown as whilom.Value[];
  for (const value of [
    2 ** 60,
    10n ** 40n + 1n,
    new whilom.Decimal("1,5"),
    NaN,
    Infinity,
    new Date(NaN),
    "\ud800",
    ...untyped,
  ]) {
    assert.throws(() => db.query("X = $v", { v: value }), { code: "input" });
  }
  assert.throws(() => db.query("X = 1", {}, { asOf: 0 } as whilom.Options<"query">), /takes no `asOf`/);
});

test("a file is imported from its text or its bytes", async () => {
  const db = await whilom.memory();
  db.import("pay.csv", "who;amount;valid_from\nZoë;1,5;2020-01-01\n");
  db.import("export.csv", Buffer.from("\ufeffwho,amount\r\nÅsa,2\r\n", "utf16le"), { relation: "pay" });
  db.import("pay.csv", Buffer.from("who,amount\nRené,3\n", "latin1"), { encoding: "windows-1252" });
  assert.deepEqual(valuesOf(db.query("pay(P, X)")), [
    ["René", 3],
    ["Zoë", 1.5],
    ["Åsa", 2],
  ]);
  assert.throws(() => db.import("pay.csv", "who,amount\nann,lots"), { line: 2, message: /^pay\.csv/ });
  assert.equal(
    db.run("?- e(X), not f(X).", {}, { facts: { "e.csv": "é\n1\n2\n3", "f.csv": Buffer.from("x\n3") } }).answers[0]
      ?.length,
    2,
  );
});

test("a dump restores the whole history, and a damaged one is refused", async () => {
  const db = await company();
  const dump = db.dump();
  db.execute("job(erin, acme).");
  for (const form of [dump, new TextDecoder().decode(dump)]) {
    const copy = await whilom.restore(form);
    assert.deepEqual([copy.log(), copy.dump()], [db.log({ as_of: 3 }), dump]);
    assert.equal(copy.query("colleague(alice, Who)", {}, { as_of: 2 }).length, 1);
    assert.throws(() => copy.execute("job(bob, globex)."), { code: "constraint" });
  }
  await assert.rejects(whilom.restore(dump.subarray(0, dump.length - 60)), { code: "input" });
});

test("an erasure takes a value from all of history", async () => {
  const db = await company();
  assert.deepEqual([db.erase("job($p, _)", { p: "alice" }).erased, db.log().length], [1, 3]);
  const both = db.erase("job(alice, _)", {}, { patterns: ["job(bob, _)"], values: [new Date(0)] });
  assert.deepEqual([both.erased, db.eraseValue("nobody", { values: ["acme"] }).erased], [2, 2]);
  assert.equal(db.eraseValue("alice", { yes: true }).tx, 4);
  assert.equal(db.query("colleague(A, B)", {}, { as_of: 2 }).length, 0);
  assert.doesNotMatch(new TextDecoder().decode(db.dump()), /alice/);
});

test("a request id serves one request", async () => {
  const db = await whilom.memory();
  const send = (n: number): unknown => db.execute("p($n).", { n }, { request_id: "r" }).tx;
  assert.deepEqual([send(1), send(1)], [1, 1]);
  assert.throws(() => send(2), { code: "conflict" });
});

test("databases share nothing, and a closed one says so", async () => {
  const [first, second] = [await company(), await whilom.memory()];
  assert.deepEqual([first.call("status", {}).tx, second.call("status", {}).tx], [3, 0]);
  first.close();
  assert.throws(() => first.log(), /closed/);
  assert.match(second.callText("query", "{"), /^{"error": {"code": "input"/);
});

test("a clock that throws leaves the store usable", async () => {
  const times = [() => assert.fail("no time"), () => NaN, () => 5];
  const db = await whilom.memory({ clock: () => times.shift()?.() ?? 9 });
  assert.throws(() => db.execute("p(1)."), /no time/);
  assert.throws(() => db.execute("p(1)."), { code: "input" });
  assert.deepEqual(db.execute("p(1).").time, new Date(5));
});

test("it loads from bytes, and in a worker", async () => {
  await assert.rejects(whilom.init(new Uint8Array(8)));
  await whilom.init(readFileSync(new URL(import.meta.resolve("whilom-wasm/whilom.wasm"))));
  assert.equal((await whilom.memory()).query("X = 1").length, 1);
  const script = `import(${JSON.stringify(import.meta.resolve("whilom-wasm"))}).then(async ({ memory }) =>
    require("node:worker_threads").parentPort.postMessage((await memory()).query("between(1, 3, X)").length))`;
  const worker = new Worker(script, { eval: true });
  assert.equal(await new Promise((resolve, reject) => worker.on("message", resolve).on("error", reject)), 3);
});

test("the manual's examples print what it shows", async (context) => {
  const page = readFileSync(new URL("../../../docs/javascript.md", import.meta.url), "utf8");
  const script = [...page.matchAll(/^```js\n(.*?)^```/gms)].map(([, block]) => block).join("");
  const expected = [...script.matchAll(/console\.log\(.*\); \/\/ (.*)/g)].map(([, shown]) => shown);
  const log = context.mock.method(console, "log", () => undefined);
  const resolved = script.replace('"whilom-wasm"', JSON.stringify(import.meta.resolve("whilom-wasm")));
  await import(`data:text/javascript,${encodeURIComponent(resolved)}`);
  assert.ok(expected.length > 3);
  assert.deepEqual(
    log.mock.calls.map((call) => format(...call.arguments)),
    expected,
  );
});
