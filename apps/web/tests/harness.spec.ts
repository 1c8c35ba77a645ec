// Every other test relies on these faults being noticed.
import { expect, test } from "./harness";

test("a page error, a breach of the policy and a request to elsewhere are each a fault", async ({
  page,
  faults,
}) => {
  await page.goto("/ui/");
  const next = async (words: string) => {
    await expect.poll(() => faults.join()).toContain(words);
    faults.length = 0;
  };

  await page.evaluate(() => {
    reportError(new Error("thrown on purpose"));
  });
  await next("thrown on purpose");

  await page.evaluate(() => {
    document.head.append(Object.assign(document.createElement("style"), { textContent: "p { color: red }" }));
  });
  await next("style-src-elem forbids inline");

  await expect(page.goto("http://127.0.0.1:5999/")).rejects.toThrow("ERR_CONNECTION_REFUSED");
  await next("request to http://127.0.0.1:5999/");
});
