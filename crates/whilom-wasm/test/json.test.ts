import assert from "node:assert/strict";
import { test } from "node:test";

import { parse, stringify } from "whilom-wasm/json";

test("only a number that would be rounded becomes a bigint or keeps its digits", () => {
  const text = String.raw`[9007199254740991, 9007199254740992, {"a":-9007199254740993}, 0.30000000000000004,
    12345678901234567.5, 1e21, "9007199254740993", "\\", " \" 9007199254740993", 9007199254740995]`;
  const strings = ["9007199254740993", "\\", ' " 9007199254740993'];
  const [big, floats] = [2n ** 53n, [0.30000000000000004, { number: "12345678901234567.5" }, 1e21]];
  assert.deepEqual(parse(text), [2 ** 53 - 1, big, { a: -big - 1n }, ...floats, ...strings, big + 3n]);
  assert.equal(parse("9007199254740993"), big + 1n);
});

test("a long string of escapes beside a large integer is read", () => {
  const document = ['"\\'.repeat(1 << 20), 2n ** 62n];
  assert.deepEqual(parse(stringify(document)), document);
});
