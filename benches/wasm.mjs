// @ts-check
// Times a workload's program on its files in the WebAssembly package, and prints one line of JSON for wasm.py.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

import { memory } from "../crates/whilom-wasm/dist/index.js";

const folder = process.argv[2] ?? ".";

/** @param {string} name */
const read = (name) => readFileSync(join(folder, name));

/**
 * Reading the files counts, as it does natively. The first call also loads and compiles the module.
 * @returns {Promise<{ seconds: number, tuples: number | undefined }>}
 */
async function time() {
  const start = performance.now();
  const names = readdirSync(folder).filter((name) => name.endsWith(".csv"));
  const facts = Object.fromEntries(names.map((name) => [name, read(name)]));
  const { answers } = (await memory()).run(read("program.dl").toString(), {}, { facts, count: true });
  return { seconds: (performance.now() - start) / 1000, tuples: answers.at(-1)?.tuples };
}

const [first, later] = [await time(), await time()];
console.log(JSON.stringify({ tuples: first.tuples, first: first.seconds, later: later.seconds }));
