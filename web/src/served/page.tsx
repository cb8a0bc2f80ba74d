// The page that `whilom serve` has built in.

import { render } from "preact";

import type { Reply } from "../engine/calls.ts";
import { startWorker } from "../engine/client.ts";
import { connection, learn } from "../state/store.ts";
import { App } from "../views/App.tsx";
import { Outage, Store } from "./Server.tsx";

/** Takes the token out of the address, so that a link to what is on show can be passed on. */
function takeToken(): string {
  const given = new URLSearchParams(location.search).get("token");
  if (given !== null) {
    localStorage.setItem("token", given);
    history.replaceState(null, "", location.pathname + location.hash);
  }
  return localStorage.getItem("token") ?? "";
}

const token = takeToken();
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
render(<App tools={<Store />} banner={<Outage />} />, document.body);
