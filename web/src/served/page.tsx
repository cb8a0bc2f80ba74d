// The page that `whilom serve` has built in.

import { render } from "preact";

import type { Reply } from "../engine/calls.ts";
import { startWorker } from "../engine/client.ts";
import { recall, remember } from "../state/remembered.ts";
import { connection, learn } from "../state/store.ts";
import { App } from "../views/App.tsx";
import { Closed, Outage, Store } from "./Server.tsx";

/** Takes the token out of the address, so that a link to what is on show can be passed on. */
async function takeToken(): Promise<string> {
  const given = new URLSearchParams(location.search).get("token");
  if (given === null) return recall("token");
  history.replaceState(null, "", location.pathname + location.hash);
  // The link may be from an earlier run of the server, while the browser has this run's token.
  const response = await fetch(`.?${new URLSearchParams({ token: given })}`, { method: "HEAD" }).catch(() => undefined);
  if (response?.status === 401) return recall("token");
  if (response?.ok) remember("token", given);
  return given;
}

const token = await takeToken();
let events: EventSource | undefined;

/** A hidden tab gives its connection up, since a browser allows only six to a host. */
function followCommits(): void {
  events?.close();
  if (document.hidden && events) return;
  const source = (events = new EventSource(`api/events?${new URLSearchParams({ token })}`));
  source.onmessage = ({ data }: MessageEvent<string>) => {
    connection.value = "live";
    learn(JSON.parse(data) as Reply<"status">);
  };
  source.addEventListener("failure", () => (connection.value = "unreadable"));
  // The browser tries again by itself, unless the server has answered with a refusal.
  source.onerror = () => (connection.value = source.readyState === EventSource.CLOSED ? "refused" : "lost");
}

startWorker(token);
followCommits();
document.addEventListener("visibilitychange", followCommits);
render(<App tools={<Store />} banner={<Outage />} closed={<Closed />} />, document.body);
