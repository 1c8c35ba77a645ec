import { type Cluster, confirm, expect, test } from "./harness";

const itemsAt = async (cluster: Cluster, path: string) =>
  (await cluster.get<{ Items: object }>(`/v1/var/${path}`)).Items;

test("a variable is created, found by its folders, shown when asked and deleted", async ({
  page,
  cluster,
}) => {
  await page.goto("/ui/variables");
  await expect(page.getByText("No variables")).toBeVisible();
  await page.getByRole("link", { name: "New variable" }).click();
  await page.getByRole("textbox", { name: "Path" }).fill("nomad/shop");
  await page.getByLabel("Key 1").fill("password");
  await page.getByLabel("Value 1").fill("<b>hunter2</b>\nsecond line");
  await page.getByRole("button", { name: "Add an item" }).click();
  await page.getByLabel("Key 2").fill("password");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toContainText('Two items have the key "password"');
  await page.getByLabel("Key 2").fill("__proto__");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toContainText("is reserved");
  await page.getByRole("textbox", { name: "Path" }).fill("nomad/jobs/shop");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { name: "nomad/jobs/shop" })).toBeVisible();
  expect(Object.entries(await itemsAt(cluster, "nomad/jobs/shop")).sort()).toEqual([
    ["__proto__", ""],
    ["password", "<b>hunter2</b>\nsecond line"],
  ]);

  await page.goto("/ui/variables");
  for (const name of ["nomad/", "jobs/", "shop"]) await page.getByRole("link", { name, exact: true }).click();
  await expect(page.getByRole("table", { name: "Items" })).toContainText("password");
  expect(await page.content()).not.toContain("hunter2");
  await page.getByRole("button", { name: "Show password" }).click();
  await expect(page.getByText("<b>hunter2</b>")).toBeVisible();

  await confirm(page, "Delete", "Delete variable");
  await expect(page.getByText("No variables")).toBeVisible();
  expect(await cluster.get("/v1/vars")).toEqual([]);
});

test("no write undoes another's unseen, and none alters what was not edited", async ({ page, cluster }) => {
  const write = (mode: string) =>
    cluster.put("/v1/var/app", { Items: { certificate: "one\r\ntwo\r\n", mode } });
  await write("first");
  await page.goto("/ui/variables/var/app@default");
  await page.getByRole("button", { name: "Edit" }).click();
  await page.getByLabel("Value 2").fill("mine");
  await write("theirs");
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByRole("alert")).toContainText("Somebody else changed");
  expect(await itemsAt(cluster, "app")).toMatchObject({ mode: "theirs" });
  await confirm(page, "Overwrite", "Overwrite");
  expect(await itemsAt(cluster, "app")).toEqual({ certificate: "one\r\ntwo\r\n", mode: "mine" });

  await page.getByRole("button", { name: "Delete", exact: true }).click();
  await write("newer");
  await page.getByRole("button", { name: "Delete variable" }).click();
  await expect(page.getByRole("alert")).toContainText("Nothing was deleted");

  await page.goto("/ui/variables/new?path=app");
  await page.getByLabel("Key 1").fill("mode");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toContainText("A variable with this path was written");
  expect(await itemsAt(cluster, "app")).toMatchObject({ mode: "newer" });

  await cluster.put("/v1/var/app?lock-acquire", { Items: { mode: "held" }, Lock: { TTL: "5m" } });
  await page.goto("/ui/variables/var/app@default");
  await expect(page.getByText("renewed every 5m")).toBeVisible();
  await expect(page.getByRole("button", { name: "Edit" })).toBeHidden();
});
