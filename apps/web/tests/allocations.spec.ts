// An allocation's pages. The agent is a server, so all that a node answers is forwarded.
import { readFileSync, writeFileSync } from "node:fs";
import type { Page } from "@playwright/test";
import { type Cluster, confirm, expect, jobFile, meter, test } from "./harness";

async function open(page: Page, cluster: Cluster, job: string, tab = ""): Promise<string> {
  const [{ ID }] = await cluster.allocations(job);
  await page.goto(`/ui/allocations/${ID}${tab}`);
  return ID;
}

async function saved(page: Page, button: string): Promise<Buffer> {
  const coming = page.waitForEvent("download");
  await page.getByRole("button", { name: button }).click();
  return readFileSync(await (await coming).path());
}

test("the list follows the cluster, a page at a time, and its filters are in its link", async ({
  page,
  cluster,
}) => {
  await page.goto("/ui/allocations");
  await expect(page.getByText("No allocations")).toBeVisible();
  const rows = page.locator("tbody tr");

  await cluster.run(jobFile("many", undefined, { job: 'datacenters = ["east"]', group: "count = 60" }));
  const once =
    'restart {\n attempts = 0\n mode = "fail"\n}\nreschedule {\n attempts = 0\n unlimited = false\n}';
  await cluster.run(
    jobFile("<b>broken", "echo no database >&2; exit 3", {
      job: 'type = "batch"\ndatacenters = ["dc1"]',
      group: once,
    }),
  );
  await expect(page.getByText("1–50 of 61")).toBeVisible();
  await page.getByRole("button", { name: "Next page" }).click();
  await expect(rows).toHaveCount(11);

  await page.getByRole("button", { name: "Failed 1" }).click();
  await page.reload();
  await expect(rows).toHaveCount(1);
  await page.getByRole("link", { name: "<b>broken.app[0]" }).press("Enter");
  await expect(page.getByRole("region", { name: "Why" })).toContainText("exited with code 3");
  await expect(page.getByRole("region", { name: "Events" }).getByRole("listitem")).toContainText([
    /Terminated.*Exit Code: 3/,
    /Started/,
    /Placed.*On client1/,
  ]);
  await page.getByRole("link", { name: "Logs of main" }).click();
  await expect(page.getByRole("log")).toContainText("written nothing to stdout");
  await page.getByRole("button", { name: "stderr" }).click();
  await expect(page.getByRole("log")).toContainText("no database");
  await expect(page.getByText("The task has finished")).toBeVisible();
});

const here = { job: 'datacenters = ["dc1"]' };

test("a log is followed, paused and saved, and stays text", async ({ page, cluster }) => {
  const feed = `${cluster.out}/feed`;
  const history = Array.from({ length: 2000 }, (_, line) => `line ${line} ${"=".repeat(50)}\n`).join("");
  writeFileSync(feed, history);
  const write = (text: string) => writeFileSync(feed, text, { flag: "a" });
  await cluster.run(jobFile("talker", `exec tail -s 0.1 -n +1 -f ${feed}`, here));
  const id = await open(page, cluster, "talker", "/logs");
  const log = page.getByRole("log");

  write('<img src=x onerror="alert(1)"> naïve \x1b[31mred\x1b[0m\n');
  await expect(log.getByText('<img src=x onerror="alert(1)"> naïve red')).toBeInViewport();
  await expect(log.locator(".ansi-1")).toHaveText("red");

  await log.press("PageUp");
  await expect(page.getByText("Paused")).toBeVisible();
  write("while paused\n");
  const stored = `${cluster.address}/v1/client/fs/logs/${id}?task=main&type=stdout&plain=true`;
  await expect.poll(async () => (await fetch(stored)).text()).toContain("while paused");
  await expect(log).not.toContainText("while paused");
  await page.getByRole("button", { name: "Follow" }).click();
  await expect(log.getByText("while paused")).toBeInViewport();

  // A scroll that is still gliding when Follow is pressed does not pause it again.
  await log.evaluate((pane) => pane.scrollTo({ top: 0, behavior: "smooth" }));
  await page.getByRole("button", { name: "Follow" }).dispatchEvent("click");
  write("after the glide\n");
  await expect(log.getByText("after the glide")).toBeInViewport();

  await expect(log).not.toContainText("line 0 ");
  await page.getByRole("button", { name: "Show earlier lines" }).click();
  await expect(page.getByText("2,003 lines")).toBeVisible();
  await page.getByLabel("Filter lines").fill("LINE 1999");
  await expect(log).toHaveText(/^line 1999 =+\n$/);
  expect(await saved(page, "Download the log")).toEqual(readFileSync(feed));
});

test("a flood is skipped, and the page ends at its end", async ({ page, cluster }) => {
  const script = `until [ -e ${cluster.out}/flood ]; do sleep 0.1; done; seq 3000000; exec sleep 600`;
  await cluster.run(jobFile("flood", script, here));
  await open(page, cluster, "flood", "/logs");
  const log = page.getByRole("log");
  await expect(log).toContainText("written nothing");
  // How many bytes come before that is up to the browser, which reads ahead of a busy page.
  const dropped = page.waitForEvent("requestfailed", (request) => request.url().includes("/fs/logs/"));
  writeFileSync(`${cluster.out}/flood`, "");
  await dropped;
  await expect(page.getByText("lines were skipped")).toBeVisible();
  await expect(log.locator("div").last()).toHaveText("3000000");
  expect(await log.locator("div").count()).toBeLessThanOrEqual(5000);

  await page.getByRole("button", { name: "Start", exact: true }).click();
  await expect(log.locator("div").first()).toHaveText("1");
});

test("files of any kind and size are shown as text, and saved whole", async ({ page, cluster }) => {
  const markup = "<h1>Mine</h1><script>throw new Error('ran')</script>";
  const binary = Buffer.from([0x7f, 0x45, 0x4c, 0x46, 0, 0xff]);
  writeFileSync(`${cluster.out}/a #1 & ?.html`, markup);
  writeFileSync(`${cluster.out}/a.bin`, binary);
  // The first page ends inside a character.
  writeFileSync(`${cluster.out}/a.txt`, `${"x".repeat(65_535)}🎭second page`);
  const script = `cp ${cluster.out}/a* local; cd local; truncate -s 5G huge; mkdir many; cd many; touch $(seq 250); exec sleep 600`;
  await cluster.run(jobFile("files", script, here));
  await open(page, cluster, "files", "/files");
  const go = (name: string) => page.getByRole("link", { name, exact: true }).click();
  const shown = page.locator(".text-pane");
  const received = await meter(page);

  await go("main");
  await go("secrets");
  await expect(page.getByText("refuses to show")).toBeVisible();
  await go("main");
  await go("local");
  await go("a #1 & ?.html");
  await expect(shown).toHaveText(markup);
  await expect(shown.locator("*")).toHaveCount(0);

  await go("local");
  await go("a.bin");
  await expect(shown).toHaveText("00000000 7f 45 4c 46 00 ff ·ELF··");
  expect(await saved(page, "Download")).toEqual(binary);

  await go("local");
  await go("a.txt");
  await expect(shown).toHaveText(/x🎭$/);
  await page.getByRole("button", { name: "Next page" }).click();
  await expect(shown).toHaveText("second page");

  await go("local");
  await go("huge");
  await page.getByRole("button", { name: "Last page" }).click();
  await expect(shown).toContainText("13ffffff0  00");
  expect(received()).toBeLessThan(400_000);

  await go("local");
  await go("many");
  await page.getByRole("button", { name: "Next page" }).click();
  await expect(page.locator("tbody tr")).toHaveCount(50);
});

test("a terminal runs commands in colour, follows the window's size, and tells how it ended", async ({
  page,
  cluster,
}) => {
  await cluster.run(jobFile("shell", undefined, here));
  await open(page, cluster, "shell", "/terminal");
  const screen = page.locator(".xterm-rows");
  const type = (line: string) => page.keyboard.insertText(line).then(() => page.keyboard.press("Enter"));
  const connect = async (command: string) => {
    await page.getByLabel("Command", { exact: true }).fill(command);
    await page.keyboard.press("Enter");
  };

  await connect("/bin/sh");
  await expect(page.getByText("Connected to main")).toBeVisible();
  await type(String.raw`printf '\033[38;2;201;202;103m%s\033[92m%s\033[0m\n' $NOMAD_JOB_ID é$((6*7))`);
  await expect(screen.getByText("shell", { exact: true })).toHaveCSS("color", "rgb(201, 202, 103)");
  await expect(screen.getByText("é42")).toHaveCSS("color", "rgb(138, 226, 52)");

  await page.getByRole("link", { name: "Files", exact: true }).click();
  await page.getByRole("link", { name: "Terminal" }).click();
  await screen.click({ force: true });
  await type("while sleep 0.2; do echo size $(stty size); done");
  await expect(screen).toContainText(/size \d+ 1\d\d/);
  await page.setViewportSize({ width: 390, height: 800 });
  await expect(screen).toContainText(/size \d+ [34]\d/);
  await page.keyboard.press("Control+C");
  await type("exit 7");
  await expect(page.getByText("Exited with code 7")).toBeVisible();
  await page.keyboard.press("Shift+Tab");
  await expect(page.getByRole("button", { name: "Connect" })).toBeFocused();

  await connect("no-such-program");
  await expect(page.getByRole("alert")).toContainText("no-such-program");
  await connect(`/bin/sh -c 'yes | head -c 3000000; echo "the end"'`);
  await expect(page.getByText("Exited with code 0")).toBeVisible();
  await expect(screen).toContainText("the end");
});

test("usage is plotted, and a task is signalled, restarted and stopped", async ({ page, cluster }) => {
  const script = `trap 'echo >> ${cluster.out}/signals' USR1; while :; do seq 300000 >/dev/null; sleep 0.1; done`;
  await cluster.run(
    jobFile("busy", script, { ...here, group: 'network {\n port "http" { static = 8123 }\n}' }),
  );
  await open(page, cluster, "busy");
  await expect(page.getByRole("table", { name: "Ports" })).toContainText("127.0.0.1:8123");
  await expect(page.getByRole("region", { name: "CPU" })).toContainText(/[1-9][\d.]* .Hz of 50 MHz/);
  const memory = page.getByRole("region", { name: "Memory" });
  await expect(memory).toContainText(/[1-9][\d.]* .iB of 64 MiB/);
  // Only the curve is far from grey.
  const hasCurve = (canvas: HTMLCanvasElement) => {
    const dots = canvas.getContext("2d")?.getImageData(0, 0, canvas.width, canvas.height).data ?? [];
    return dots.some((red, at) => at % 4 === 0 && dots[at + 2] - red > 100 && dots[at + 3] > 200);
  };
  await expect.poll(() => memory.locator("canvas").evaluate(hasCurve)).toBe(true);

  await page.getByRole("button", { name: "Signal" }).click();
  await page.getByRole("combobox", { name: "Signal" }).selectOption("SIGUSR1");
  await page.getByRole("button", { name: "Send SIGUSR1" }).click();
  await expect(() => readFileSync(`${cluster.out}/signals`)).toPass();

  await confirm(page, "Restart", "Restart");
  await expect(
    page.getByRole("region", { name: "Events" }).getByText("Started", { exact: true }),
  ).toHaveCount(2);
  await confirm(page, "Stop", "Stop allocation");
  await page.getByText("Replaced by", { exact: true }).locator("..").getByRole("link").click();
  await expect(page.getByText("Replaces", { exact: true })).toBeVisible();
});
