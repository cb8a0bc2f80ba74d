import type { JSX } from "preact";

import { here } from "../state/place.ts";
import { Resource } from "../state/resource.ts";
import { schema } from "../state/schema.ts";
import { asOf } from "../state/store.ts";
import { Code } from "./Code.tsx";
import { Notice, Pending } from "./Notice.tsx";
import { RuleGraph } from "./RuleGraph.tsx";

const graph = new Resource(
  () => (here.view.value === "rules" ? asOf.value : undefined),
  (state, job) => job.call("graph", state),
);

/** A program's text keeps the indent of the block that it stood in. */
function dedented(text: string): string {
  const lines = text.trim().split("\n");
  const indents = lines.slice(1).flatMap((line) => (line.trim() === "" ? [] : [line.search(/\S/)]));
  const least = indents.reduce((a, b) => Math.min(a, b), Infinity);
  return lines.map((line, index) => (index === 0 ? line : line.slice(least))).join("\n");
}

export function RulesView(): JSX.Element {
  const [drawn, programs] = [graph.result.value, schema.result.value?.programs];
  if (!drawn || !programs) return <Pending problem={graph.problem.value ?? schema.problem.value} />;
  if (programs.length === 0) {
    return (
      <Notice title={`No rules as of transaction ${drawn.tx}`}>
        <p>
          Rules are stored in a <code>program</code>, and have versions as facts do.
        </p>
      </Notice>
    );
  }
  return (
    <div class="document">
      <RuleGraph graph={drawn} />
      {programs.map(({ name, text }) => (
        <section key={name}>
          <h2>Program {name}</h2>
          <pre>
            <Code text={dedented(text)} />
          </pre>
        </section>
      ))}
    </div>
  );
}
