// Visits the pages that tour() in tests/e2e/harness/browser.py names. Each must load, and fit its window.
import { writeFileSync } from "node:fs";
import { expect, meter, shown, test } from "./harness";
import { setting } from "./harness/settings";

interface Tour {
  pages: Record<string, string>;
  views: string[];
  folder: string;
  linger: number;
  poster: boolean;
}

const tour = JSON.parse(setting("TROUPE_WEB_TOUR")) as Tour;
const wide = { width: 1360, height: 860 };
const narrow = { width: 390, height: 800 };

test("the tour", async ({ page }) => {
  test.setTimeout(0);
  const received = await meter(page);
  const figures: Record<string, { ms: number; kb: number }> = {};
  for (const [name, path] of Object.entries(tour.pages)) {
    const [began, before] = [performance.now(), received()];
    await page.goto(path);
    await expect.soft(shown(page), `${name} never finished loading`).resolves.toBeUndefined();
    const took = performance.now() - began;
    await page.waitForTimeout(tour.linger * 1000);
    const kb = (received() - before) / 1000;
    console.log(`${name}: ${took.toFixed(0)} ms, ${kb.toFixed(1)} KB of data`);
    figures[name] = { ms: took, kb };
    expect
      .soft(await page.getByText(/^(Could not |There is no page at)/).allTextContents(), name)
      .toEqual([]);
    if (tour.poster) {
      await page.setViewportSize({ width: 1440, height: 990 });
      await page.screenshot({ path: `${tour.folder}/${name}.png` });
      continue;
    }
    for (const view of tour.views) {
      await page.setViewportSize(view.startsWith("wide") ? wide : narrow);
      await page.emulateMedia({ colorScheme: view.endsWith("dark") ? "dark" : "light" });
      const picture = `${tour.folder}/${name}.${view}.png`;
      if (tour.folder) await page.screenshot({ path: picture, fullPage: true, animations: "disabled" });
      const overflow = await page.evaluate(() =>
        Math.max(
          ...[...document.querySelectorAll("html, .table")].map((box) => box.scrollWidth - box.clientWidth),
        ),
      );
      expect.soft(overflow, `${name} scrolls sideways when ${view}`).toBe(0);
    }
  }
  writeFileSync(`${setting("TROUPE_WEB_SCRATCH")}/figures.json`, JSON.stringify(figures));
});
