// Tokens, and losing the agent. ACLs are on.
import { writeFileSync } from "node:fs";
import { button, expect, jobFile, signIn, test } from "./harness";

const mayRead = 'namespace "default" {\n policy = "read"\n}';
const blocked = (id: string) => jobFile(id, undefined, { job: 'datacenters = ["nowhere"]' });

test("a shared link asks for a token, and shows what that may see until it is signed out", async ({
  page,
  context,
  cluster,
}) => {
  await cluster.run(blocked("ledger"));
  const secret = await cluster.token("reader", mayRead);
  const urls: string[] = [];
  context.on("request", (request) => urls.push(request.url()));

  await page.goto("/ui/why?id=ledger");
  await expect(page.getByText("Sign in to see")).toBeVisible();
  await signIn(page, "00000000-0000-4000-8000-000000000000");
  await expect(page.getByRole("alert")).toContainText("does not know that token");
  await signIn(page, ` ${secret} `);
  await expect(page.getByRole("region", { name: "Why" })).toContainText('Job "ledger"');

  await page.getByRole("link", { name: "Actors" }).click();
  await expect(page.getByText("Your token may not see the actors")).toBeVisible();
  await page.getByRole("link", { name: "Overview" }).click();
  await expect(page.getByRole("link", { name: "ledger", exact: true })).toBeVisible();
  await expect(page.getByText("Capacity allocated")).toBeHidden();

  const other = await context.newPage();
  await other.goto("/ui/");
  await other.getByRole("link", { name: "reader" }).click();
  await other.getByRole("button", { name: "Sign out" }).click();
  await expect(page.getByText("Sign in to see the cluster")).toBeVisible();
  expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain(secret);
  expect(urls.filter((url) => url.includes(secret))).toEqual([]);
});

test("a token of one namespace edits there, and what it typed goes when it signs out", async ({
  page,
  cluster,
}) => {
  await cluster.put("/v1/namespace", { Name: "staging" });
  const secret = await cluster.token("stager", 'namespace "staging" {\n policy = "write"\n}');
  await page.goto("/ui/");
  await signIn(page, secret);
  await expect(page.getByRole("link", { name: "stager" })).toBeVisible();
  await page.goto("/ui/jobs/run");
  const text = page.getByRole("textbox", { name: "Job file" });
  const source = jobFile("staged", "true").replace("memory = 64", "memory = 5");
  await text.fill(source);
  await button(page, "Plan").click();
  const line = source.split("\n").findIndex((each) => each.includes("memory")) + 1;
  await expect(button(page, `Line ${line}`)).toBeVisible();
  await text.fill(source.replace("memory = 5", ""));
  await button(page, "Plan").click();
  await expect(page.getByText("Creates staged in staging")).toBeVisible();

  await page.getByRole("link", { name: "stager" }).click();
  await button(page, "Sign out").click();
  await page.getByRole("dialog").getByRole("button", { name: "Sign out" }).click();
  await expect(page.getByText("Sign in with a token")).toBeVisible();
  expect(await page.evaluate(() => JSON.stringify(sessionStorage))).not.toContain("staged");
});

test("a page clears when its token is deleted or has expired", async ({ page, cluster }) => {
  const make = (more = {}) =>
    cluster.put<{ SecretID: string; AccessorID: string }>("/v1/acl/token", { Type: "management", ...more });
  const doomed = await make();
  await page.goto("/ui/");
  await signIn(page, doomed.SecretID);
  await expect(page.getByText("Needs attention")).toBeVisible();
  await expect(page.getByText("No node has joined yet")).toBeVisible();
  await cluster.call("DELETE", `/v1/acl/token/${doomed.AccessorID}`);
  await expect(page.getByText("Your token is no longer valid")).toBeVisible();
  await expect(page.getByText("ledger")).toBeHidden();

  // As if it had been signed in earlier, so that slow cores cannot make it expire too soon.
  const brief = await make({ ExpirationTTL: "1s" });
  await page.evaluate((secret) => localStorage.setItem("troupe.token", secret), brief.SecretID);
  await page.reload();
  await expect(page.getByText("Your token has expired")).toBeVisible();
  await expect(page.getByText("ledger")).toBeHidden();
});

test("a page says when its agent is gone, keeps what it had, and catches up", async ({ page, cluster }) => {
  await page.goto("/ui/");
  await signIn(page, cluster.managementToken);
  const ledger = page.getByRole("link", { name: "ledger", exact: true });
  await expect(ledger).toBeVisible();

  // The scenario stops and starts the agent on these signs.
  writeFileSync(`${cluster.out}/stop`, "");
  await expect(page.getByRole("alert")).toContainText("Disconnected");
  await expect(ledger).toBeVisible();
  writeFileSync(`${cluster.out}/start`, "");
  await expect(page.getByRole("alert")).toBeHidden();
  await cluster.run(blocked("later"));
  await expect(page.getByRole("link", { name: "later", exact: true })).toBeVisible();
});
