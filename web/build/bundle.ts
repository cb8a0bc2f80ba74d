import { existsSync, readFileSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";

import { buildSync } from "esbuild";

import type { Example } from "../src/playground/examples.ts";

export type Files = Map<string, Buffer>;

const EXAMPLES = "../examples";
const WASM = "../crates/whilom-wasm/dist/whilom.wasm";

function policy(scripts: string): string {
  const own = ["style-src", "img-src", "connect-src", "worker-src"].map((kind) => `${kind} 'self'`);
  return ["default-src 'none'", `script-src ${scripts}`, ...own, "base-uri 'none'", "form-action 'none'"].join("; ");
}

/** The licence of each package that the bundle has code from. */
function licences(inputs: string[]): string {
  const folders = new Set(inputs.flatMap((path) => /^node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const notices = [...folders].sort().map((folder) => {
    const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    if (!file) throw new Error(`${folder} has no licence file`);
    return `## ${folder.replace("node_modules/", "")}\n\n${readFileSync(join(folder, file), "utf8").trim()}\n`;
  });
  return ["# The libraries in this page\n", ...notices].join("\n");
}

function bundle(folder: string, scripts: string, define: Record<string, string> = {}): Files {
  const { outputFiles, metafile } = buildSync({
    entryPoints: [
      { in: `src/${folder}/page.tsx`, out: "page" },
      { in: `src/${folder}/worker.ts`, out: "worker" },
      { in: "src/styles/page.css", out: "page" },
    ],
    outdir: "dist",
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2023",
    legalComments: "none",
    banner: { js: "/* Built from web/. The bundled libraries' licences are in LICENSES.txt. */" },
    define,
    metafile: true,
    write: false,
  });
  return new Map([
    ...outputFiles.map(({ path, contents }) => [basename(path), Buffer.from(contents)] as const),
    ["index.html", Buffer.from(readFileSync("src/index.html", "utf8").replace("POLICY", policy(scripts)))],
    ["icon.svg", readFileSync("src/icon.svg")],
    ["LICENSES.txt", Buffer.from(licences(Object.keys(metafile.inputs)))],
  ]);
}

function examples(): Example[] {
  const text = (...path: string[]): string => readFileSync(join(EXAMPLES, ...path), "utf8");
  const names = readdirSync(EXAMPLES).flatMap((file) => /^(.*)\.dl$/.exec(file)?.[1] ?? []);
  return names.sort().map((name) => {
    const files = existsSync(join(EXAMPLES, name)) ? readdirSync(join(EXAMPLES, name)).sort() : [];
    return { name, script: text(`${name}.dl`), files: files.map((file) => ({ name: file, text: text(name, file) })) };
  });
}

export function served(): Files {
  return bundle("served", "'self'");
}

export function playground(): Files {
  if (!existsSync(WASM)) throw new Error("the playground needs the engine: run crates/whilom-wasm/build first");
  const files = bundle("playground", "'self' 'wasm-unsafe-eval'", { EXAMPLES: JSON.stringify(examples()) });
  files.set("THIRD-PARTY-LICENSES.txt", readFileSync(join(dirname(WASM), "THIRD-PARTY-LICENSES.txt")));
  return files.set("whilom.wasm", readFileSync(WASM));
}
