import { createServer } from "node:net";
import { expect, jobFile, test } from "./harness";

const service = `network {
  port "smtp" { static = 8025 }
}
service {
  name     = "mail"
  provider = "nomad"
  port     = "smtp"
  tags     = ["<b>internal</b>"]
  check {
    name     = "accepts"
    type     = "tcp"
    interval = "1s"
    timeout  = "1s"
  }
}`;

test("a service shows its instances and why their checks fail, until they pass", async ({
  page,
  cluster,
}) => {
  await page.goto("/ui/services");
  await expect(page.getByText("No services")).toBeVisible();
  await cluster.run(jobFile("mailer", undefined, { job: 'datacenters = ["dc1"]', group: service }));
  const row = page.locator("tbody tr");
  await expect(row).toContainText(/mail.*failing.*mailer.*<b>internal<\/b>/);

  await page.getByRole("link", { name: "mail", exact: true }).click();
  await page.getByRole("button", { name: "Failing" }).click();
  await page.getByRole("button", { name: "Checks of 127.0.0.1:8025" }).click();
  await expect(page.getByRole("dialog")).toContainText(/failing.*accepts.*refused/);

  const listener = createServer((socket) => socket.destroy()).listen(8025, "127.0.0.1");
  await expect(page.getByRole("dialog")).toContainText("passing");
  await page.keyboard.press("Escape");
  await expect(page.getByText("No instance is failing")).toBeVisible();
  listener.close();
});
