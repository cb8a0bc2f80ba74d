// How the page stands with its server.

import type { JSX } from "preact";

import { connection, isWritable, status } from "../state/store.ts";

export function Store(): JSX.Element | null {
  if (!status.value) return null;
  const isLive = connection.value === "live";
  return (
    <p class="store">
      <b title={status.value.name}>{status.value.name}</b>
      {!isWritable.value && <span class="badge">read-only</span>}
      <span class={isLive ? "live" : "offline"}>{isLive ? "Live" : "Offline"}</span>
    </p>
  );
}

export function Outage(): JSX.Element | null {
  const state = connection.value;
  if (state !== "lost" && (state !== "refused" || !status.value)) return null;
  return (
    <p class="banner" role="alert">
      {state === "lost"
        ? "The server does not answer, so this page may be out of date. Trying again…"
        : "The server no longer accepts this page's token. Open the address that it printed."}
    </p>
  );
}
