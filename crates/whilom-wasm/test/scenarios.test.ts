/** Each scenario of `tests/scenarios`, played by the native runner built for WebAssembly. */

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";

import { compile, decoder, Engine } from "../dist/engine.js";

const root = new URL("../../../", import.meta.url);
const folder = new URL("tests/scenarios/", root);
const runner = await compile(new URL("target/wasm/wasm32-unknown-unknown/wasm/examples/scenarios.wasm", root));

async function play(name: string, text: string): Promise<{ ok: boolean; said: string }> {
  const { ok, bytes } = (await Engine.start(runner, Date.now)).call(name, text);
  return { ok, said: decoder.decode(bytes) };
}

// The package has no other language.
for (const file of readdirSync(folder).filter((name) => name !== "cypher.txt")) {
  const text = readFileSync(new URL(file, folder), "utf8");
  for (const [, name = ""] of text.matchAll(/^== (.*)$/gm)) {
    test(`${file}: ${name}`, async () => {
      const { ok, said } = await play(name, text);
      assert.ok(ok && Number(said) > 0, said);
    });
  }
}

test("a scenario whose output differs fails", async () => {
  const { ok, said } = await play("Wrong", "== Wrong\n$ run: ?- X = 1 + 1.\n3\n");
  assert.ok(!ok && said.includes(String.raw`expected:\n3\nprinted:\n2`), said);
});
