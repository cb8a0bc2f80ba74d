// Files on their way into the store. Each is previewed under its options, and imported only when the reader says so.

import { batch, effect, signal, untracked } from "@preact/signals";

import { type Args, problemOf } from "../engine/calls.ts";
import { call } from "../engine/client.ts";
import { atom, describeRelations } from "../language/relations.ts";
import { START, go, here } from "../state/place.ts";
import { Resource } from "../state/resource.ts";
import { type Written, write } from "../state/writing.ts";

export type Options = Omit<Args<"import">, "name">;

export interface Waiting {
  id: number;
  name: string;
  /** It is read once, so that the import is of the bytes that were previewed. */
  data: Uint8Array;
  options: Options;
}

export type Imported = Written & { name: string; store: string };

const TYPING_PAUSE = 250;

/** The first is the one on show. */
export const waiting = signal<Waiting[]>([]);
/** What came of each import, until it is dismissed or the reader goes to another store. */
export const imported = signal<Imported[]>([]);
let lastId = 0;

effect(() => {
  void here.store.value;
  untracked(() => ([waiting.value, imported.value] = [[], []]));
});

export function forgetImports(store: string): void {
  imported.value = imported.value.filter((each) => each.store !== store);
}

export function relationFor(fileName: string): string {
  const words = fileName.replace(/\.[^.]*$/, "").match(/\p{XID_Continue}+/gu) ?? [];
  return words.join("_").replace(/^(?!\p{L})/u, "data_");
}

function request({ name, data, options }: Waiting): Args<"import"> {
  return { ...options, relation: options.relation ?? relationFor(name), name, data, meta: { reason: name } };
}

export const preview = new Resource(
  () => waiting.value[0] && { id: waiting.value[0].id, options: waiting.value[0].options },
  async ({ id, options }, job) => {
    const file = waiting.peek()[0] as Waiting;
    if (Object.keys(options).length > 0) await job.pause(TYPING_PAUSE);
    const [outcome] = await Promise.allSettled([job.call("preview", request(file))]);
    return outcome.status === "fulfilled" ? { id, shown: outcome.value } : { id, problem: problemOf(outcome.reason) };
  },
);

export async function offerFiles(files: File[]): Promise<void> {
  const store = here.store.value;
  for (const file of files) {
    const { name } = file;
    try {
      const data = new Uint8Array(await file.arrayBuffer());
      if (store === here.store.value) waiting.value = [...waiting.value, { id: ++lastId, name, data, options: {} }];
    } catch (error) {
      imported.value = [...imported.value, { name, store, problem: problemOf(error) }];
    }
  }
}

export function setOptions({ id }: Waiting, options: Options): void {
  waiting.value = waiting.value.map((file) => (file.id === id ? { ...file, options } : file));
}

export function withdraw({ id }: Waiting): void {
  waiting.value = waiting.value.filter((file) => file.id !== id);
}

/** Settles with what came of it. If it fails while its form is still on show, the form stays. */
export async function importFile(file: Waiting): Promise<Written> {
  const [store, args] = [here.store.value, request(file)];
  const [written, schema] = await Promise.all([write("import", args), call("schema", {}).catch(() => undefined)]);
  const isOnShow = waiting.value[0]?.id === file.id;
  if (written.problem && isOnShow) return written;
  const relation = schema && describeRelations(schema).find(({ name }) => name === args.relation);
  batch(() => {
    withdraw(file);
    imported.value = [...imported.value, { ...written, name: file.name, store }];
    if (isOnShow && relation) go({ ...START, store, goal: atom(relation.name, relation.variables) });
  });
  return written;
}
