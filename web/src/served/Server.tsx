// How the page stands with its server.

import type { JSX } from "preact";

import { connection, isWritable, status } from "../state/store.ts";
import { Notice, Pending } from "../views/Notice.tsx";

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

const OUTAGES: Partial<Record<typeof connection.value, string>> = {
  lost: "The server does not answer, so this page may be out of date. Trying again…",
  unreadable: "The server cannot read the store, so this page may be out of date. “whilom verify” says why.",
  refused: "The server no longer accepts this page's token. Open the address that it printed.",
};

export function Outage(): JSX.Element | null {
  const message = OUTAGES[connection.value];
  if (message === undefined || (connection.value === "refused" && !status.value)) return null;
  return (
    <p class="banner" role="alert">
      {message}
    </p>
  );
}

export function Closed(): JSX.Element {
  if (connection.value !== "refused") return <Pending problem={undefined} />;
  return (
    <Notice title="This page needs the server's token">
      <p>
        Open the address that <code>whilom serve</code> printed, with its <code>?token=</code>. This browser can then
        open links to the page for as long as that server runs.
      </p>
    </Notice>
  );
}
