import { writeFileSync } from "node:fs";
import type { Page } from "@playwright/test";
import { button, card, confirm, expect, jobFile, meter, shown, test } from "./harness";

const status = (page: Page) => page.locator(".page-header .job-state");
const group = (page: Page) => page.getByRole("listitem", { name: "Group app" });
const names = (page: Page, table: string) =>
  page.getByRole("table", { name: table }).locator("td:first-child");
const tab = (page: Page, name: string) =>
  page.getByRole("navigation", { name: "Sections" }).getByRole("link", { name }).click();
const quickly = 'health_check = "task_states"\n min_healthy_time = "100ms"';
const unplaceable = 'constraint {\n attribute = "${meta.gpu}"\n value = "yes"\n}';

test("a rollout is watched, its canary promoted, and the next one failed and reverted", async ({
  page,
  cluster,
}) => {
  // A release starts once the test lets it, so that each step of the rollout can be seen.
  const gate = (release: string) => `${cluster.out}/release-${release}`;
  const release = (name: string) =>
    jobFile("shop", "exec sleep 600", {
      group: `count = 2
        update {\n canary = 1\n ${quickly}\n}
        task "gate" {
          driver = "raw_exec"
          lifecycle { hook = "prestart" }
          config {
            command = "/bin/sh"
            args = ["-c", "until [ -e ${cluster.out}/release-$RELEASE ]; do sleep 0.1; done"]
          }
          env { RELEASE = "${name}" }
        }`,
    });
  const rollout = (version: number) => card(page, new RegExp(`^Rollout of version ${version}`));
  writeFileSync(gate("a"), "");
  await cluster.run(release("a"));
  await page.goto("/ui/jobs/shop@default");
  await expect(rollout(0)).toContainText("successful");

  await cluster.run(release("b"));
  await expect(rollout(1)).toContainText("0 of 1 canary healthy");
  await expect(button(page, "Promote")).toBeDisabled();
  await button(page, "Pause").click();
  await expect(status(page)).toContainText("paused");
  await button(page, "Resume").click();
  await expect(status(page)).toContainText("deploying");
  writeFileSync(gate("b"), "");
  await expect(status(page)).toContainText("needs promotion");
  await expect(group(page)).toContainText("2 on an older version");
  await confirm(page, "Promote");
  await expect(rollout(1)).toContainText("successful");
  await expect(group(page)).not.toContainText("older version");

  await cluster.run(release("c"));
  await expect(rollout(2)).toContainText("1 not yet healthy");
  await confirm(page, "Fail", "Fail deployment");
  await expect(status(page)).toContainText("rollout failed");
  await confirm(page, "Revert to version 1", "Revert");
  await expect(page.getByText("version 3 · submitted")).toBeVisible();

  await tab(page, "Versions");
  await expect(card(page, /^Version 3/)).toContainText("Env[RELEASE]: c → b");
  await card(page, /^Version 0/)
    .getByRole("button")
    .click();
  await button(page.getByRole("dialog"), "Revert").click();
  await expect(rollout(4)).toBeVisible();

  await tab(page, "Deployments");
  const failed = page.getByRole("row").filter({ hasText: "marked as failed" });
  await failed.getByRole("link").click();
  await expect(rollout(2)).toContainText("Deployment marked as failed");
  await expect(names(page, "Allocations")).toHaveCount(1);
  // Its canary was stopped because it failed, and not the other way round.
  await expect(card(page, "Why")).toContainText("marked as failed");
  await expect(card(page, "Why")).not.toContainText("was stopped");
  await expect(page.getByRole("button", { name: /Revert/ })).toHaveCount(0);
});

test("a job whose ID holds markup is scaled, stopped, started and purged", async ({ page, cluster }) => {
  const id = "team/<img/src=x>@a?b#c%2F/edit";
  const path = `/v1/job/${encodeURIComponent(id)}`;
  const source = jobFile(id, "exec sleep 600", {
    group: `update {\n${quickly}\n}\nscaling {\n min = 1\n max = 3\n}`,
  });
  await cluster.run(source);
  await page.goto("/ui/jobs");
  await page.getByRole("link", { name: id }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(id);

  await button(page, "Stop").click();
  await page.keyboard.press("Escape");
  expect(await cluster.get(path)).toMatchObject({ Stop: false });
  await confirm(page, "Stop", "Stop job");
  await expect(status(page)).toHaveText("stopped");
  await cluster.allocations(id, "complete");
  await confirm(page, "Start", "Start job");
  await expect(group(page)).toContainText("1 running");
  expect(await cluster.get(`${path}/submission`)).toMatchObject({ Source: source });

  await button(page, "Scale app").click();
  await page.getByLabel("Count").fill("3");
  await expect(page.getByRole("dialog")).toContainText("adds 2 allocations");
  await page.keyboard.press("Enter");
  await expect(group(page)).toContainText("3 running");
  await button(page, "Scale app").click();
  await expect(page.getByRole("dialog")).toContainText("1 → 3");
  await page.keyboard.press("Escape");

  await confirm(page, "Stop", "Stop job");
  await confirm(page, "Purge", "Purge job");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Jobs");
  await expect(page.getByRole("link", { name: id })).toHaveCount(0);
  await page.goBack();
  await expect(page.getByText("Could not find this job")).toBeVisible();
});

test("a blocked job says why, and so does its evaluation", async ({ page, cluster }) => {
  await cluster.run(jobFile("trainer", "true", { group: `count = 2\n${unplaceable}` }));
  await page.goto("/ui/jobs/trainer@default");
  await expect(status(page)).toHaveText("blocked");
  await expect(card(page, "Why")).toContainText("1 node fails the constraint ${meta.gpu} = yes");
  await expect(group(page)).toContainText("2 queued");

  await page.getByRole("link", { name: "View evaluation" }).click();
  await expect(page.getByText("2 allocations of group app found no node")).toBeVisible();
  await expect(page.getByText("1 node failed the constraint ${meta.gpu} = yes")).toBeVisible();
  await expect(card(page, "Why")).toContainText("is blocked");
  const id = page.url().split("/").at(-1) ?? "";

  await page.goto("/ui/evaluations?status=blocked&search=trainer");
  await expect(names(page, "Evaluations")).toHaveText([id.slice(0, 8)]);
  await page.goto(`/ui/evaluations?currentEval=${id}`);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(`Evaluation ${id.slice(0, 8)}`);
});

test("a dispatch carries its meta and payload, and a failed child can be retried", async ({
  page,
  cluster,
}) => {
  const script = `[ -e ${cluster.out}/mended ] && echo "$NOMAD_META_size $NOMAD_META_kind $(cat local/in)"`;
  await cluster.run(
    jobFile("resize", script, {
      job: 'type = "batch"\n meta { kind = "png" }\n parameterized {\n payload = "required"\n meta_required = ["size"]\n meta_optional = ["kind"]\n}',
      group: "restart { attempts = 0 }\n reschedule { attempts = 0 }",
      task: 'dispatch_payload { file = "in" }',
    }),
  );
  await page.goto("/ui/jobs/resize@default");
  await expect(page.getByText("No children yet")).toBeVisible();
  await button(page, "Dispatch").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("size").fill("64");
  await dialog.getByRole("textbox", { name: "Payload" }).fill("é".repeat(9000));
  await button(dialog, "Dispatch").click();
  await expect(dialog).toContainText("The payload has 18,000 bytes");
  await dialog.getByRole("textbox", { name: "Payload" }).fill("größer 大");
  await button(dialog, "Dispatch").click();

  await expect(status(page)).toHaveText("failed");
  await expect(card(page, "Why")).toBeVisible();
  writeFileSync(`${cluster.out}/mended`, "");
  await confirm(page, "Retry");
  await expect(status(page)).toHaveText("complete");
  const [done] = await cluster.allocations(
    await page.getByRole("heading", { level: 1 }).innerText(),
    "complete",
  );
  const log = await page.request.get(`/v1/client/fs/logs/${done.ID}?task=main&type=stdout&plain=true`);
  expect(await log.text()).toBe("64 png größer 大\n");
});

test("a periodic job with nothing running shows its next launch", async ({ page, cluster }) => {
  await cluster.run(jobFile("yearly", "true", { job: 'type = "batch"\n periodic { cron = "0 3 1 1 *" }' }));
  await page.goto("/ui/jobs/yearly@default");
  await expect(page.getByText("Until its next launch is due")).toBeVisible();
});

test("a parent keeps its children, newest first and a page at a time", async ({ page, cluster }) => {
  await cluster.run(
    jobFile("nightly", "true", {
      job: 'type = "batch"\n periodic { cron = "0 3 1 1 *" }',
      group: unplaceable,
    }),
  );
  await Promise.all(Array.from({ length: 400 }, () => cluster.put("/v1/job/nightly/periodic/force")));
  const received = await meter(page);
  await page.goto("/ui/jobs/nightly@default");
  await expect(card(page, "Children")).toContainText("1–25 of 400");
  await shown(page);
  expect(received()).toBeLessThan(100_000);

  const newest = await names(page, "Children").first().innerText();
  await confirm(page, "Launch now", "Launch");
  await expect(card(page, "Children")).toContainText("401 launched in all");
  await expect(names(page, "Children").nth(1)).toHaveText(newest);

  await page.goto("/ui/jobs?search=nightly");
  await expect(names(page, "Jobs")).toHaveText(["nightly"]);
  await expect(page.getByRole("table")).toContainText("401 children");
});

test("the list follows changes, and keeps its search, filters and page in the address", async ({
  page,
  cluster,
}) => {
  await cluster.put("/v1/node/pool/spare", { Name: "spare" });
  const listed = (id: string, job = "") => cluster.run(jobFile(id, "true", { job, group: "count = 0" }));
  await Promise.all(Array.from({ length: 51 }, (_, at) => listed(`listed-${100 + at}`)));
  await page.goto("/ui/jobs");
  await page.getByRole("searchbox", { name: "Search jobs" }).fill("LISTED");
  await expect(page.getByText("1–50 of 51")).toBeVisible();
  await button(page, "Next page").click();
  await page.reload();
  await expect(names(page, "Jobs")).toHaveText(["listed-150"]);

  await page.getByLabel("Type").selectOption("batch");
  await expect(page.getByText("No job matches")).toBeVisible();
  await listed("listed-here", 'type = "batch"');
  await listed("listed-spare", 'type = "batch"\n node_pool = "spare"');
  await expect(names(page, "Jobs")).toHaveText(["listed-here", "listed-spare"]);
  await page.getByLabel("Pool").selectOption("spare");
  await expect(page).toHaveURL("/ui/jobs?search=LISTED&type=batch&pool=spare");
  await expect(names(page, "Jobs")).toHaveText(["listed-spare"]);

  await page.goto("/ui/jobs?search=listed&status=stopped");
  await cluster.call("DELETE", "/v1/job/listed-120");
  await expect(names(page, "Jobs")).toHaveText(["listed-120"]);
});
