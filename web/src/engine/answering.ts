// The worker's end.

import { type Addressed, type Call, type Reply, type Request, type Response, problemOf } from "./calls.ts";
import { pack } from "./table.ts";

export type Engine = (call: Addressed<Exclude<Call, "table">>, signal: AbortSignal) => Promise<unknown>;

export function answerWith(engine: Engine): void {
  const running = new Map<number, AbortController>();
  const respond = (response: Response): void => postMessage(response);

  async function answer(id: number, { name, ...rest }: Addressed): Promise<void> {
    const controller = new AbortController();
    running.set(id, controller);
    try {
      const reply = await engine({ name: name === "table" ? "query" : name, ...rest }, controller.signal);
      respond({ id, reply: name === "table" ? pack(reply as Reply<"query">) : reply });
    } catch (error) {
      respond({ id, error: problemOf(error) });
    }
    running.delete(id);
  }

  onmessage = ({ data: { id, call } }: MessageEvent<Request>) => {
    if (call) void answer(id, call);
    else running.get(id)?.abort();
  };
}
