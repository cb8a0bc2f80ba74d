/** JSON that rounds no number. A long integer is a `bigint`, and any other long number is `{ number: "digits" }`. */

/** Sixteen digits where a number can start. Only a text with those can hold a number that would be rounded. */
const LONG_DIGITS = /(?:^|[\s:,[-])\d[\d.]{15}/;

/** No object of whilom's has this key, and a string cannot pass for an object. */
const MARK = "\u0000integer";

/** As `JSON.parse`, but it keeps the digits of each number that no `number` holds. */
export function parse(text: string): unknown {
  const marked = LONG_DIGITS.test(text) ? markLongNumbers(text) : text;
  if (marked.length === text.length) return JSON.parse(text);
  return JSON.parse(marked, (_, value: unknown) =>
    typeof value === "object" && value !== null && MARK in value && Array.isArray(value[MARK])
      ? BigInt(value[MARK][0] as string)
      : value,
  );
}

function markLongNumbers(text: string): string {
  const tokens = /\\.|"|-?\d[\d.eE+-]{15,}/g;
  let isInString = false;
  return text.replace(tokens, (token) => {
    if (token === '"') isInString = !isInString;
    if (isInString || token === '"') return token;
    if (!/^-?\d+$/.test(token))
      return digitsOf(token) === digitsOf(String(Number(token))) ? token : `{"number":"${token}"}`;
    return Number.isSafeInteger(Number(token)) ? token : `{${JSON.stringify(MARK)}:["${token}"]}`;
  });
}

/** The significant digits of a number's text. */
function digitsOf(number: string): string {
  return number.replace(/e.*|\D/gi, "").replace(/^0+|0+$/g, "");
}

/** As `JSON.stringify`, but it writes a `bigint`, and throws a `RangeError` on a number that would change on the way. */
export function stringify(value: unknown): string {
  if (typeof value === "bigint") return value.toString();
  if (typeof value === "number") return spellNumber(value);
  if (value === undefined || value === null) return "null";
  if (typeof value === "function" || typeof value === "symbol") throw new RangeError(`JSON has no ${typeof value}`);
  if (typeof value !== "object") return JSON.stringify(value);
  if (value instanceof Date) return JSON.stringify(spellTime(value));
  if (Array.isArray(value)) return `[${value.map(stringify).join(",")}]`;
  const fields = Object.entries(value).map(([key, field]) => `${JSON.stringify(key)}:${stringify(field)}`);
  return `{${fields.join(",")}}`;
}

/** A finite time of whilom's as a `Date`, which wants six digits in a year before 0 where whilom has four. */
export function readTime(time: string): Date {
  return new Date(time.startsWith("-") ? `-00${time.slice(1)}` : time);
}

/** A `Date` as a time of whilom's. It throws a `RangeError` on one that holds no time. */
export function spellTime(date: Date): string {
  return date.toISOString().replace(/^-00/, "-");
}

function spellNumber(number: number): string {
  if (!Number.isFinite(number)) throw new RangeError(`${String(number)} is not a value: numbers are finite`);
  if (Math.abs(number) <= Number.MAX_SAFE_INTEGER) return String(number);
  if (Math.abs(number) >= 2 ** 63) return number.toExponential();
  throw new RangeError(`${String(number)} is beyond 2^53, so it may have been rounded: pass a bigint`);
}
