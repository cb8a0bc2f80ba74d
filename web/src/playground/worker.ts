// Answers the playground's calls, one after another, each on the store that it names.

import { WhilomError, restore } from "whilom-wasm";

import { type Engine, answerWith } from "../engine/answering.ts";
import { type Args, Refusal, type Reply } from "../engine/calls.ts";
import { commit, current, dumpOf, holding, letGo, replace } from "./keeper.ts";
import { openShelf } from "./shelf.ts";

/** Nothing can interrupt a call here, so each has limits that end it before the tab suffers. */
const LIMITS = { timeout: 15, memory: "1GiB" };
const PREVIEWED_ROWS = 5;

/** A dry run gives no rows, so the file goes into a copy, where it meets the store's own types and constraints. */
async function preview(store: string, args: Args<"preview">): Promise<Reply<"preview">> {
  const copy = await restore((await current(store)).database.dump());
  const report = copy.call("import", { ...LIMITS, ...args });
  const tx = Number(report.tx);
  // New statements have the highest ids, so they come after those that the import cut short.
  const offset = Math.max(copy.call("changes", { tx, limit: 1 }).total - report.asserted, 0);
  return {
    report: { ...report, tx: null },
    relation: copy.call("schema", {}).relations.find(({ name }) => name === args.relation),
    statements: copy.call("changes", { tx, offset, limit: PREVIEWED_ROWS }).statements,
  };
}

const answer: Engine = async ({ name, args, store }, signal) => {
  signal.throwIfAborted();
  switch (name) {
    case "execute":
    case "import":
    case "define":
    case "erase":
      return commit(store, (database) => database.call(name, { ...LIMITS, ...args }));
    case "preview":
      return preview(store, args as Args<"preview">);
    case "replace":
      return replace(store, (args as Args<"replace">).dump);
    case "dump":
      return dumpOf(store);
    case "kept": {
      const shelf = await openShelf();
      return { version: await shelf.version(store), whyUnkept: shelf.whyUnkept } satisfies Reply<"kept">;
    }
    case "status":
      return (await current(store)).database.call(name, {});
    default:
      return (await holding(store)).database.call(name, { ...LIMITS, ...args });
  }
};

let turn: Promise<unknown> = Promise.resolve();

answerWith((call, signal) => {
  const reply = turn
    .then(() => answer(call, signal))
    .catch((error: unknown) => {
      if (!(error instanceof WhilomError)) throw error;
      // An engine that has run out of memory or stack refuses every later call.
      if (error.message.startsWith("the engine stopped")) letGo();
      throw new Refusal(error.toJSON().error);
    });
  turn = reply.catch(() => undefined);
  return reply;
});
