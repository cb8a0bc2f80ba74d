// The engine's messages advise options by name. Here each becomes a control that the page has, or is left out.

/** An option as any surface spells it: `--allow-drop` or `allow_drop`, in backticks or not. */
function option(name: string): string {
  return `\`?(?:--)?(?:${name.replaceAll("_", "[-_]")})\`?`;
}

/** The import form's fields have these names. */
const IMPORT_OPTIONS =
  "relation|valid_from|valid_to|time_format|skip_incomplete|no_header|skip_lines|delimiter|decimal|encoding|file_format";

/** Advice ends a message, so a user's own text, which comes before it, is never taken for any. */
const ENDINGS: [pattern: string, instead: string][] = [
  [`, or raise ${option("timeout|memory|max_growth")}`, ""],
  [`: take it in parts, with ${option("limit")} and ${option("offset")}`, ": ask for less"],
  [`: bind the parameter[^"]*`, ": write the value in its place"],
  [`: add ${option("rules_as_of")}[^"]*`, ""],
  [`, or pass ${option("allow_drop")}`, ", or allow the constraint to change"],
  [`; to store a new constraint that the data breaks, pass ${option("allow_existing")}`, ""],
  [`\\. Go on with restore[^"]*`, ""],
];

export function namesOption(message: string, name: string): boolean {
  return new RegExp(`${option(name)}[^"]*$`).test(message);
}

export function reword(message: string): string {
  const ended = ENDINGS.reduce((text, [pattern, instead]) => text.replace(new RegExp(`${pattern}$`), instead), message);
  // What stands in quotes or backticks is matched first, and stays as it is.
  const pieces = new RegExp(
    `("(?:[^"\\\\]|\\\\.)*"|\`[^\`]*\`)|--(admin|write)\\b|--(${IMPORT_OPTIONS.replaceAll("_", "-")})\\b`,
    "g",
  );
  return ended.replace(pieces, (_, quoted?: string, right?: string, field?: string) => {
    return quoted ?? (right ? `\`whilom serve --${right}\`` : `\`${field?.replaceAll("-", "_")}\``);
  });
}
