/** The TextMate grammar in `editors/`, read by the tokenizer that VS Code uses. */

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { test } from "node:test";

import oniguruma from "vscode-oniguruma";
import textmate from "vscode-textmate";

import vocabulary from "../../crates/whilom-cli/src/lsp/vocabulary.json";
import { type Kind, tokens } from "../src/language/tokens.ts";

const read = (path: string): string => readFileSync(path, "utf8");

await oniguruma.loadWASM(readFileSync("node_modules/vscode-oniguruma/release/onig.wasm"));
const manifest = JSON.parse(read("../editors/package.json")) as {
  contributes: { grammars: [{ scopeName: string; path: string }] };
};
const [{ scopeName, path }] = manifest.contributes.grammars;
const grammar = await new textmate.Registry({
  onigLib: Promise.resolve(oniguruma),
  loadGrammar: () => Promise.resolve(textmate.parseRawGrammar(read(`../editors/${path}`), path)),
}).loadGrammar(scopeName);

/** Each piece of a text with its innermost scope. */
function scoped(text: string): { piece: string; scope: string; from: number }[] {
  assert.ok(grammar);
  let [stack, offset] = [textmate.INITIAL, 0];
  return text.split("\n").flatMap((line) => {
    const [start, { tokens, ruleStack }] = [offset, grammar.tokenizeLine(line, stack)];
    [stack, offset] = [ruleStack, offset + line.length + 1];
    return tokens.map(({ startIndex, endIndex, scopes }) => ({
      piece: line.slice(startIndex, endIndex),
      scope: scopes.at(-1)?.replace(/\.whilom$/, "") ?? "",
      from: start + startIndex,
    }));
  });
}

function shown(text: string): string[] {
  return scoped(text).flatMap(({ piece, scope }) => (scope === "source" ? [] : [`${piece} ${scope}`]));
}

test("each word of the vocabulary has the scope of its group", () => {
  const scopes: Record<keyof typeof vocabulary, string> = {
    operators: "keyword.control",
    readWords: "keyword.other",
    writeWords: "keyword.other",
    constants: "constant.language",
    functions: "support.function",
    literals: "support.function",
  };
  for (const [group, scope] of Object.entries(scopes)) {
    const after = scope === "support.function" ? "(" : "";
    for (const { name } of vocabulary[group as keyof typeof vocabulary]) {
      assert.deepEqual(shown(name + after), [`${name} ${scope}`]);
      assert.deepEqual(shown(`${name}é x_${name}`), [`${name}é string.unquoted`, `x_${name} string.unquoted`]);
    }
  }
});

test("tokens end where the language ends them", () => {
  assert.deepEqual(shown("order(É, ?x, $p, #4, _:0f, 1.5h) during 2023-05."), [
    "order entity.name.function",
    "É variable.other",
    "?x variable.other",
    "$p variable.parameter",
    "#4 constant.other.statement",
    "_:0f constant.other.node",
    "1.5h constant.numeric",
    "during keyword.other",
    "2023-05 constant.numeric.time",
  ]);
  assert.deepEqual(shown("2024-03-01T09:30:00.250+02:00. 2024-03-01 09:30+12h"), [
    "2024-03-01T09:30:00.250+02:00 constant.numeric.time",
    "2024-03-01 09:30 constant.numeric.time",
    "+ keyword.operator",
    "12h constant.numeric",
  ]);
  const last = (text: string): string | undefined => shown(text).at(-1);
  assert.equal(last('"5% \\" open\nX'), "X variable.other");
  assert.equal(last('"5% \\\\" X'), "X variable.other");
  assert.equal(last("/* a\n % */ X"), "X variable.other");
  assert.equal(last("/* a\nX"), "X comment.block");
});

test("the examples and the manual are coloured as the page colours them", () => {
  const scopes: Record<Kind, RegExp> = {
    comment: /^comment/,
    string: /^string\.quoted/,
    literal: /^constant\.(numeric|other|language)/,
    parameter: /^variable\.parameter/,
    variable: /^variable\.other/,
    relation: /^(entity\.name|support)\.function/,
    keyword: /^keyword\.(control|other)/,
    word: /^string\.unquoted/,
    symbol: /^(source|keyword\.operator)/,
  };
  const texts = (folder: string, extension: string): string[] =>
    readdirSync(folder).flatMap((file) => (file.endsWith(extension) ? [read(`${folder}/${file}`)] : []));
  const blocks = texts("../docs", ".md").flatMap((page) => page.match(/(?<=```prolog\n)[^]*?(?=```)/g) ?? []);
  const seen = new Set<Kind>();
  for (const text of [...texts("../examples", ".dl"), ...blocks, "?- p($who)."]) {
    const pieces = scoped(text);
    for (const { kind, from, text: token } of tokens(text)) {
      assert.match(pieces.findLast((piece) => piece.from <= from)?.scope ?? "", scopes[kind], `${token} in\n${text}`);
      seen.add(kind);
    }
  }
  assert.equal(seen.size, Object.keys(scopes).length);
});
