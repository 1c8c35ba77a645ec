// Follows the links that tests/e2e/scenarios/links.py had a CLI print.
import { expect, test } from "./harness";
import { setting } from "./harness/settings";

const links = JSON.parse(setting("TROUPE_WEB_LINKS")) as Record<string, string>;

test("each link opens its page from another site", async ({ page }) => {
  for (const [address, heading] of Object.entries(links)) {
    await page.goto(`data:text/html,<a href="${encodeURIComponent(address)}">Open</a>`);
    const asked = page.waitForRequest((request) => request.isNavigationRequest());
    await page.getByRole("link").click();
    expect(await (await asked).headerValue("sec-fetch-site")).toBe("cross-site");
    await expect(page.getByRole("heading", { level: 1 })).toContainText(heading);
  }
});
