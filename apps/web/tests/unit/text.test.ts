import { expect, test } from "@playwright/test";
import { route, withQuery } from "../../src/api/urls";
import { inChains } from "../../src/pages/actors/causes";
import { canonicalPath, splitAtNamespace } from "../../src/shell/paths";
import * as format from "../../src/ui/format";

test("sizes take the largest unit that they fill", () => {
  expect([0, 1023, 1536, 1024 ** 2 - 1].map(format.bytes)).toEqual(["0 B", "1,023 B", "1.5 KiB", "1 MiB"]);
  expect([256, 500_000].map(format.megabytes)).toEqual(["256 MiB", "488 GiB"]);
  expect([500, 2500].map(format.megahertz)).toEqual(["500 MHz", "2.5 GHz"]);
  expect([format.percent(1, 3), format.percent(0.5), format.percent(1, 0)]).toEqual(["33%", "50%", "0%"]);
});

test("lengths of time show their two largest units", () => {
  const seconds = [0, 0.0002, 0.25, 59.9, 60, 3659, 3660, 90_061];
  const shown = seconds.map((each) => format.duration(each * 1e9));
  expect(shown).toEqual(["0s", "200µs", "250ms", "59s", "1m", "1h", "1h 1m", "1d 1h"]);
  expect([-90_000, 500, 20_000].map((at) => format.relative(at, 0))).toEqual([
    "1m ago",
    "just now",
    "in 20s",
  ]);
});

test("the API's zero times are no times", () => {
  for (const at of [0, null, "", "0001-01-01T00:00:00Z"]) expect(format.instant(at)).toBeUndefined();
  expect([2e9, "1970-01-01T00:00:02.000000001Z"].map(format.instant)).toEqual([2000, 2000]);
});

test("a name stays one segment of a path, or one value of a query", () => {
  expect(route`/job/${"a/b?c#d%"}/summary`).toBe("/job/a%2Fb%3Fc%23d%25/summary");
  const query = { search: "a&b=c+d", offset: 0, view: ["x", "y"], none: "", off: false, unset: undefined };
  expect(withQuery("/p", query)).toBe("/p?search=a%26b%3Dc%2Bd&offset=0&view=x&view=y");
});

test("a job's link is understood as the CLIs print it", () => {
  const paths = {
    "/ui/jobs/web": "/ui/jobs/web",
    "/ui/jobs/web/versions": "/ui/jobs/web/versions",
    "/ui/jobs/a%2Fb@prod/versions": "/ui/jobs/a%2Fb@prod/versions",
    "/ui/jobs/team/web@prod": "/ui/jobs/team%2Fweb@prod",
    "/ui/jobs/backup/periodic-1700000000": "/ui/jobs/backup%2Fperiodic-1700000000",
    "/ui/jobs/resize/dispatch-17-0be4cb14/evaluations": "/ui/jobs/resize%2Fdispatch-17-0be4cb14/evaluations",
  };
  expect(Object.keys(paths).map(canonicalPath)).toEqual(Object.values(paths));
  expect(splitAtNamespace("ann@home@prod", "default")).toEqual({ id: "ann@home", namespace: "prod" });
  expect(splitAtNamespace("web", "default")).toEqual({ id: "web", namespace: "default" });
});

test("a trace's steps go beneath their causes, the newest chain first", () => {
  const steps = [0, 0, 1, 2, 3, 1].map((Cause, place) => ({ Number: place + 1, Cause }));
  const lines = (matters: (step: { Number: number }) => boolean) =>
    inChains(steps, matters).map(({ step, depth }) => "-".repeat(depth) + String(step.Number));
  expect(lines(() => true)).toEqual(["2", "-4", "1", "-3", "--5", "-6"]);
  expect(lines((step) => step.Number === 5)).toEqual(["2", "1", "-3", "--5"]);
});
