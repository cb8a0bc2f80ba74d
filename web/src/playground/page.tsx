// The page with no server.

import { render } from "preact";

import { startWorker } from "../engine/client.ts";
import { App } from "../views/App.tsx";
import { Importer, acceptDrops } from "./Importer.tsx";
import { followStores } from "./stores.ts";
import { Guide, Tools, Trouble } from "./Tools.tsx";

startWorker("playground");
followStores();
acceptDrops();
render(
  <>
    <App tools={<Tools />} banner={<Trouble />} guide={<Guide />} />
    <Importer />
  </>,
  document.body,
);
