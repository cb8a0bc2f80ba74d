/** Runaway and deep work is `limit`, and the store goes on. `npm test` gives these half of Node's usual stack. */

import assert from "node:assert/strict";
import { test } from "node:test";

import * as whilom from "whilom-wasm";

const layers = (count: number, rule: (own: string, lower: string) => string): string =>
  Array.from({ length: count }, (_, lower) => rule(`p${String(lower + 1)}`, `p${String(lower)}`)).join("\n");

function assertGoesOn(db: whilom.Database): void {
  assert.equal(db.execute("after(1).").asserted, 1);
}

test("runaway work meets the deadline and the budget", async () => {
  const db = await whilom.memory();
  assert.throws(() => db.query("n(0). n(X + 1) :- n(X). ?- n(X).", {}, { timeout: 0.05 }), /deadline of 50ms/);
  const product = "between(1, 100000, X), between(1, 100000, Y)";
  assert.throws(() => db.query(product, {}, { memory: "100MiB" }), /budget of 100.0 MiB/);
  assertGoesOn(db);
});

test("the default budget stops work before memory ends", async () => {
  const db = await whilom.memory();
  const doubling = `s("${"x".repeat(1000)}", 0). s(concat(S, S), N + 1) :- s(S, N), N < 12.
                    ?- s(S, 12), between(1, 5000, N), T = concat(S, string(N)).`;
  assert.throws(() => db.query(doubling), /budget of 1024.0 MiB/);
  assertGoesOn(db);
});

test("sizes beyond 32 bits are not cut down to them", async () => {
  const db = await whilom.memory();
  const answer = db.query(
    'X = substr("abc", 1, 4294967297), between(4294967296, 4294967297, N)',
    {},
    { memory: "8GiB" },
  );
  assert.deepEqual(
    [...answer].map((row) => row.values),
    [
      ["bc", 2 ** 32],
      ["bc", 2 ** 32 + 1],
    ],
  );
  assert.equal(db.query("between(1, 3, X)", {}, { limit: 2 ** 32 + 1 }).length, 3);
  assert.equal(db.query("between(1, 3, X)", {}, { offset: 2 ** 32 }).length, 0);
  assert.throws(() => db.query("X = 1", {}, { as_of: 2 ** 32 }), { code: "input" });
});

const CHAINS: Record<string, (own: string, lower: string) => string> = {
  joins: (own, lower) => `${own}(X) :- ${lower}(X), p0(X).`,
  negations: (own, lower) => `${own}(X) :- p0(X), not ${lower}(X).`,
  aggregates: (own, lower) => `${own}(N) :- N = count : { ${lower}(_) }.`,
  groups: (own, lower) => `${own}(count()) :- ${lower}(_).`,
  operators: (own, lower) => `${own}(X) :- past[0, 1d] ${lower}(X).`,
};

for (const [kind, rule] of Object.entries(CHAINS)) {
  test(`a long chain of ${kind} is refused before the stack ends`, async () => {
    const db = await whilom.memory();
    db.execute(`p0(1). program chain { ${layers(2000, rule)} }`);
    assert.equal(db.query("p40(X)").length, 1);
    const deep = [() => db.query("p2000(X)"), () => db.why("p2000(1)"), () => db.diff("p2000(X)", {}, { since: 0 })];
    for (const ask of deep) assert.throws(ask, { code: "limit", message: /layers of rules/ });
    assertGoesOn(db);
  });
}

const NESTS: Record<string, (depth: number) => string> = {
  parentheses: (depth) => `X = ${"(".repeat(depth)}1${")".repeat(depth)}`,
  functions: (depth) => `X = ${"abs(".repeat(depth)}1${")".repeat(depth)}`,
  sums: (depth) => `X = 1${" + 0".repeat(depth)}`,
  negations: (depth) => `p(X), ${"not ".repeat(depth)}p(X)`,
  operators: (depth) => `${"past ".repeat(depth)}p(X)`,
};

for (const [kind, goal] of Object.entries(NESTS)) {
  test(`nested ${kind} are answered or refused`, async () => {
    const db = await whilom.memory();
    db.execute("p(1).");
    assert.equal(db.query(goal(60)).length, 1);
    for (const depth of [150, 190, 250, 256, 100_000]) {
      const text = `q(X) :- ${goal(depth)}. ?- q(1).`;
      for (const verb of ["query", "why", "format"]) {
        assert.doesNotMatch(db.callText(verb, JSON.stringify({ text })), /engine stopped/);
      }
    }
    assert.throws(() => db.query(goal(100_000)), { code: "limit" });
    assertGoesOn(db);
  });
}

test("a store whose engine has stopped can still be dumped", async () => {
  const db = await whilom.memory();
  db.execute(`p0(1). program chain { ${layers(100, (own, lower) => `${own}(X) :- ${lower}(X), p0(X).`)} }`);
  // A caller that has used up nearly all of the stack stops the engine in the middle of a call.
  const dive = (depth: number, call: () => void): number => (depth === 0 ? (call(), 0) : 1 + dive(depth - 1, call));
  let said = "";
  for (let depth = 0; !said.includes("error"); depth += 100) {
    dive(depth, () => (said = db.callText("query", '{"text": "p100(X)"}')));
  }
  assert.match(said, /ran out of stack/);
  assert.throws(() => db.log(), /restore\(db\.dump\(\)\)/);
  assertGoesOn(await whilom.restore(db.dump()));
});
