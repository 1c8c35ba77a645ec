// Import `test` from here. It fails on a page error, a breach of the content security policy, or a request to
// anywhere but the agent.
import { existsSync } from "node:fs";
import { test as base, expect, type BrowserContext, type Page } from "@playwright/test";
import { Cluster } from "./cluster";

export { expect };
export { jobFile, type Cluster } from "./cluster";
export * from "./steps";

async function watchForFaults(context: BrowserContext, host: string): Promise<string[]> {
  const faults: string[] = [];
  const checkAddress = (address: string) => {
    const url = new URL(address);
    if (url.host !== host && !["data:", "blob:"].includes(url.protocol)) faults.push(`request to ${address}`);
  };
  context.on("weberror", (thrown) =>
    faults.push(`page error: ${thrown.error().stack ?? thrown.error().message}`),
  );
  context.on("request", (request) => {
    checkAddress(request.url());
  });
  context.on("page", (page) => {
    page.on("websocket", (socket) => {
      checkAddress(socket.url());
    });
  });
  await context.addInitScript(() => {
    addEventListener("securitypolicyviolation", (breach) => {
      const place = `${breach.sourceFile}:${String(breach.lineNumber)}`;
      reportError(new Error(`${breach.effectiveDirective} forbids ${breach.blockedURI} at ${place}`));
    });
  });
  return faults;
}

/** Takes the pages from a Vite build, in place of those in the agent. */
async function servePagesFrom(context: BrowserContext, folder: string, address: string): Promise<void> {
  const policy = (await fetch(`${address}/ui/`)).headers.get("Content-Security-Policy") ?? "";
  // To Chromium, a page that the test hands it comes from outside this machine.
  await context.grantPermissions(["local-network-access"]);
  await context.route(`${address}/ui/**`, (route) => {
    const file = folder + new URL(route.request().url()).pathname.slice("/ui".length);
    const path = /\.\w+$/.test(file) && existsSync(file) ? file : `${folder}/index.html`;
    return route.fulfill({ path, headers: { "Content-Security-Policy": policy } });
  });
}

export const test = base.extend<{ cluster: Cluster; faults: string[] }>({
  cluster: [new Cluster(), { option: true }],
  faults: [
    async ({ context, cluster }, use) => {
      const faults = await watchForFaults(context, new URL(cluster.address).host);
      const pages = process.env.TROUPE_WEB_DIST;
      if (pages) await servePagesFrom(context, pages, cluster.address);
      await use(faults);
      expect(faults).toEqual([]);
    },
    { auto: true },
  ],
});

/** Waits until the page has its heading, and nothing on it is loading. */
export async function shown(page: Page): Promise<void> {
  await page.waitForFunction(
    () => document.querySelector("h1") && !document.querySelector('[aria-busy="true"]'),
  );
}

/** Counts the bytes that the page receives from the API from now on, before any compression. */
export async function meter(page: Page): Promise<() => number> {
  const session = await page.context().newCDPSession(page);
  const counted = new Set<string>();
  let bytes = 0;
  session.on("Network.requestWillBeSent", ({ requestId, request }) => {
    if (new URL(request.url).pathname.startsWith("/v1/")) counted.add(requestId);
  });
  session.on("Network.dataReceived", ({ requestId, dataLength }) => {
    if (counted.has(requestId)) bytes += dataLength;
  });
  await session.send("Network.enable");
  return () => bytes;
}

/** Signs in with the form that a page shows in place of what needs a token. */
export async function signIn(page: Page, secret: string): Promise<void> {
  await page.getByLabel("Secret ID").fill(secret);
  await page.getByRole("button", { name: "Sign in" }).click();
}
