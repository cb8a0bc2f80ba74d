import assert from "node:assert/strict";
import { test } from "node:test";

import { Refusal } from "../src/engine/calls.ts";
import { type Step, unfold } from "../src/inspector/tree.ts";
import { aboutRow, asWritten, holdingAt, ranksByTime } from "../src/language/questions.ts";
import { expectsRelation, statements, tokens } from "../src/language/tokens.ts";
import { showCell } from "../src/language/values.ts";
import { outline } from "../src/rows/outlines.ts";
import { type Span, TIMELINE, parseInstant, readInstant, showInstant, writeInstant } from "../src/time/instants.ts";
import { ticks } from "../src/time/ticks.ts";
import { without } from "../src/time/validity.ts";
import { bounded, scaled } from "../src/time/view.ts";
import { reword } from "../src/views/wording.ts";

const span = (from: string, to: string): Span => ({ from: parseInstant(from) ?? NaN, to: parseInstant(to) ?? NaN });
const labels = (view: Span): string =>
  ticks(view, 6)
    .map(({ label }) => label)
    .join(", ");

test("instants read back as they are written, in any year", () => {
  for (const text of ["-9999-01-01", "-0044-03-15", "0000-02-29", "0099-12-31 23:59", "9999-12-31 23:59:59.999"]) {
    const instant = parseInstant(text) ?? NaN;
    assert.equal(showInstant(instant), text);
    assert.equal(readInstant(writeInstant(instant)), instant);
  }
  assert.equal(parseInstant("2024-03-01T09:30+02:00"), Date.UTC(2024, 2, 1, 7, 30));
  for (const text of ["", "2023-02-29", "2024-13", "03/04/2024", "12345"]) assert.equal(parseInstant(text), undefined);
});

test("ticks fall on the calendar", () => {
  assert.equal(labels(span("1789", "2031")), "1800, 1850, 1900, 1950, 2000");
  assert.equal(labels(span("-0002", "0003")), "-2, -1, 0, 1, 2");
  assert.equal(labels(span("2023-09-10", "2024-08")), "Nov, 2024, Mar, May, Jul");
  assert.equal(labels(span("2024-01-20", "2024-02-20")), "Jan 22, Feb 1, Feb 8, Feb 15");
  assert.equal(labels(span("2024-03-01 10:00", "2024-03-02 10:00")), "12:00, 18:00, Mar 2, 06:00");
  assert.equal(
    labels(span("2024-03-01 09:30:00.997", "2024-03-01 09:30:01.003")),
    ":00.997, :00.998, :00.999, 09:30:01, :01.001, :01.002",
  );
});

test("every zoom has a few ticks, and can be left", () => {
  let [view, zooms] = [bounded({ from: 1e12, to: 1e12 }), 0];
  for (; view.to - view.from < TIMELINE.to - TIMELINE.from && zooms < 1000; zooms++) {
    const count = ticks(view, 10).length;
    assert.ok(count >= 2 && count <= 12, `${count} ticks from ${view.from} to ${view.to}`);
    view = scaled(view, 1.04, 0.3);
  }
  assert.deepEqual(view, TIMELINE);
});

test("an open end is a point, and intervals beyond counting make few shapes", () => {
  const scale = { view: { from: 0, to: 100 }, width: 100 };
  assert.equal(outline(Float64Array.of(20, 900), scale, 0, 10), "M20 10V0H104V10Z");
  assert.equal(outline(Float64Array.of(20, Infinity), scale, 0, 10), "M20 10V0H89L96 5l-7 5Z");
  const many = Float64Array.from({ length: 100_000 }, (_, index) => index / 1000);
  assert.ok(outline(many, scale, 0, 10).split("Z").length < 100);
});

test("what is lost is the earlier validity less the later", () => {
  const lost = (a: number[], b: number[]): number[] => [...without(Float64Array.from(a), Float64Array.from(b))];
  assert.deepEqual(lost([-Infinity, Infinity], [1, 2, 5, Infinity]), [-Infinity, 1, 2, 5]);
  assert.deepEqual(lost([1, 4, 6, Infinity], [0, 4, 5, 7]), [7, Infinity]);
  assert.deepEqual(lost([1, 2], [1, 2]), []);
});

test("only a statement's own dot ends it", () => {
  const text = `p(1.5, "a.b", 2024-03-01T09:30:00.250+02:00). % c.\n/* d. */ q(X) :- p(X), X > 2. ?- q(1)`;
  assert.deepEqual(
    statements(text).map((each) => each.text.slice(0, 4)),
    ["p(1.", "q(X)", "?- q"],
  );
  const kinds = tokens("not from(É, ?x, é) from 3d").filter(({ kind }) => kind !== "symbol");
  assert.deepEqual(
    kinds.map(({ kind }) => kind),
    ["keyword", "relation", "variable", "variable", "word", "keyword", "literal"],
  );
});

test("a row's values are parameters", () => {
  assert.deepEqual(aboutRow('p(X, "X", X). % c', ["X"], ['"), q(']), {
    text: '?- p($v0,"X",$v0).',
    params: { v0: '"), q(' },
  });
  assert.equal(
    aboutRow("?- q(X, _). q(1, 2).", ["X"], [1]).text,
    "q(1, 2).\nexplorer__row(X) :- q(X, _).\n?- explorer__row($v0).",
  );
});

test("a goal's order stays outside the rule that is put around it", () => {
  const query = "order(X, limit), X > 1 order by X desc";
  const rule = "explorer__row(X) :- order(X, limit), X > 1.\n";
  assert.equal(aboutRow(`${query} limit $n.`, ["X"], [2]).text, `${rule}?- explorer__row($v0).`);
  assert.equal(
    holdingAt(query, ["X"], 0).text,
    `${rule}?- explorer__row(X) at $instant, explorer__row(X) order by X desc.`,
  );
  const goals = [query, `${query} limit 3`, "p(X) limit 3", "p(X, _Y) order by _Y", "limit(3), p(_Y)"];
  assert.deepEqual(goals.map(ranksByTime), [false, true, true, true, false]);
});

test("an error in a question is placed in the reader's own text", () => {
  const query = '% é\n?- q("😀", X), X > 1 / 0.\n  q(A, B) :- p(A, B), B < "$v0".';
  const question = aboutRow(query, ["X"], [1]);
  const restated = (line: number, column: number, message: string): string => {
    try {
      return asWritten(query, ["X"], question)(new Refusal({ code: "type", source: "query", line, column, message }));
    } catch (error) {
      const { problem } = error as Refusal;
      return `${problem.line}:${problem.column} ${problem.message}`;
    }
  };
  assert.equal(restated(1, 21, 'in `B < "$v0"`'), '3:23 in `B < "$v0"`');
  assert.equal(restated(2, 36, "in `explorer__row(X) :- q(`"), "2:19 in `q(`");
  assert.equal(restated(3, 4, "`$v0` is not for `explorer__row`"), "2:4 `X` is not for the goal");
});

test("a relation's name starts a formula, and is no argument or operand", () => {
  for (const text of ["", "p(X), ", "not (", "past[0, 1d] ", "N = count : { ", "p(X. ", "h(X) :- (q(X); "])
    assert.ok(expectsRelation(tokens(text)), text);
  for (const text of ["p(", "p(f(X), ", "X = ", "X = (", "p(X) as ", "p(X) from ", "program "])
    assert.ok(!expectsRelation(tokens(text)), text);
});

test("a string has quotes where it could pass for another value", () => {
  const values = [
    "42",
    42,
    "true",
    "",
    " a",
    "a b",
    "2024-01-01",
    { time: "2024-01-01T00:00:00Z" },
    { duration: 5_400_000 },
  ];
  assert.deepEqual(values.map(showCell), [
    '"42"',
    "42",
    '"true"',
    '""',
    '" a"',
    "a b",
    '"2024-01-01"',
    "2024-01-01",
    "90min",
  ]);
});

test("a proof whose tree is exponential unfolds only its top", () => {
  const steps = Array.from({ length: 200 }, (_, step): Step => ({
    step,
    kind: "rule",
    during: [null, null],
    premises: step < 199 ? [step + 1, step + 1] : [],
  }));
  const lines = unfold(steps, [0], { open: new Map(), shown: new Map() });
  assert.ok(lines.length > 20 && lines.length < 50);
  assert.equal(unfold(steps, [0], { open: new Map([[".0", false]]), shown: new Map() }).length, 1);
});

test("a hint gets the page's words, and a user's text never does", () => {
  for (const text of [", or raise --max-growth", ", or raise max_growth"])
    assert.equal(reword({ message: `bound them${text}`, hint: { text, names: ["max_growth"] } }), "bound them");
  const title = { message: 'took "timeout" for a title; skip_lines overrides' };
  assert.equal(reword({ ...title, hint: { text: "skip_lines overrides", names: ["skip_lines"] } }), title.message);
  assert.equal(reword({ message: "violated by X = a, or raise timeout" }), "violated by X = a, or raise timeout");
});
