// The engine counts lines and code points from 1, and JavaScript counts UTF-16 units from 0.

export function offsetOf(text: string, line: number, column: number): number {
  const lines = text.split("\n");
  return [...lines.slice(0, line - 1), [...(lines[line - 1] ?? "")].slice(0, column - 1).join("")].join("\n").length;
}

export function placeAt(text: string, offset: number): { line: number; column: number } {
  const lines = text.slice(0, offset).split("\n");
  return { line: lines.length, column: [...(lines.at(-1) ?? "")].length + 1 };
}
