// Holds the playground's store.

import { type Database, WhilomError, memory, restore } from "whilom-wasm";

import { answerWith } from "../engine/answering.ts";
import { type Args, Refusal } from "../engine/calls.ts";
import { commitsOf, examples } from "./examples.ts";

/** Nothing can interrupt a call here, so each has limits that end it before the tab suffers. */
const LIMITS = { timeout: 15, memory: "1GiB" };

let database: Database | undefined;

async function open({ dump, example: wanted }: Args<"open">): Promise<Database> {
  if (dump) return restore(dump);
  const [opened, example] = [await memory(), examples.find(({ name }) => name === wanted)];
  for (const file of example?.files ?? []) opened.call("import", { ...file, meta: { reason: file.name } });
  for (const { text, reason } of example ? commitsOf(example) : []) opened.call("execute", { text, meta: { reason } });
  return opened;
}

answerWith(async (name, args) => {
  try {
    if (name === "open") return void (database = await open(args));
    if (!database) throw new Error("no store is open");
    return name === "dump" ? database.dump() : database.call(name, { ...LIMITS, ...args });
  } catch (error) {
    throw error instanceof WhilomError ? new Refusal(error.toJSON().error) : error;
  }
});
