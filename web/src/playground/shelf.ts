// Where the playground's stores are kept, each as a dump under its name.

import { type IDBPDatabase, type IDBPObjectStore, openDB } from "idb";

import { problemOf } from "../engine/calls.ts";
import { uniqueId } from "../engine/unique.ts";

export type Dump = Uint8Array<ArrayBuffer>;

/** Differs after each change to a store's dump, by any tab. A store with no dump has none. */
export type Version = string | undefined;

export interface Shelf {
  /** Why the dumps last only as long as this tab, if so. */
  whyUnkept?: string;
  version(store: string): Promise<Version>;
  get(store: string): Promise<{ dump: Dump | undefined; version: Version }>;
  /** Puts a dump, or removes one, and settles once that is on disk. It does nothing if the version is not `over`. */
  put(store: string, dump: Dump | undefined, over: Version): Promise<{ version: Version } | undefined>;
}

/** Readers' stores are kept under these names, which therefore cannot change. */
const [DATABASE, TABLE] = ["keyval-store", "keyval"];

type Table = IDBPObjectStore<unknown, [typeof TABLE], typeof TABLE, "readonly" | "readwrite">;

const versionKey = (store: string): string => `version of ${store}`;

async function versionIn(table: Table, store: string): Promise<Version> {
  if ((await table.count(store)) === 0) return undefined;
  // The first release kept dumps with no version.
  return ((await table.get(versionKey(store))) as Version) ?? "first";
}

function inBrowser(database: IDBPDatabase): Shelf {
  return {
    version: (store) => versionIn(database.transaction(TABLE).store, store),
    async get(store) {
      const table = database.transaction(TABLE).store;
      return { version: await versionIn(table, store), dump: (await table.get(store)) as Dump | undefined };
    },
    async put(store, dump, over) {
      // Transactions of all tabs run one after another, so no other can come between the look and the change.
      const transaction = database.transaction(TABLE, "readwrite", { durability: "strict" });
      const { store: table, done } = transaction;
      // `done` fails with the first request that does, which is before the transaction has ended.
      const ended = new Promise((resolve) => (transaction.oncomplete = transaction.onabort = resolve));
      async function change(): Promise<{ version: Version } | undefined> {
        if ((await versionIn(table, store)) !== over) return undefined;
        const version = dump && uniqueId();
        if (dump) await Promise.all([table.put(dump, store), table.put(version, versionKey(store))]);
        else await Promise.all([table.delete(store), table.delete(versionKey(store))]);
        return { version };
      }
      try {
        return (await Promise.all([change(), done]))[0];
      } catch (error) {
        await ended;
        // After running out of room, Firefox spends the next transaction on tidying up, and refuses to put in it.
        await database.transaction(TABLE, "readwrite").done.catch(() => undefined);
        throw error;
      }
    },
  };
}

function inThisTab(whyUnkept: string): Shelf {
  const kept = new Map<string, { dump: Dump | undefined; version: Version }>();
  return {
    whyUnkept,
    version: (store) => Promise.resolve(kept.get(store)?.version),
    get: (store) => Promise.resolve(kept.get(store) ?? { dump: undefined, version: undefined }),
    put(store, dump) {
      const version = dump && uniqueId();
      kept.set(store, { dump, version });
      return Promise.resolve({ version });
    },
  };
}

let opening: Promise<Shelf> | undefined;

async function connect(): Promise<Shelf> {
  const database = await openDB(DATABASE, 1, {
    upgrade: (fresh) => fresh.createObjectStore(TABLE),
    // The browser closes the connection when the site's data is cleared.
    terminated: () => void (opening = connect()),
  });
  return inBrowser(database);
}

/** Whether stores are kept in the browser is settled by the first call, and the page has then said which it is. */
export function openShelf(): Promise<Shelf> {
  return (opening ??= connect().catch((error: unknown) => inThisTab(problemOf(error).message)));
}
