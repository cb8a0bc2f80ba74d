import { here } from "./place.ts";
import { Resource } from "./resource.ts";
import { latest, reading } from "./store.ts";

export const COMMITS_A_PAGE = 100;
const MOST_CHANGES = 5000;

/** The entry of the transaction that is being read. */
export const commit = new Resource(
  () => ({ as_of: here.tx.value, limit: 1 }),
  async (args, job) => (await job.call("log", args)).transactions[0],
);

/** The page of the log that has that transaction, with pages counted back from the latest. */
export const log = new Resource(
  () => {
    const newer = Math.floor(Math.max(latest.value - Math.max(reading.value, 1), 0) / COMMITS_A_PAGE) * COMMITS_A_PAGE;
    return here.view.value === "log" ? { offset: newer, limit: COMMITS_A_PAGE } : undefined;
  },
  async (args, job) => (await job.call("log", args)).transactions.toReversed(),
);

export const changes = new Resource(
  () => (here.view.value === "log" && reading.value > 0 ? { tx: here.tx.value } : undefined),
  ({ tx }, job) => job.call("changes", { tx: tx ?? latest.peek(), limit: MOST_CHANGES }),
);
