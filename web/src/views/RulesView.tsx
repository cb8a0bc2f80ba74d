import type { JSX } from "preact";

import { here } from "../state/place.ts";
import { Resource } from "../state/resource.ts";

import { asOf } from "../state/store.ts";
import { Code } from "./Code.tsx";
import { Notice, Pending } from "./Notice.tsx";
import { RuleGraph } from "./RuleGraph.tsx";

const rules = new Resource(
  () => (here.view.value === "rules" ? asOf.value : undefined),
  async (state, job) => {
    const [graph, { programs }] = await Promise.all([job.call("graph", state), job.call("schema", state)]);
    for (const program of programs) program.text = (await job.call("format", { text: program.text })).text.trim();
    return { graph, programs };
  },
);

export function RulesView(): JSX.Element {
  if (!rules.result.value) return <Pending problem={rules.problem.value} />;
  const { graph, programs } = rules.result.value;
  if (programs.length === 0) {
    return (
      <Notice title={`No rules as of transaction ${graph.tx}`}>
        <p>
          Rules are stored in a <code>program</code>, and have versions as facts do.
        </p>
      </Notice>
    );
  }
  return (
    <div class="document">
      <RuleGraph graph={graph} />
      {programs.map(({ name, text }) => (
        <section key={name}>
          <h2>Program {name}</h2>
          <pre>
            <Code text={text} />
          </pre>
        </section>
      ))}
    </div>
  );
}
