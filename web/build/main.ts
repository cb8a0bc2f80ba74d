// `npm run build -- served` writes the page that the command embeds, `playground` writes dist/, and `current` fails
// unless the embedded page is what the source gives.

import { mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { type Files, playground, served } from "./bundle.ts";

const EMBEDDED = "../crates/whilom-cli/page";

function write(folder: string, files: Files): void {
  mkdirSync(folder, { recursive: true });
  for (const [name, bytes] of files) writeFileSync(join(folder, name), bytes);
}

function requireCurrent(files: Files): void {
  const there = readdirSync(EMBEDDED);
  const isCurrent = (name: string): boolean =>
    there.includes(name) && files.get(name)?.equals(readFileSync(join(EMBEDDED, name))) === true;
  const stale = [...new Set([...files.keys(), ...there])].filter((name) => !isCurrent(name));
  if (stale.length === 0) return;
  console.error(
    `${EMBEDDED} is out of date (${stale.join(", ")}): run \`npm run build -- served\` in web/, and commit it`,
  );
  process.exitCode = 1;
}

for (const target of process.argv.length > 2 ? process.argv.slice(2) : ["served", "playground"]) {
  if (target === "served") write(EMBEDDED, served());
  else if (target === "playground") write("dist", playground());
  else if (target === "current") requireCurrent(served());
  else throw new Error(`${target} is not served, playground or current`);
}
