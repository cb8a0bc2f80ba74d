/** A text that no other tab or browser comes up with. `crypto.randomUUID` is missing on a page served by plain HTTP. */
export function uniqueId(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
