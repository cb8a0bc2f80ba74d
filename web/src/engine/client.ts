// The page's end of the worker, which holds either the store or the way to the server.

import { type Args, type Call, type Reply, type Request, type Response, Refusal } from "./calls.ts";

const waiting = new Map<number, (response: Response) => void>();
let worker: Worker | undefined;
let chosenStore = (): string => "";
let lastId = 0;
let isBroken = false;

/** `name` is all that the worker is told. `store` gives the store that a call is for, where there are several. */
export function startWorker(name: string, store = chosenStore): void {
  chosenStore = store;
  worker = new Worker("worker.js", { type: "module", name });
  worker.onmessage = ({ data }: MessageEvent<Response>) => waiting.get(data.id)?.(data);
  worker.onerror = () => {
    isBroken = true;
    for (const [id, settle] of waiting) settle(broken(id));
  };
}

function broken(id: number): Response {
  return { id, error: { code: "io", message: "the page's worker has stopped: reload the page" } };
}

export function call<C extends Call>(name: C, args: Args<C>, signal?: AbortSignal): Promise<Reply<C>> {
  return callOn(chosenStore(), name, args, signal);
}

/** Settles only when the worker is done with the call, so that one that cannot be cut short holds back the next. */
export async function callOn<C extends Call>(
  store: string,
  name: C,
  args: Args<C>,
  signal?: AbortSignal,
): Promise<Reply<C>> {
  signal?.throwIfAborted();
  const id = ++lastId;
  const send = (request: Request): void => worker?.postMessage(request);
  const cancel = (): void => send({ id });
  signal?.addEventListener("abort", cancel);
  send({ id, call: { name, args, store } });
  const response = isBroken ? broken(id) : await new Promise<Response>((settle) => waiting.set(id, settle));
  waiting.delete(id);
  signal?.removeEventListener("abort", cancel);
  if (response.error) throw new Refusal(response.error);
  return response.reply as Reply<C>;
}
