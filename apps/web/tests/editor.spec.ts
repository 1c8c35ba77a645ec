import type { Page } from "@playwright/test";
import { button, card, confirm, expect, jobFile, test } from "./harness";

const text = (page: Page) => page.getByRole("textbox", { name: "Job file" });
const plan = (page: Page) => card(page, "What it would do");
const idle = (id: string, task = "") => jobFile(id, "true", { group: "count = 0", task });

test("a job is mended, planned and run, and keeps its source", async ({ page, cluster }) => {
  const source = `variable "word" {}\n${jobFile("greeter", "exec sleep 600", { group: "count = 2", task: "env { WORD = var.word }" })}`;
  await page.goto("/ui/jobs");
  await expect(page.getByText("No jobs yet")).toBeVisible();
  await page.getByRole("link", { name: "Run a job" }).first().click();
  await text(page).fill(source.replace("count", "cont"));
  await page.getByRole("textbox", { name: "HCL variables" }).fill('word = "hello"');
  await expect(button(page, "Run")).toBeDisabled();

  await button(page, "Plan").click();
  await expect(plan(page)).toContainText('group has no attribute "cont"');
  await button(page, "Line 5").click();
  await page.keyboard.press("Control+Delete");
  await page.keyboard.type("count");
  await expect(text(page)).toHaveValue(source);

  await page.keyboard.press("Control+Enter");
  await expect(plan(page)).toContainText("Creates greeter in default");
  await expect(plan(page)).toContainText("2 to create");
  expect(await cluster.get("/v1/jobs")).toEqual([]);
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);

  await expect(page.getByRole("listitem", { name: "Group app" })).toContainText("2 running");
  expect(await cluster.get("/v1/job/greeter/submission")).toMatchObject({
    Source: source,
    Variables: 'word = "hello"',
    Format: "hcl2",
  });
  await page.getByRole("link", { name: "Definition" }).click();
  await expect(card(page, "Version 0, as it was submitted")).toContainText("WORD = var.word");
});

test("a plan shows the diff, what it replaces and what finds no room", async ({ page, cluster }) => {
  const template = (line: string) =>
    `template {\n destination = "local/a.conf"\n data = <<EOT\none\ntwo\nthree\nfour\n${line}\nsix\nEOT\n}`;
  const file = (line: string, group: string) =>
    jobFile("planned", "exec sleep 600", { group, task: template(line) });
  await cluster.run(file("five", "count = 1"));
  await cluster.allocations("planned");
  await page.goto("/ui/jobs/planned@default/edit");
  await expect(text(page)).toHaveValue(file("five", "count = 1"));

  await text(page).fill(file("<b>5</b>", "count = 3").replace("= 64", "= 9000000\n memory_max = 9000001"));
  await button(page, "Plan").click();
  for (const words of [
    "Count: 1 → 3",
    "replaces allocations",
    "would find no node",
    "1 node had too little free memory",
    "memory_max has no effect",
  ]) {
    await expect(plan(page)).toContainText(words);
  }
  await expect(plan(page).locator("pre del, pre ins")).toHaveText(["- five", "+ <b>5</b>"]);

  await text(page).press("Space");
  await expect(button(page, "Run")).toBeDisabled();
});

test("somebody else's change is never overwritten unseen", async ({ page, cluster }) => {
  const [mine, theirs] = [idle("contested", 'env { BY = "me" }'), idle("contested", 'env { BY = "them" }')];
  await cluster.run(idle("contested"));
  await page.goto("/ui/jobs/contested@default/edit");
  await text(page).fill(mine);
  await button(page, "Plan").click();
  await expect(plan(page)).toContainText("Updates contested");

  await cluster.run(theirs);
  await button(page, "Run").click();
  await expect(plan(page)).toContainText("The job has changed since this plan");
  expect(await cluster.get("/v1/job/contested/submission")).toMatchObject({ Source: theirs });
  await expect(text(page)).toHaveValue(mine);

  await button(page, "Plan").click();
  await expect(plan(page)).toContainText("The job has changed since you began");
  await expect(plan(page)).toContainText("Env[BY]: them → me");

  await page.goto("/ui/jobs/run");
  await text(page).fill(mine);
  await button(page, "Plan").click();
  await expect(plan(page)).toContainText("contested exists already in default");
});

test("typed text outlives a lost connection, leaving, a reload and the job itself, until it is discarded", async ({
  page,
  cluster,
}) => {
  await cluster.run(idle("drafted"));
  await page.goto("/ui/jobs/drafted@default/edit");
  await text(page).fill("# half a thought");
  await page.context().setOffline(true);
  await button(page, "Plan").click();
  await expect(plan(page)).toContainText("The agent does not answer");
  await page.context().setOffline(false);

  await page.getByRole("link", { name: "drafted" }).click();
  await page.getByRole("link", { name: "Edit" }).click();
  await expect(text(page)).toHaveValue("# half a thought");

  await cluster.call("DELETE", "/v1/job/drafted?purge=true");
  await page.reload();
  await expect(text(page)).toHaveValue("# half a thought");
  await confirm(page, "Discard");
  await expect(text(page)).toHaveValue("");
});

test("a file opens as people save it, and asks before it replaces text", async ({ page }) => {
  const open = async (buffer: Buffer) => {
    const [chooser] = await Promise.all([
      page.waitForEvent("filechooser"),
      button(page, "Open a file").click(),
    ]);
    await chooser.setFiles({ name: "web.nomad", mimeType: "text/plain", buffer });
  };
  const source = `# Größe 大小\n${idle("opened")}`;
  await page.goto("/ui/jobs/run");
  await button(page, "Use an example").click();
  await button(page, "Plan").click();
  await expect(plan(page)).toContainText("Creates hello");

  await open(Buffer.from(`\uFEFF${source}`, "utf16le"));
  await expect(page.getByText("web.nomad is not text in UTF-8")).toBeVisible();
  await open(Buffer.from(`\uFEFF${source.replaceAll("\n", "\r\n")}`));
  await button(page.getByRole("dialog"), "Replace").click();
  await expect(text(page)).toHaveValue(source);
  await button(page, "Plan").click();
  await expect(plan(page)).toContainText("Creates opened");
});

test("a file that the agent cannot parse is read as HCL1, or edited as JSON", async ({ page, cluster }) => {
  const Job = await cluster.put("/v1/jobs/parse", { JobHCL: idle("older") });
  const Source = idle("older", 'meta { "a.b" = "c" }');
  await cluster.put("/v1/jobs", { Job, Submission: { Source, Format: "hcl2" } });
  await page.goto("/ui/jobs/older@default/edit");
  await button(page, "Plan").click();
  await button(page, "Read as HCL1").click();
  await button(page, "Plan").click();
  await expect(plan(page)).toContainText("Meta[a.b]: c");

  await confirm(page, "Discard");
  await button(page, "Edit as JSON").click();
  await button(page, "Plan").click();
  await expect(plan(page)).toContainText("Changes nothing in older");
});

test("values that came with -var are kept, and can be changed", async ({ page, cluster }) => {
  const Source = `variable "word" {}\n${idle("flagged", "env { WORD = var.word }")}`;
  const Job = await cluster.put("/v1/jobs/parse", { JobHCL: Source, Variables: 'word = "old"' });
  await cluster.put("/v1/jobs", {
    Job,
    Submission: { Source, Format: "hcl2", VariableFlags: { word: "old" } },
  });
  await page.goto("/ui/jobs/flagged@default/edit");
  await page.getByLabel("-var word").fill("new");
  await button(page, "Plan").click();
  await expect(plan(page)).toContainText("Env[WORD]: old → new");
});

test("integers that JavaScript would round pass whole through the editor, as HCL and JSON, and through a restart", async ({
  page,
  cluster,
}) => {
  const large = "9007199254740993";
  const unplaceable = 'constraint {\n attribute = "${meta.gpu}"\n value = "yes"\n}';
  const stored = async () => (await page.request.get("/v1/job/exact")).text();
  const planAndRun = async () => {
    await button(page, "Plan").click();
    await button(page, "Run").click();
    await expect(page.getByRole("heading", { name: "exact", exact: true })).toBeVisible();
    expect(await stored()).toContain(`"ShutdownDelay":${large}`);
  };
  await page.goto("/ui/jobs/run");
  await text(page).fill(
    jobFile("exact", "exec sleep 600", { group: `shutdown_delay = "${large}ns"\n${unplaceable}` }),
  );
  await planAndRun();

  // Scaling makes a version that has no file.
  await cluster.put("/v1/job/exact/scale", { Count: 2, Target: { Group: "app" } });
  await page.getByRole("link", { name: "Edit" }).click();
  await expect(button(page, "Edit the file of version 0")).toBeVisible();
  await text(page).fill((await text(page).inputValue()).replace('"Priority": 50', '"Priority": 60'));
  await planAndRun();

  await confirm(page, "Stop", "Stop job");
  await confirm(page, "Start", "Start job");
  expect(await stored()).toContain(`"ShutdownDelay":${large}`);
  expect(JSON.parse(await stored())).toMatchObject({ Stop: false, Priority: 60, TaskGroups: [{ Count: 2 }] });
});
