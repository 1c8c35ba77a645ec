// The overview, why, the actors, and what surrounds every page. There is one client, and 70 in the region "far".
import type { Page, Request } from "@playwright/test";
import { expect, jobFile, shown, test } from "./harness";

const needsGpu = 'constraint {\n attribute = "${meta.gpu}"\n value = "yes"\n}';

const heading = (page: Page) => page.getByRole("heading", { level: 1 });
const trouble = (page: Page, name: string) =>
  page.getByRole("region", { name: "Needs attention" }).getByRole("listitem").filter({ hasText: name });

test("a blocked job shows up, says why, and takes its place on the map once it fits", async ({
  page,
  cluster,
}) => {
  await page.goto("/ui/");
  await expect(page.getByText("Nothing needs attention")).toBeVisible();
  await cluster.run(jobFile("trainer", undefined, { job: needsGpu }));
  await expect(trouble(page, "trainer")).toContainText("blocked");

  await trouble(page, "trainer").getByRole("link", { name: "Why?" }).click();
  const why = page.getByRole("region", { name: "Why" });
  await expect(why.getByRole("listitem").last()).toContainText(
    "1 node fails the constraint ${meta.gpu} = yes",
  );
  await expect(why).toContainText("You can: Change the job");

  const [node] = await cluster.get<[{ ID: string }]>("/v1/nodes");
  await cluster.put(`/v1/client/metadata?node_id=${node.ID}`, { Meta: { gpu: "yes" } });
  const [allocation] = await cluster.allocations("trainer");
  await expect(why).not.toContainText("constraint");
  await page.goBack();
  await expect(page.getByText("Nothing needs attention")).toBeVisible();
  await expect(page.getByRole("region", { name: "Allocations" })).toContainText("1 running of 1");
  await expect(page.getByTitle(/^trainer \w+: running/).first()).toHaveAttribute(
    "href",
    `/ui/allocations/${allocation.ID}`,
  );
});

test("why says when nothing has the name", async ({ page }) => {
  await page.goto("/ui/why");
  await page.getByLabel("What to ask about").fill("nobody");
  await page.keyboard.press("Enter");
  await expect(page.getByText('has an ID that starts with "nobody"')).toBeVisible();
});

test("a hostile name stays text, and its links lead to it", async ({ page, cluster }) => {
  const name = `<img/src=x>&amp;'?#%zz@"`;
  await cluster.run(jobFile(name, undefined, { job: 'datacenters = ["<script>nowhere</script>"]' }));
  const staysText = async () => {
    await expect(page.getByText(name, { exact: true }).first()).toBeVisible();
    await expect(page.locator(":is(main, dialog) :is(img, script)")).toHaveCount(0);
  };
  await page.goto("/ui/");
  await staysText();
  await trouble(page, name).getByRole("link", { name: "Why?" }).click();
  await expect(page.getByRole("region", { name: "Why" })).toContainText("<img/src=x>&amp;");
  await staysText();

  await page.goto("/ui/actors");
  await page.getByRole("link", { name, exact: true }).click();
  await expect(heading(page)).toHaveText(name);
  await page.keyboard.press("/");
  await page.keyboard.type("<img");
  await expect(page.getByRole("option").filter({ hasText: name })).toBeVisible();
  await staysText();
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(/\/ui\/jobs\//);
  await page.reload();
  await expect(heading(page)).toHaveText(name);
});

test("the keys reach every section, a row, and whatever the palette finds", async ({ page, cluster }) => {
  const [allocation] = await cluster.allocations("trainer");
  await page.goto("/ui/nowhere");
  await expect(heading(page)).toHaveText("Page not found");
  const sections = {
    j: "Jobs",
    d: "Deployments",
    a: "Allocations",
    s: "Services",
    v: "Variables",
    n: "Nodes",
    r: "Servers",
    w: "Why",
    e: "Evaluations",
    o: "Overview",
    t: "Actors",
  };
  for (const [key, title] of Object.entries(sections)) {
    await page.keyboard.type(`g${key}`);
    await expect(heading(page)).toHaveText(title);
    await shown(page);
  }
  await page.keyboard.type("jjjk");
  await page.keyboard.press("Enter");
  await expect(heading(page)).toHaveText("placer");

  await page.keyboard.press("?");
  await expect(page.getByRole("dialog", { name: "Keyboard shortcuts" })).toBeVisible();
  await page.keyboard.press("Escape");
  await expect(page.locator("dialog")).toHaveCount(0);

  await page.keyboard.press("Control+k");
  await page.keyboard.type(allocation.ID.slice(0, 8));
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(`/ui/allocations/${allocation.ID}`);
});

test("the region and the namespace are in the URL, and follow links", async ({ page, cluster }) => {
  await page.goto("/ui/");
  await expect(trouble(page, "<img")).toBeVisible();
  await cluster.put("/v1/namespace/payments", { Name: "payments" });
  await page.getByLabel("Namespace", { exact: true }).selectOption("payments");
  await expect(page.getByText("Nothing needs attention")).toBeVisible();
  await page.getByRole("link", { name: "Why", exact: true }).click();
  await expect(page).toHaveURL("/ui/why?namespace=payments");

  await page.goto("/ui/");
  await page.getByLabel("Region", { exact: true }).selectOption("far");
  await expect(page).toHaveURL("/ui/?region=far");
  await expect(page.getByRole("region", { name: "Nodes" })).toContainText("70 ready of 70");
});

test("many nodes are squares until a search narrows them, and a list's page is in its link", async ({
  page,
}) => {
  await page.goto("/ui/?region=far");
  await expect(page.getByLabel(/^east-\d+: ready/)).toHaveCount(70);
  await page.keyboard.type("feast-6");
  await expect(page).toHaveURL("/ui/?region=far&search=east-6");
  await expect(page.getByRole("link", { name: /^east-6\d$/ })).toHaveCount(10);

  await page.goto("/ui/actors?region=far&view=table&kind=node");
  await shown(page);
  await page.keyboard.press("n");
  await expect(page).toHaveURL(/page=2/);
  await page.reload();
  await expect(page.getByText("51–70 of 70")).toBeVisible();
  await page.goto(page.url().replace("page=2", "page=9"));
  await expect(page.getByText("51–70 of 70")).toBeVisible();
  await page.getByLabel("Search actors").fill("east-0");
  await expect(page.getByRole("link", { name: /^east-0/ })).toHaveCount(10);
  await expect(page).not.toHaveURL(/page=/);
});

test("a page holds one long request, and none while it is hidden", async ({ page, cluster }) => {
  const open = new Set<Request>();
  page.on("request", (request) => open.add(request));
  page.on("requestfinished", (request) => open.delete(request));
  page.on("requestfailed", (request) => open.delete(request));
  const held = () => [...open].map((request) => new URL(request.url()).pathname);
  // A headless browser's tabs are never hidden.
  const hide = (value: boolean) =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, value);

  await page.goto("/ui/");
  await shown(page);
  await expect.poll(held).toEqual(["/v1/watch"]);
  await hide(true);
  await expect.poll(held).toEqual([]);
  await cluster.run(jobFile("meanwhile", undefined, { job: 'datacenters = ["nowhere"]' }));
  await hide(false);
  await expect(trouble(page, "meanwhile")).toBeVisible();
});

test("an actor is found in the tree, traced, and restarted after asking", async ({ page, cluster }) => {
  await page.goto("/ui/actors");
  await page.getByRole("button", { name: "Open client" }).click();
  await expect(page.getByRole("link", { name: /^trainer\.app\[0\]/ })).toBeVisible();
  await page.getByRole("link", { name: "trainer", exact: true }).click();

  await page.getByRole("button", { name: "Start a trace" }).click();
  await expect(page.getByText("Waiting for its next message")).toBeVisible();
  await cluster.put("/v1/job/trainer/scale", { Count: 2, Target: { Group: "app" } });
  await expect(page.getByRole("table", { name: "Trace" })).toContainText("placer");

  const restarts = async () =>
    (await cluster.get<{ Restarts: number }>("/v1/actor?path=leader/job/default/trainer")).Restarts;
  await page.getByRole("button", { name: "Restart" }).click();
  await page.getByRole("button", { name: "Cancel" }).click();
  expect(await restarts()).toBe(0);
  await page.getByRole("button", { name: "Restart" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Restart" }).click();
  await expect(page.getByText("Last exit")).toBeVisible();
  expect(await restarts()).toBe(1);

  await page.goto("/ui/actors");
  await page.getByLabel("Agent").selectOption({ index: 1 });
  await page.getByRole("link", { name: /^trainer\.app\[0\]/ }).click();
  await expect(page.getByText(/^client\/.*\/allocation-runner\//)).toBeVisible();
  await expect(page.getByRole("region", { name: "Figures" })).toBeVisible();
});

test("the theme is the system's until one is chosen, which a phone does in its menu", async ({ page }) => {
  const scheme = page.locator("html");
  await page.setViewportSize({ width: 390, height: 800 });
  await page.emulateMedia({ colorScheme: "dark" });
  await page.goto("/ui/");
  await expect(scheme).toHaveCSS("color-scheme", "dark");
  await page.getByRole("button", { name: "Menu" }).click();
  await page.getByRole("button", { name: "Light theme" }).click();
  await page.getByRole("link", { name: "Actors" }).click();
  await expect(page.getByRole("dialog")).toBeHidden();
  await page.reload();
  await expect(scheme).toHaveCSS("color-scheme", "light");
});
