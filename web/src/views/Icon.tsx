import type { JSX } from "preact";

const PATHS = {
  earlier: "M10 3.5 5.5 8l4.5 4.5",
  later: "M6 3.5 10.5 8 6 12.5",
  close: "M4 4l8 8M12 4l-8 8",
  in: "M3.5 8h9M8 3.5v9",
  out: "M3.5 8h9",
  fit: "M2.5 4v8M13.5 4v8M5 8h6M6.5 6.5 5 8l1.5 1.5M9.5 6.5 11 8 9.5 9.5",
  theme: "M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11v11M8 5.5h4.5M8 8h5.5M8 10.5h4.5",
};

type Name = keyof typeof PATHS;

export function Icon({ name }: { name: Name }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

interface Props {
  icon: Name;
  label: string;
  /** With none, the button does nothing, but keeps the focus. */
  onClick: (() => void) | undefined;
}

export function IconButton({ icon, label, onClick }: Props): JSX.Element {
  return (
    <button type="button" class="plain" aria-label={label} title={label} aria-disabled={!onClick} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}
