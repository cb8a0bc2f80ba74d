/** The requests and replies of `whilom serve` and of `Database.call`. They are the command line's options and JSON. */

import type { Requests } from "./generated.js";

export type * from "./generated.js";

export type Verb = keyof Requests;

/** Each field that may be left out may also be `null` or `undefined`. */
type Nullable<T> = { [K in keyof T]: undefined extends T[K] ? T[K] | null | undefined : T[K] };

/** What a verb takes. Only `Database.call` takes `data`, as the file to import. */
export type Request<V extends Verb> = Nullable<Requests[V]> & (V extends "import" ? { data?: Uint8Array } : unknown);
