// The browsers that the tests drive, as the system has them. `ONLY=firefox` leaves the other out.
//
// An unpatched Firefox is driven over WebDriver BiDi. Playwright is pinned to 1.64, since later ones open each
// context with `emulation.setMediaFeaturesOverride`, a command that Firefox 153 lacks.

import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { after, describe } from "node:test";

import { type Browser, type BrowserContext, type BrowserContextOptions, chromium, firefox } from "playwright-core";

export type BrowserName = "chromium" | "firefox";
type Preferences = Record<string, string | number | boolean>;

export interface Setup extends BrowserContextOptions {
  /** Firefox's `about:config`. Each distinct set costs a launch. */
  preferences?: Preferences;
}

const NAMES: BrowserName[] = ["chromium", "firefox"];

/** Playwright turns off updates and telemetry. These are what would still use the network. */
const OFFLINE: Preferences = {
  "browser.region.network.url": "",
  "dom.push.connection.enabled": false,
  "extensions.systemAddon.update.enabled": false,
  "network.captive-portal-service.enabled": false,
  "network.dns.disablePrefetch": true,
  "services.settings.server": "data:,#remote-settings-dummy/v1",
  "toolkit.telemetry.enabled": false,
};
const DARK: Preferences = { "layout.css.prefers-color-scheme.content-override": 0 };

/** Where both browsers put what they download. */
export const DOWNLOADS = mkdtempSync(join(tmpdir(), "whilom-downloads-"));
process.on("exit", () => rmSync(DOWNLOADS, { recursive: true, force: true }));

function onPath(...names: string[]): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const found = names.flatMap((name) => folders.map((folder) => join(folder, name))).find((path) => existsSync(path));
  if (!found) throw new Error(`the tests need \`${names[0]}\` on PATH`);
  return found;
}

export function launch(name: BrowserName, preferences: Preferences = {}): Promise<Browser> {
  if (name === "chromium") {
    return chromium.launch({
      executablePath: onPath("chromium"),
      downloadsPath: DOWNLOADS,
      args: ["--disable-gpu", "--disable-quic"],
    });
  }
  return firefox.launch({
    channel: "moz-firefox",
    executablePath: onPath("firefox-esr", "firefox"),
    downloadsPath: DOWNLOADS,
    firefoxUserPrefs: { ...OFFLINE, ...preferences },
    // Without it, Firefox ignores the preference for its settings server.
    env: { ...process.env, MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" },
  });
}

const running = new Map<string, Promise<Browser>>();

/** A profile of its own, in a browser that is launched when it is first needed. */
export async function newContext(name: BrowserName, { preferences, ...options }: Setup): Promise<BrowserContext> {
  const wanted = name === "firefox" ? { ...preferences, ...(options.colorScheme === "dark" && DARK) } : {};
  const key = name + JSON.stringify(wanted);
  const browser = running.get(key) ?? launch(name, wanted);
  running.set(key, browser);
  return (await browser).newContext(options);
}

async function closeAll(): Promise<void> {
  const browsers = [...running.values()];
  running.clear();
  await Promise.all(browsers.map(async (browser) => (await browser).close()));
}

/** Defines tests once for each browser. */
export function inEachBrowser(define: (browser: BrowserName) => void): void {
  const chosen = NAMES.filter((name) => name === (process.env.ONLY ?? name));
  if (chosen.length === 0) throw new Error("ONLY must be chromium or firefox");
  for (const name of chosen) {
    describe(name, () => {
      after(closeAll);
      define(name);
    });
  }
}
