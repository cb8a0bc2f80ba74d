// The two places where the page runs, behind one interface, each with a store that the test has made.
// With `FRESH=1` both are bundled from the source as it stands, so neither the command nor `dist/` need be rebuilt.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { extname, join } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";

import { type Files, playground, served } from "../build/bundle.ts";
import { type Host, listen, relay } from "./relay.ts";

const WHILOM = process.env.WHILOM ?? "../target/debug/whilom";
const FRESH = process.env.FRESH === "1";
const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

export interface Served extends Host {
  /** Runs a command on the store, in a process of its own. */
  whilom(command: string, ...rest: string[]): string;
}

const bundled: { served?: Files; playground?: Files } = {};

export async function serve(scripts: string[], ...flags: string[]): Promise<Served> {
  const folder = mkdtempSync(join(tmpdir(), "whilom-"));
  const store = join(folder, "hr.whilom");
  const whilom = (command: string, ...rest: string[]): string =>
    execFileSync(WHILOM, [command, store, ...rest], { encoding: "utf8", stdio: "pipe" });
  whilom("init");
  for (const script of scripts) whilom("exec", "-e", script);
  const server = spawn(WHILOM, ["serve", store, "--port", "0", ...flags], { stdio: ["ignore", "pipe", "ignore"] });
  const exited = once(server, "exit");
  const [url] = (await once(createInterface(server.stdout), "line", { signal: AbortSignal.timeout(30_000) })) as [
    string,
  ];
  const fresh = FRESH ? await relay(url, ({ path }) => (bundled.served ??= served()).get(path.slice(1))) : undefined;
  async function stop(): Promise<void> {
    await fresh?.stop();
    server.kill("SIGKILL");
    await exited;
    rmSync(folder, { recursive: true, force: true });
  }
  return { url: fresh?.url ?? url, stop, whilom };
}

/** A static host for `dist/`, which is not at its root, as on a project's pages. */
export async function hostPlayground(): Promise<Host> {
  const files = (bundled.playground ??= FRESH
    ? playground()
    : new Map(readdirSync("dist").map((name) => [name, readFileSync(join("dist", name))])));
  const host = await listen(
    createServer(({ url = "" }, response) => {
      const name = /^\/whilom\/(.*)/.exec(url.replace(/\/$/, "/index.html"))?.[1] ?? "";
      response.writeHead(files.has(name) ? 200 : 404, { "Content-Type": TYPES[extname(name)] ?? "text/plain" });
      response.end(files.get(name));
    }),
  );
  return { ...host, url: `${host.url}/whilom/` };
}

/** Stops a host when the test ends. */
export async function during<H extends Host>(test: TestContext, starting: Promise<H>): Promise<H> {
  const host = await starting;
  test.after(() => host.stop());
  return host;
}
