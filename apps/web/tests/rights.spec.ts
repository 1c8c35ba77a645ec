// What tokens may do on the pages. ACLs are on.
import { expect, jobFile, signIn, test } from "./harness";
import { type AllocationStub, Cluster } from "./harness/cluster";

const may = (...capabilities: string[]) =>
  `namespace "shop" {\n capabilities = ${JSON.stringify(capabilities)}\n}`;
let allocation = "";

test.beforeAll(async () => {
  const cluster = new Cluster();
  await cluster.put("/v1/namespace/shop", { Name: "shop" });
  await cluster.run(jobFile("till", "echo opened; exec sleep 600", { job: 'namespace = "shop"' }));
  await expect(async () => {
    const [first] = await cluster.get<AllocationStub[]>("/v1/allocations?namespace=shop");
    expect(first.ClientStatus).toBe("running");
    allocation = `/ui/allocations/${first.ID}`;
  }).toPass();
});

test("logs and the terminal carry the token, and no address does", async ({ page, cluster }) => {
  const secret = await cluster.token(
    "operator",
    may("read-job", "read-logs", "alloc-exec", "alloc-node-exec"),
  );
  const addresses: string[] = [];
  page.on("request", (request) => addresses.push(request.url()));
  page.on("websocket", (socket) => addresses.push(socket.url()));
  await page.goto(`${allocation}/logs`);
  await signIn(page, secret);
  await expect(page.getByRole("log")).toContainText("opened");

  await page.getByRole("link", { name: "Terminal" }).click();
  await page.getByRole("button", { name: "Connect" }).click();
  await expect(page.getByText("Connected to main")).toBeVisible();
  await page.keyboard.type("echo in $NOMAD_NAMESPACE on $TERM\n");
  await expect(page.locator(".xterm-rows")).toContainText("in shop on xterm");
  await page.getByRole("button", { name: "Disconnect" }).click();
  await expect(page.getByText("Disconnected")).toBeVisible();
  expect(addresses.filter((address) => address.includes("/exec?"))).toHaveLength(1);
  expect(addresses.join()).not.toContain(secret);
});

test("each page says what a token may not do", async ({ page, cluster }) => {
  await page.goto(allocation);
  await signIn(page, await cluster.token("reader", may("read-job")));
  await page.getByRole("button", { name: "Stop" }).click();
  await page.getByRole("button", { name: "Stop allocation" }).click();
  await expect(page.getByRole("alert")).toContainText("alloc-lifecycle");
  await page.keyboard.press("Escape");

  await page.getByRole("link", { name: "Terminal" }).click();
  await page.getByRole("button", { name: "Connect" }).click();
  await expect(page.getByRole("alert")).toContainText("alloc-exec");
  for (const [name, what] of [
    ["Logs", "this log"],
    ["Files", "this allocation's files"],
    ["Nodes", "the nodes"],
    ["Servers", "the servers"],
  ]) {
    await page.getByRole("link", { name, exact: true }).click();
    await expect(page.getByText(`Your token may not see ${what}`)).toBeVisible();
  }
  await page.goto("/ui/variables/var/any@shop");
  await expect(page.getByText("Your token may not see this variable")).toBeVisible();
});
