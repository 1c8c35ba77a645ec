import type { Page } from "@playwright/test";
import { type Cluster, confirm, expect, jobFile, test } from "./harness";

interface Node {
  SchedulingEligibility: string;
  DrainStrategy: { Deadline: number; IgnoreSystemJobs: boolean } | null;
}

const rowsOf = (page: Page, table: string) => page.getByRole("table", { name: table }).locator("tbody tr");
const shownNode = (page: Page, cluster: Cluster) =>
  cluster.get<Node>(`/v1/node/${page.url().split("/").at(-1)}`);

test("a node is found, described, and made ineligible and back", async ({ page, cluster }) => {
  await page.goto("/ui/clients");
  await expect(rowsOf(page, "Nodes")).toContainText(["client1", "client2", "east-01"]);
  await page.getByLabel("Datacenter").selectOption("dc1");
  await expect(rowsOf(page, "Nodes")).toHaveCount(2);
  await page.getByLabel("Search nodes").fill("CLIENT2");
  await expect(rowsOf(page, "Nodes")).toHaveCount(1);
  await page.getByRole("link", { name: "client2" }).click();
  await expect(page.getByRole("region", { name: "Memory in use" })).toContainText(/[1-9].* of [1-9]/);
  await expect(page.getByRole("region", { name: "CPU allocated" })).toContainText("0 MHz of 100 GHz");

  await page.getByRole("button", { name: "Make ineligible" }).click();
  await expect(page.getByRole("region", { name: "Why" })).toContainText("ineligible");
  expect((await shownNode(page, cluster)).SchedulingEligibility).toBe("ineligible");
  await page.getByRole("button", { name: "Make eligible" }).click();
  await expect(page.getByRole("region", { name: "Why" })).toBeHidden();

  await page.getByRole("link", { name: "Details" }).click();
  await expect(
    rowsOf(page, "Drivers").filter({ hasText: "raw_exec" }).getByText("healthy", { exact: true }),
  ).toBeVisible();
  await expect(rowsOf(page, "Meta")).toHaveText(["rack<i>r1</i>"]);
  await page.getByLabel("Search attributes").fill("kernel.name");
  await expect(rowsOf(page, "Attributes")).toHaveText(["kernel.namelinux"]);
  await page.getByRole("link", { name: "Events" }).click();
  await expect(page.getByRole("region", { name: "Events" }).getByRole("listitem")).toContainText([
    /as eligible/,
    /as ineligible/,
    /registered/,
  ]);
});

test("a drain says what holds it up, can be ended, and empties the node", async ({ page, cluster }) => {
  const other = (await cluster.get<{ ID: string; Name: string }[]>("/v1/nodes")).find(
    (node) => node.Name === "client2",
  );
  const admit = (Eligibility: string) => cluster.put(`/v1/node/${other?.ID}/eligibility`, { Eligibility });
  await admit("ineligible");
  const quickly = 'count = 2\nmigrate {\n min_healthy_time = "100ms"\n}\nupdate {\n max_parallel = 0\n}';
  await cluster.run(jobFile("site", undefined, { job: 'datacenters = ["dc1"]', group: quickly }));
  await cluster.run(jobFile("report", undefined, { job: 'datacenters = ["dc1"]\ntype = "batch"' }));
  const [{ NodeID }] = await cluster.allocations("report");
  await admit("eligible");
  await page.goto(`/ui/clients/${NodeID}`);
  const running = page.getByRole("region", { name: "Running" });
  await expect(running).toContainText("3 allocations");

  await page.getByRole("button", { name: "Drain", exact: true }).click();
  await page.keyboard.press("Escape");
  expect((await shownNode(page, cluster)).DrainStrategy).toBeNull();
  await page.getByRole("button", { name: "Drain", exact: true }).click();
  await page.getByLabel("Minutes from now").fill("90");
  await page.getByLabel("Reason").fill("new disks");
  await page.getByLabel("Keep system jobs running").check();
  await page.getByRole("button", { name: "Start the drain" }).click();
  await expect(page.getByText("Draining: new disks")).toBeVisible();
  expect((await shownNode(page, cluster)).DrainStrategy).toMatchObject({
    Deadline: 90 * 60e9,
    IgnoreSystemJobs: true,
  });
  await expect(running).toContainText("1 allocation");
  await expect(page.getByRole("region", { name: "Why" })).toContainText("is batch work");

  await confirm(page, "End drain", "End the drain");
  expect(await shownNode(page, cluster)).toMatchObject({
    DrainStrategy: null,
    SchedulingEligibility: "eligible",
  });
  await confirm(page, "Drain", "Start the drain");
  await page.getByRole("button", { name: "Change drain" }).click();
  await page.getByRole("button", { name: "At once" }).click();
  await page.getByRole("button", { name: "Change the drain" }).click();
  await expect(running).toContainText("0 allocations");
  await expect(page.getByText("Last drain").locator("..")).toContainText("Complete");
  await expect(rowsOf(page, "Allocations")).toContainText(["complete", "complete", "complete"]);
  expect((await cluster.allocations("site", "running", 2)).map((each) => each.NodeName)).toEqual([
    "client2",
    "client2",
  ]);
});

test("a node that is down says so, and can be purged", async ({ page }) => {
  await page.goto("/ui/clients?status=down");
  await page.getByRole("link", { name: "east-01" }).click();
  await expect(page.getByRole("region", { name: "Why" })).toContainText("missing its heartbeats");
  await confirm(page, "Purge", "Purge node");
  await expect(rowsOf(page, "Nodes")).toHaveText([/client1/, /client2/]);
});
