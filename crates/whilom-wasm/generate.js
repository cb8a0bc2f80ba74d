// Prints js/generated.ts, given the schema of whilom-protocol. `.ci/generate` runs this.

import { stdin, stdout } from "node:process";
import { json } from "node:stream/consumers";

import { compile } from "json-schema-to-typescript";

const { requests, replies, $defs } = await json(stdin);

/** @type {(title: string | undefined, properties: object) => object} */
const record = (title, properties) => ({ title, type: "object", properties, required: Object.keys(properties) });

// A long number is a `bigint` or has its digits as text, and a tuple's parts have names. JSON Schema can say neither.
$defs.Value = {
  tsType: `number | bigint | string | boolean | { time: Time } | { duration: number | bigint | "inf" | "-inf" }
    | { statement: number | bigint } | { node: string } | { number: string } | Value[] | null`,
};
$defs.Interval = { tsType: "[from: Time | null, to: Time | null]" };
$defs.HistoryRow.properties.tx = { tsType: "[first: number, end: number | null]" };
$defs.Report.properties.statements = { tsType: "Record<string, { statement: number }>" };
replies.explain = { allOf: [replies.explain, record(undefined, { explain: { $ref: "#/$defs/Explanation" } })] };
// So that `tx` tells a report from the outcome of a text with no write.
$defs.Outcome.anyOf[1].properties.tx = { tsType: "undefined" };

const protocol = record("Protocol", {
  requests: record("Requests", requests),
  replies: record("Replies", replies),
  error: { $ref: "#/$defs/Failure" },
});

// The comments are Rust's, and speak of its types. The manual describes the JSON.
const schema = JSON.parse(
  JSON.stringify({ ...protocol, $defs }, (key, it) => (key === "description" ? undefined : it)),
);
const options = {
  additionalProperties: false,
  bannerComment: "// `.ci/generate` makes this from the requests and replies in whilom-protocol.",
  style: { printWidth: 120, bracketSpacing: true },
};
stdout.write(await compile(schema, "Protocol", options));
