// Passes calls on to `whilom serve`. The worker's name is the token.

import { parse, stringify } from "#api/json.ts";

import { answerWith } from "../engine/answering.ts";
import { type Problem, Refusal } from "../engine/calls.ts";

const UNREACHABLE: Problem = { code: "io", message: "the server does not answer: is `whilom serve` still running?" };

answerWith(async (verb, args, signal) => {
  const headers = { Authorization: `Bearer ${self.name}`, "Content-Type": "application/json" };
  const response = await fetch(`api/${verb}`, { method: "POST", headers, body: stringify(args), signal }).catch(() => {
    throw new Refusal(UNREACHABLE);
  });
  const reply = parse(await response.text());
  if (!response.ok) throw new Refusal((reply as { error: Problem }).error);
  return reply;
});
