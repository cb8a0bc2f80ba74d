/** Loads the WebAssembly module, and passes bytes to and from its instances. `src/edge.rs` is the other side. */

import type { ErrorCode, Hint } from "./protocol.js";

/** The module, its bytes, or where to get them. */
export type ModuleSource = URL | string | Response | BufferSource | WebAssembly.Module;

interface Exports {
  memory: WebAssembly.Memory;
  __stack_pointer: WebAssembly.Global;
  start(): void;
  reserve(length: number): number;
  buffer_start(): number;
  buffer_length(): number;
  call(verbLength: number, argumentsLength: number, hasData: boolean): number;
}

/** A reply, or an error's JSON. The bytes are lent until the next call. */
export interface Answered {
  ok: boolean;
  bytes: Uint8Array;
}

export const encoder = new TextEncoder();
export const decoder = new TextDecoder();

export async function compile(source: ModuleSource): Promise<WebAssembly.Module> {
  if (source instanceof WebAssembly.Module) return source;
  const bytes = typeof source === "string" || source instanceof URL ? await read(source) : source;
  if (!(bytes instanceof Response)) return WebAssembly.compile(bytes);
  if (!bytes.ok) throw new Error(`cannot load ${bytes.url} (${String(bytes.status)}): pass its address to init()`);
  return WebAssembly.compile(await bytes.arrayBuffer());
}

async function read(address: URL | string): Promise<Response | BufferSource> {
  if (!String(address).startsWith("file:")) return fetch(address);
  // An import would make bundlers look for the module.
  const { process } = globalThis as unknown as {
    process: { getBuiltinModule(name: string): { readFile(path: URL): Promise<BufferSource> } };
  };
  return process.getBuiltinModule("node:fs/promises").readFile(new URL(address));
}

/** One instance, with a memory and a store of its own. */
export class Engine {
  readonly #exports: Exports;
  readonly #state: { panic?: string };
  readonly #stackTop: unknown;
  /** Why it stopped in the middle of a call, if it ever did. */
  #stopped: Answered | undefined;

  private constructor(exports: Exports, state: { panic?: string }) {
    this.#exports = exports;
    this.#state = state;
    this.#stackTop = exports.__stack_pointer.value;
    exports.start();
  }

  /** `calendar` gives milliseconds since 1970, and must not throw. */
  static async start(module: WebAssembly.Module, calendar: () => number): Promise<Engine> {
    const state: { panic?: string } = {};
    const panicked = (start: number, length: number): void => {
      state.panic = decoder.decode(new Uint8Array(exports.memory.buffer, start >>> 0, length));
    };
    const instance = await WebAssembly.instantiate(module, {
      host: { calendar, steady: () => performance.now(), panicked },
    });
    const exports = instance.exports as unknown as Exports;
    return new Engine(exports, state);
  }

  call(verb: string, request: string, files?: Uint8Array[]): Answered {
    if (this.#stopped !== undefined && verb !== "dump") return this.#stopped;
    const [name, text] = [encoder.encode(verb), encoder.encode(request)];
    const exports = this.#exports;
    const parts = [name, text, ...(files ?? [])];
    const length = parts.reduce((sum, part) => sum + part.length, 0);
    if (length >= 2 ** 31 || !exports.reserve(length)) {
      return refusal("limit", `WebAssembly's memory has no room for a request of ${String(length)} bytes`);
    }
    const buffer = this.#buffer();
    let filled = 0;
    for (const part of parts) {
      buffer.set(part, filled);
      filled += part.length;
    }
    try {
      return { ok: Boolean(exports.call(name.length, text.length, files !== undefined)), bytes: this.#buffer() };
    } catch (trap) {
      exports.__stack_pointer.value = this.#stackTop;
      const cause = this.#state.panic ?? (trap instanceof RangeError ? "it ran out of stack" : "it ran out of memory");
      const hint = { text: ". Go on with restore(db.dump())", names: ["restore"] };
      return (this.#stopped = refusal("limit", `the engine stopped in a call to ${verb}: ${cause}${hint.text}`, hint));
    }
  }

  /** WebAssembly's integers come out signed. */
  #buffer(): Uint8Array {
    const exports = this.#exports;
    return new Uint8Array(exports.memory.buffer, exports.buffer_start() >>> 0, exports.buffer_length() >>> 0);
  }
}

export function refusal(code: ErrorCode, message: string, hint?: Hint): Answered {
  return { ok: false, bytes: encoder.encode(JSON.stringify({ error: { code, message, hint } })) };
}
