// The page with no server.

import { render } from "preact";

import { startWorker } from "../engine/client.ts";
import { place } from "../state/place.ts";
import { App } from "../views/App.tsx";
import { Importer, acceptDrops } from "./Importer.tsx";
import { followStores } from "./stores.ts";
import { Banners, Closed, Guide, Tools } from "./Tools.tsx";

startWorker("playground", () => place.peek().store);
followStores();
acceptDrops();
render(
  <>
    <App tools={<Tools />} banner={<Banners />} closed={<Closed />} guide={<Guide />} />
    <Importer />
  </>,
  document.body,
);
