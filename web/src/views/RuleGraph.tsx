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

interface Link {
  from: string;
  to: string;
  kinds: Edge["kind"][];
}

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

/** One arrow for each pair of nodes, with a word for each way of reading but the plain one. */
function arrowsOf(edges: Edge[]): Link[] {
  const links = new Map<string, Link>();
  for (const { from, to, kind } of edges) {
    const link = links.get(`${from}>${to}`) ?? { from, to, kinds: [] };
    if (kind !== "positive") link.kinds.push(kind);
    links.set(`${from}>${to}`, link);
  }
  return [...links.values()];
}

function wordsOf({ kinds }: Link): string {
  return kinds.map((kind) => EDGE_WORDS[kind]).join(", ");
}

/** All nodes are equally wide, so that no arrow passes under a neighbour of the one that it is bound for. */
function arrange(nodes: Node[], links: Link[]): Drawing {
  const drawing: Drawing = new Graph();
  const width = Math.max(...nodes.map((node) => Math.max(node.name.length * 7.9, caption(node).length * 6))) + 32;
  drawing.setGraph({ rankdir: "LR", nodesep: 24, ranksep: 130, edgesep: 16, marginx: 8, marginy: 22 });
  for (const { id } of nodes) drawing.setNode(id, { width, height: NODE_HEIGHT });
  for (const { from, to } of links) if (from !== to) drawing.setEdge(from, to, {});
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

function Arrow({ link, drawing }: { link: Link; drawing: Drawing }): JSX.Element {
  const { from, to } = link;
  const side = (id: string, sign: number): Point => {
    const { x = 0, y = 0, width } = drawing.node(id);
    return { x: x + (sign * width) / 2, y };
  };
  if (from === to) {
    const { x, y } = side(from, 0);
    return <path class="edge" d={`M${x + 12} ${y - NODE_HEIGHT / 2}c4-22-28-22-24-1`} marker-end="url(#arrow)" />;
  }
  const direction = Math.sign(side(to, 0).x - side(from, 0).x);
  const [start, end] = [side(from, direction), side(to, -direction)];
  // The layout gives a point in each gap between columns, and one in each column that the arrow must cross.
  const crossings = (drawing.edge(from, to).points ?? []).slice(1, -1).filter((_, index) => index % 2 === 1);
  const half = (direction * drawing.node(from).width) / 2;
  const between = crossings.flatMap(({ x, y }) => [
    { x: x - half, y },
    { x: x + half, y },
  ]);
  const last = between.at(-1) ?? start;
  return (
    <>
      <path class={`edge ${link.kinds.join(" ")}`} d={curve([start, ...between, end])} marker-end="url(#arrow)" />
      <text class="edge-word" x={last.x + 0.7 * (end.x - last.x)} y={last.y + 0.87 * (end.y - last.y) + 4}>
        {wordsOf(link)}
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
  const links = arrowsOf(edges);
  const isTooLarge = nodes.length > MOST.nodes || edges.length > MOST.edges;
  const drawing = useMemo(
    () => (isTooLarge || nodes.length === 0 ? undefined : arrange(nodes, links)),
    [JSON.stringify([nodes, edges])],
  );
  const { width = 0, height = 0 } = drawing?.graph() ?? {};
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
          <svg
            viewBox={`0 0 ${width} ${height}`}
            style={{ "--width": `${width}px` }}
            role="group"
            aria-label="Rule graph"
          >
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
              {links.map((link) => (
                <Arrow link={link} drawing={drawing} />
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
