// A proxy in front of a host, which is where a test delays or loses real traffic.

import { once } from "node:events";
import { type IncomingMessage, type Server, type ServerResponse, createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";

export interface Host {
  url: string;
  stop(): Promise<void>;
}

export interface Passing {
  path: string;
  body: string;
  /** Sends the request on, and settles once the host has begun its reply. It is sent once, however often called. */
  forward: () => Promise<unknown>;
}

/** The browser gets the reply when this settles. With "cut" it gets a closed connection, and with bytes, those. */
export type Meddler = (passing: Passing) => Promise<"cut" | Buffer | void> | "cut" | Buffer | void;

export async function listen(server: Server): Promise<Host> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  async function stop(): Promise<void> {
    if (!server.listening) return;
    const closed = once(server.close(), "close");
    server.closeAllConnections();
    await closed;
  }
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, stop };
}

export async function relay(target: string, meddle: Meddler): Promise<Host> {
  const { origin, host, pathname, search } = new URL(target);

  async function pass(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method, url: path = "/" } = incoming;
    const body = await buffer(incoming);
    const headers = { ...incoming.headers, host, ...(incoming.headers.origin && { origin }) };
    let reply: Promise<IncomingMessage> | undefined;
    const forward = (): Promise<IncomingMessage> =>
      (reply ??= new Promise((resolve, reject) => {
        const outgoing = request(origin, { method, path, headers, agent: false }, resolve);
        response.on("close", () => outgoing.destroy());
        outgoing.on("error", reject).end(body);
      }));
    const fate = await meddle({ path, body: body.toString(), forward });
    if (fate === "cut") return void response.destroy();
    const answer = await forward();
    // A browser silently repeats a request that fails on a connection which it has used before.
    const answerHeaders = { ...answer.headers, connection: "close" };
    if (fate) delete answerHeaders["content-length"];
    response.writeHead(answer.statusCode ?? 502, answerHeaders);
    if (fate) response.end(fate);
    else await pipeline(answer, response);
  }

  const proxy = await listen(
    createServer((incoming, response) => void pass(incoming, response).catch(() => response.destroy())),
  );
  return { ...proxy, url: proxy.url + pathname + search };
}
