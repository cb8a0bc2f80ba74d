/** A store in memory, and its verbs. */

import { decoder, encoder, refusal } from "./engine.js";
import type { Answered, Engine } from "./engine.js";
import { parse, stringify } from "./json.js";
import type * as json from "./protocol.js";
import { answerFromJson, diffFromJson, errorFromJson, historyFromJson, reportFromJson } from "./results.js";
import { WhilomError } from "./results.js";
import type { Answer, Diff, HistoryRow, Report } from "./results.js";
import { decode, mapFields, valueToJson } from "./values.js";
import type { Decoded, Value } from "./values.js";

/** The value of each `$name`, without the `$`. */
export type Params = Record<string, Value>;

type Timed = "at" | "from" | "to" | "now" | "as_of" | "rules_as_of" | "since" | "until";

/** A verb's arguments but for those that its method takes by position. A time may be a `Date`. */
export type Options<V extends json.Verb> = {
  [K in keyof json.Request<V> as Exclude<K, "text" | "params" | "name" | "value" | "facts">]: K extends Timed
    ? json.Request<V>[K] | Date
    : K extends "values"
      ? Value[]
      : K extends "about"
        ? Value
        : json.Request<V>[K];
};

/** Calls are synchronous, and each throws a `WhilomError` if it fails. `memory` and `restore` make one. */
export class Database {
  #engine: Engine | undefined;
  readonly #beforeCall: () => void;

  /** @internal */
  constructor(engine: Engine, beforeCall: () => void) {
    this.#engine = engine;
    this.#beforeCall = beforeCall;
  }

  /** Runs a script as one transaction, then answers its goals. */
  execute(script: string, params?: Params, options?: Options<"execute">): Report {
    return reportFromJson(this.#ask("execute", { ...options, text: script }, params));
  }

  /** Stores a text as `program name { … }`. */
  define(name: string, text: string, options?: Options<"define">): Report {
    return reportFromJson(this.#ask("define", { ...options, name, text }));
  }

  /** Imports a CSV, TSV or JSON file as one transaction. Its name, such as `job.csv`, gives the relation and format. */
  import(name: string, content: string | Uint8Array, options?: Options<"import">): Report {
    const request = { ...options, name };
    if (typeof content === "string") return reportFromJson(this.#ask("import", { ...request, text: content }));
    return reportFromJson(this.#ask("import", request, undefined, [bytesOf(content)]));
  }

  /** Answers a goal, with any local rules before it. It is about now unless it is asked otherwise. */
  query(text: string, params?: Params, options?: Options<"query">): Answer {
    return answerFromJson(this.#ask("query", { ...options, text }, params));
  }

  /** Proves a fact down to statements, or shows where each rule fails. */
  why(fact: string, params?: Params, options?: Options<"why">): Decoded<json.Proof> {
    return decode(this.#ask("why", { ...options, text: fact }, params));
  }

  /** The statements of any relation that match a text best: ten, over all time, unless it is asked otherwise. */
  recall(text: string, { about, ...options }: Options<"recall"> = {}): Decoded<json.Recall> {
    return decode(this.#ask("recall", { ...options, text, about: valueToJson(about ?? null) }));
  }

  /** Every statement and belief that has a value, over all time unless narrowed, or else the nearest strings. */
  about(value: Value, options?: Options<"about">): Decoded<json.About> {
    return decode(this.#ask("about", { ...options, value: valueToJson(value) }));
  }

  /** What a goal's rows gained and lost since a transaction. */
  diff(text: string, params: Params | undefined, options: Omit<Options<"diff">, "count">): Diff {
    return diffFromJson(this.#ask("diff", { ...options, text }, params));
  }

  /** Each row that a goal has had, over both clocks. */
  history(text: string, params?: Params, options?: Options<"history">): Answer<HistoryRow> {
    return historyFromJson(this.#ask("history", { ...options, text }, params));
  }

  /** A goal's counts, and the rows and time of each step. */
  explain(text: string, params?: Params, options?: Options<"explain">): Decoded<json.Replies["explain"]> {
    return decode(this.#ask("explain", { ...options, text }, params));
  }

  /** A text's errors and warnings. It runs nothing. */
  lint(text: string, params?: Params, options?: Options<"lint">): json.Diagnostic[] {
    return this.#ask("lint", { ...options, text }, params).diagnostics;
  }

  /** Every violation, `warn` ones too. */
  check(options?: Options<"check">): Decoded<json.Check> {
    return decode(this.#ask("check", { ...options }));
  }

  /** The transactions, oldest first; with `limit`, the newest ones. */
  log(options?: Options<"log">): Decoded<json.LogEntry>[] {
    return decode(this.#ask("log", { ...options }).transactions);
  }

  /** What one transaction did to statements, declarations and programs. */
  changes(tx: number, options?: Omit<Options<"changes">, "tx">): Decoded<json.Changes> {
    return decode(this.#ask("changes", { ...options, tx }));
  }

  /** The relations, programs and constraints. */
  schema(options?: Options<"schema">): json.Schema {
    return this.#ask("schema", { ...options });
  }

  /** The dependency graph of the stored rules, and of a query if one is given. */
  graph(text?: string, options?: Options<"graph">): json.Graph {
    return this.#ask("graph", { ...options, text });
  }

  /**
   * Shows the statements of all history that match a pattern. With `yes`, it removes them for good. The options
   * `patterns` and `values` give more to erase at once.
   */
  erase(pattern: string, params?: Params, options?: Options<"erase">): Decoded<json.Erasure> {
    return decode(this.#ask("erase", { ...options, values: options?.values?.map(valueToJson), text: pattern }, params));
  }

  /** The same for the statements of any relation that have a value. */
  eraseValue(value: Value, options?: Options<"erase">): Decoded<json.Erasure> {
    return decode(this.#ask("erase", { ...options, values: [value, ...(options?.values ?? [])].map(valueToJson) }));
  }

  /** Runs a script on its own, apart from this store, and answers its goals over the whole timeline. */
  run(
    script: string,
    params?: Params,
    options?: Options<"run"> & { facts?: Record<string, string | Uint8Array> },
  ): Report {
    const files = mapFields(options?.facts ?? {}, bytesOf);
    const request = { ...options, text: script, facts: mapFields(files, (file) => file.length) };
    return reportFromJson(this.#ask("run", request, params, Object.values(files)));
  }

  /** A script in the standard layout. */
  format(script: string): string {
    return this.call("format", { text: script }).text;
  }

  /** The whole history as JSON Lines, which `restore` and `whilom restore` read. */
  dump(): Uint8Array<ArrayBuffer> {
    return succeeded(this.#send("dump", "")).slice();
  }

  /** Any verb of the JSON API, with no conversion of values. */
  call<V extends json.Verb>(verb: V, request: json.Request<V>): json.Replies[V] {
    const { data, ...rest } = request as { data?: Uint8Array };
    return this.#ask(verb, rest, undefined, data && [bytesOf(data)]);
  }

  /** The same from text to text. A failure is returned as `{"error": …}`. `data` is the file that `import` reads. */
  callText(verb: string, request: string, data?: Uint8Array): string {
    return decoder.decode(this.#send(verb, request, data && [data]).bytes);
  }

  /** Lets go of the store's memory, which otherwise goes with the last reference to this. */
  close(): void {
    this.#engine = undefined;
  }

  #ask<V extends json.Verb>(verb: V, request: object, params?: Params, files?: Uint8Array[]): json.Replies[V] {
    refuseMisplacedOptions(request, params);
    const bytes = succeeded(this.#send(verb, spell(request, params), files));
    return parse(decoder.decode(bytes)) as json.Replies[V];
  }

  #send(verb: string, request: string, files?: Uint8Array[]): Answered {
    this.#beforeCall();
    return this.#engine?.call(verb, request, files) ?? refusal("input", "the database is closed");
  }
}

/** Files go to the engine as bytes, beside the request's JSON, which spares them two copies and the escapes. */
export function bytesOf(content: unknown): Uint8Array {
  if (typeof content === "string") return encoder.encode(content);
  if (content instanceof Uint8Array) return content;
  throw new WhilomError({ code: "input", message: "a file is a string or a Uint8Array" });
}

const OPTION_NAMES =
  /^(at|from|to|ever|as_of|rules_as_of|limit|offset|count|dry_run|if_tx|request_id|meta|yes|timeout|memory)$/;

/** A parameter that the text does not use is ignored, so `execute(script, { dry_run: true })` would commit. */
function refuseMisplacedOptions({ text }: { text?: unknown }, params: Params | undefined): void {
  const isUsed = (name: string): boolean => typeof text === "string" && new RegExp(`\\$${name}\\b`).test(text);
  const name = Object.keys(params ?? {}).find((key) => OPTION_NAMES.test(key) && !isUsed(key));
  if (name === undefined) return;
  const message = `the text has no \`$${name}\`: options come after the parameters, as in (text, {}, {${name}: …})`;
  throw new WhilomError({ code: "input", message });
}

function spell(request: object, params: Params | undefined): string {
  try {
    return stringify(params ? { ...request, params: mapFields(params, valueToJson) } : request);
  } catch (error) {
    throw error instanceof RangeError ? new WhilomError({ code: "input", message: error.message }) : error;
  }
}

/** The bytes of a reply, unless they are an error's. */
export function succeeded({ ok, bytes }: Answered): Uint8Array {
  if (ok) return bytes;
  throw errorFromJson((parse(decoder.decode(bytes)) as { error: json.Failure }).error);
}
