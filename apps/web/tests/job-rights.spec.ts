import { button, card, expect, jobFile, signIn, test } from "./harness";

test.beforeAll(async ({ cluster }) => {
  await cluster.run(jobFile("guarded"));
});

test("a token that may only list jobs is told that it may not see one", async ({ page, cluster }) => {
  await page.goto("/ui/jobs");
  await signIn(page, await cluster.token("lister", 'namespace "default" { capabilities = ["list-jobs"] }'));
  await page.getByRole("link", { name: "guarded" }).click();
  await expect(page.getByText("Your token may not see this job")).toBeVisible();
  await page.goto("/ui/evaluations");
  await expect(page.getByText("Your token may not see the evaluations")).toBeVisible();
});

test("a reader is told what it may not do, and keeps what it typed", async ({ page, cluster }) => {
  await page.goto("/ui/jobs/guarded@default");
  await signIn(page, await cluster.token("reader", 'namespace "default" { policy = "read" }'));
  await button(page, "Stop").click();
  await button(page, "Stop job").click();
  await expect(page.getByRole("dialog")).toContainText("submit-job");
  await button(page, "Cancel").click();

  await page.getByRole("link", { name: "Edit" }).click();
  const text = page.getByRole("textbox", { name: "Job file" });
  await text.fill(jobFile("guarded", "true"));
  await button(page, "Plan").click();
  await expect(card(page, "What it would do")).toContainText("submit-job");
  await expect(text).toHaveValue(jobFile("guarded", "true"));
});
