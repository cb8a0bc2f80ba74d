// Passes calls on to `whilom serve`. The worker's name is the token.

import { parse, stringify } from "#api/json.ts";

import { answerWith } from "../engine/answering.ts";
import { type Problem, Refusal } from "../engine/calls.ts";

const UNANSWERED: Problem = {
  code: "io",
  message: "the server does not answer: is `whilom serve` still running?",
  isUnanswered: true,
};

async function post(verb: string, body: string, signal: AbortSignal): Promise<{ ok: boolean; reply: unknown }> {
  const headers = { Authorization: `Bearer ${self.name}`, "Content-Type": "application/json" };
  const response = await fetch(`api/${verb}`, { method: "POST", headers, body, signal });
  return { ok: response.ok, reply: parse(await response.text()) };
}

answerWith(async ({ name, args }, signal) => {
  // A reply that breaks off, or that is a proxy's own, is as good as none.
  const { ok, reply } = await post(name, stringify(args), signal).catch(() => {
    throw new Refusal(UNANSWERED);
  });
  if (!ok) throw new Refusal((reply as { error?: Problem }).error ?? UNANSWERED);
  return reply;
});
