import type { JSX } from "preact";
import { useState } from "preact/hooks";

interface Props {
  label: string;
  value: string;
  hint: string;
  /** What to say of a text that cannot be read. */
  advice: string;
  /** Acts on the text, unless it cannot be read. */
  accept: (text: string) => boolean;
}

/** Shows a clock's reading, and takes a new one on Enter. */
export function Field({ label, value, hint, advice, accept }: Props): JSX.Element {
  const [typed, setTyped] = useState<string>();

  function submit({ currentTarget: input }: { currentTarget: HTMLInputElement }): void {
    if (accept(input.value.trim())) return setTyped(undefined);
    input.setCustomValidity(advice);
    input.reportValidity();
  }

  return (
    <input
      type="text"
      aria-label={label}
      placeholder={hint}
      spellcheck={false}
      autocomplete="off"
      value={typed ?? value}
      onInput={({ currentTarget: input }) => {
        input.setCustomValidity("");
        setTyped(input.value);
      }}
      onKeyDown={(event) => event.key === "Enter" && submit(event)}
      onBlur={({ currentTarget: input }) => {
        if (typed !== undefined) accept(typed.trim());
        input.setCustomValidity("");
        setTyped(undefined);
      }}
    />
  );
}
