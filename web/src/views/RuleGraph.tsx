import { type EdgeLabel, Graph, type GraphLabel, type NodeLabel, type Point, layout } from "@dagrejs/dagre";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import type { Reply } from "../engine/calls.ts";
import { atom } from "../language/relations.ts";
import { counted } from "../language/values.ts";
import { go } from "../state/place.ts";
import { relations } from "../state/schema.ts";
import { ask } from "./AnswerView.tsx";
import { onKeys } from "./keys.ts";

type Dependencies = Reply<"graph">;
type Node = Dependencies["nodes"][number];
type Edge = Dependencies["edges"][number];
type Drawing = Graph<GraphLabel, NodeLabel, EdgeLabel>;

const MOST = { nodes: 300, edges: 900 };
const NODE_HEIGHT = 46;
const EDGE_WORDS: Record<Edge["kind"], string> = {
  positive: "",
  negated: "not",
  aggregated: "aggregate",
  episode: "from … to",
};

function caption({ kind, recursive, materialized }: Node): string {
  return [recursive ? "recursive" : kind, materialized && "materialized"].filter(Boolean).join(", ");
}

function arrange({ nodes, edges }: Dependencies): Drawing {
  const drawing: Drawing = new Graph({ multigraph: true });
  drawing.setGraph({ rankdir: "LR", nodesep: 22, ranksep: 70, marginx: 8, marginy: 22 });
  for (const node of nodes) {
    drawing.setNode(node.id, {
      width: Math.max(node.name.length * 7.9, caption(node).length * 6) + 32,
      height: NODE_HEIGHT,
    });
  }
  for (const { from, to, kind } of edges.filter(({ from, to }) => from !== to)) {
    drawing.setEdge(from, to, { width: EDGE_WORDS[kind].length * 6, height: 12, labelpos: "c" }, kind);
  }
  layout(drawing);
  return drawing;
}

/** Through the points, leaving and reaching each of them level. */
function curve(points: Point[]): string {
  const parts = points.map(({ x, y }, index) => {
    const last = points[index - 1];
    return last ? `C${(last.x + x) / 2} ${last.y} ${(last.x + x) / 2} ${y} ${x} ${y}` : `M${x} ${y}`;
  });
  return parts.join("");
}

function Arrow({ edge: { from, to, kind }, drawing }: { edge: Edge; drawing: Drawing }): JSX.Element {
  const side = (id: string, sign: number): Point => {
    const { x = 0, y = 0, width } = drawing.node(id);
    return { x: x + (sign * width) / 2, y };
  };
  if (from === to) {
    const { x, y } = side(from, 0);
    return <path class="edge" d={`M${x + 12} ${y - NODE_HEIGHT / 2}c4-22-28-22-24-1`} marker-end="url(#arrow)" />;
  }
  const { points = [], x, y } = drawing.edge(from, to, kind);
  const direction = Math.sign(side(to, 0).x - side(from, 0).x);
  const path = curve([side(from, direction), ...points.slice(1, -1), side(to, -direction)]);
  return (
    <>
      <path class={`edge ${kind}`} d={path} marker-end="url(#arrow)" />
      <text class={`edge-word ${kind}`} x={x} y={(y ?? 0) + 4}>
        {EDGE_WORDS[kind]}
      </text>
    </>
  );
}

function Box({
  node,
  reads,
  place: { x = 0, y = 0, width },
}: {
  node: Node;
  reads: string[];
  place: NodeLabel;
}): JSX.Element {
  function open(): void {
    const variables = relations.value.find(({ name }) => name === node.name)?.variables;
    if (node.kind === "constraint") go({ view: "violations" });
    else if (variables) ask(atom(node.name, variables));
  }
  const label = `${node.name}, ${caption(node)}${reads.length > 0 ? `, reads ${reads.join(", ")}` : ""}`;
  return (
    <g
      class={`node ${node.kind}`}
      transform={`translate(${x} ${y})`}
      role="link"
      tabindex={0}
      aria-label={label}
      onClick={open}
      onKeyDown={onKeys({ Enter: open })}
    >
      <title>{node.rules.join("\n") || node.name}</title>
      <rect x={-width / 2} y={-NODE_HEIGHT / 2} width={width} height={NODE_HEIGHT} rx={8} />
      <text y={-3}>{node.name}</text>
      <text y={13} class="caption">
        {caption(node)}
      </text>
    </g>
  );
}

export function RuleGraph({ graph }: { graph: Dependencies }): JSX.Element {
  const { nodes, edges } = graph;
  const isTooLarge = nodes.length > MOST.nodes || edges.length > MOST.edges;
  const drawing = useMemo(
    () => (isTooLarge || nodes.length === 0 ? undefined : arrange(graph)),
    [JSON.stringify([nodes, edges])],
  );
  const readBy = (id: string): string[] =>
    edges.filter(({ to }) => to === id).map(({ from, kind }) => `${EDGE_WORDS[kind]} ${from}`.trim());
  return (
    <section>
      <h2>
        Rule graph <span>An arrow runs from a relation to what reads it</span>
      </h2>
      {isTooLarge && (
        <p>
          With {counted(nodes.length, "node")} and {counted(edges.length, "arrow")} it is too large to draw here.{" "}
          <code>whilom graph</code> writes it as DOT.
        </p>
      )}
      {drawing && (
        <div class="graph">
          <svg width={drawing.graph().width} height={drawing.graph().height} role="group" aria-label="Rule graph">
            <marker
              id="arrow"
              viewBox="0 0 8 8"
              refX={8}
              refY={4}
              markerWidth={8}
              markerHeight={8}
              markerUnits="userSpaceOnUse"
              orient="auto"
            >
              <path d="M0 0l8 4-8 4z" />
            </marker>
            <g aria-hidden="true">
              {edges.map((edge) => (
                <Arrow edge={edge} drawing={drawing} />
              ))}
            </g>
            {nodes.map((node) => (
              <Box key={node.id} node={node} reads={readBy(node.id)} place={drawing.node(node.id)} />
            ))}
          </svg>
        </div>
      )}
    </section>
  );
}
