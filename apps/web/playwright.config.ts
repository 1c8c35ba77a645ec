// Not run by itself: tests/e2e/harness/browser.py starts a cluster, and sets the variables that these tests read.
import { defineConfig } from "@playwright/test";
import { setting } from "./tests/harness/settings";

export default defineConfig({
  testDir: "tests",
  testMatch: "**/*.spec.ts",
  outputDir: `${setting("TROUPE_WEB_SCRATCH")}/browser`,
  // The tests of a file share one cluster, in order.
  workers: 1,
  forbidOnly: true,
  reporter: "list",
  timeout: 90_000,
  expect: { timeout: 30_000 },
  use: {
    baseURL: setting("TROUPE_WEB_ADDRESS"),
    viewport: { width: 1360, height: 860 },
    actionTimeout: 30_000,
    screenshot: "only-on-failure",
    launchOptions: {
      executablePath: setting("TROUPE_WEB_CHROMIUM"),
      args: ["--disable-gpu", "--disable-quic"],
    },
  },
});
