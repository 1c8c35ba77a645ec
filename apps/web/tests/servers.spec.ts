import { expect, test } from "./harness";
import { setting } from "./harness/settings";

test("the servers' page shows the leader, a failed server, and a lost majority", async ({ page }) => {
  const [second, third] = JSON.parse(setting("TROUPE_WEB_OTHER_SERVERS")) as number[];
  await page.goto("/ui/servers");
  const rows = page.locator("tbody tr");
  const mayFail = page.getByRole("region", { name: "May fail" });
  await expect(rows.filter({ hasText: "alive" })).toHaveCount(3);
  await expect(rows.filter({ hasText: "leader" })).toHaveCount(1);
  await expect(mayFail).toContainText("1 without");

  process.kill(third, "SIGKILL");
  await expect(page.getByRole("region", { name: "Healthy" })).toContainText("2 of 3");
  await expect(mayFail).toContainText("0 without");
  await expect(rows.last()).toContainText("failed");
  await page.getByRole("link", { name: "server1.global" }).click();
  await expect(page.getByText("127.0.0.1:5011")).toBeVisible();

  await page.goBack();
  process.kill(second, "SIGKILL");
  await expect(page.getByRole("alert")).toContainText("no leader");
});
