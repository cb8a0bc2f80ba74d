// The two places where the page runs, behind one interface, each with a store that the test has made.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, extname, join } from "node:path";
import { createInterface } from "node:readline";

import { type Browser, chromium } from "playwright-core";

const WHILOM = process.env.WHILOM ?? "../target/debug/whilom";
const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

export function launchChromium(): Promise<Browser> {
  const paths = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = paths.find((path) => existsSync(path));
  if (!executablePath) throw new Error("the tests need `chromium` on PATH");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export interface Host {
  url: string;
  stop(): Promise<void>;
}

export interface Served extends Host {
  /** Runs a command on the store, in a process of its own. */
  whilom(command: string, ...rest: string[]): string;
}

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
  async function stop(): Promise<void> {
    server.kill("SIGKILL");
    await exited;
    rmSync(folder, { recursive: true, force: true });
  }
  return { url, stop, whilom };
}

/** A static host for `dist/`, which is not at its root, as on a project's pages. */
export async function hostPlayground(): Promise<Host> {
  const files = new Map(readdirSync("dist").map((name) => [`/whilom/${name}`, readFileSync(join("dist", name))]));
  const server = createServer(({ url = "" }, response) => {
    const path = url.replace(/\/$/, "/index.html");
    response.writeHead(files.has(path) ? 200 : 404, { "Content-Type": TYPES[extname(path)] ?? "text/plain" });
    response.end(files.get(path));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  async function stop(): Promise<void> {
    server.closeAllConnections();
    await once(server.close(), "close");
  }
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/whilom/`, stop };
}
