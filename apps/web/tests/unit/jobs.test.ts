import { expect, test } from "@playwright/test";
import { partsOf } from "../../src/pages/deployments/progress";
import { obstaclesOf } from "../../src/pages/evaluations/words";
import { changedLines, changesOf, countChanges } from "../../src/pages/jobs/diff/changes";
import { offsetOf, problemsOf } from "../../src/pages/jobs/editor/problems";

function field(Name: string, Old: string, New: string) {
  return {
    Name,
    Old,
    New,
    Type: Old === New ? "None" : !Old ? "Added" : !New ? "Deleted" : "Edited",
  } as const;
}
function object(Type: "Added" | "Deleted" | "Edited", Name: string, ...Fields: ReturnType<typeof field>[]) {
  return { Type, Name, Fields, Objects: null };
}
const blocksOf = (...Objects: ReturnType<typeof object>[]) =>
  changesOf({ Type: "Edited", Fields: null, Objects }).blocks;

test("lengths of time in a diff are exact, and a driver's settings are left as they are", () => {
  const [update, config] = blocksOf(
    object(
      "Edited",
      "Update",
      field("Stagger", "0", "9223372036854775807"),
      field("HealthyDeadline", "90000000000", "1500000000"),
      field("Canary", "1", "1"),
    ),
    object("Edited", "Config", field("Timeout", "5", "6")),
  );
  expect(update?.fields.map((each) => [each.Old, each.New])).toEqual([
    ["0s", "2562047h47m16s854ms775807ns"],
    ["1m30s", "1s500ms"],
  ]);
  expect(config?.fields).toEqual([field("Timeout", "5", "6")]);
});

test("a template that was deleted and added at one path reads as edited", () => {
  const blocks = blocksOf(
    object(
      "Deleted",
      "Template",
      field("DestPath", "a", ""),
      field("EmbeddedTmpl", "old", ""),
      field("Perms", "600", ""),
    ),
    object("Added", "Template", field("DestPath", "", "a"), field("EmbeddedTmpl", "", "new")),
    object("Added", "Template", field("DestPath", "", "b")),
  );
  expect(blocks.map((each) => [each.type, each.label, countChanges(each)])).toEqual([
    ["Edited", "a", 2],
    ["Added", "b", 1],
  ]);
  expect(blocks[0]?.fields).toEqual([field("EmbeddedTmpl", "old", "new"), field("Perms", "600", "")]);
});

test("a long text shows the lines that differ, or all of them if most do", () => {
  const lines = (word: string) => Array.from({ length: 2000 }, (_, at) => `${word} ${at}`).join("\n");
  const changed = changedLines(lines("line"), lines("line").replace("line 10\n", "ten\n"));
  expect(changed).toEqual(["@", " line 8", " line 9", "-line 10", "+ten", " line 11", " line 12"]);
  expect(changedLines(lines("old"), lines("new"))).toHaveLength(4000);
});

test("errors lead to their lines", () => {
  const error = [
    "variables.hcl:2:7: error: no such thing",
    "    2 | word = x",
    "      |       ^",
    'input.hcl:6:5: error: task "t": it has no driver',
    "the job is too large",
  ];
  expect(problemsOf(error.join("\n"))).toEqual([
    { message: "no such thing", place: { file: "variables", line: 2, column: 7 } },
    { message: 'task "t": it has no driver', place: { file: "job", line: 6, column: 5 } },
    { message: error[4] },
  ]);
  expect([offsetOf("ab\n😀c\nd", 1, 1), offsetOf("ab\n😀c\nd", 2, 2)]).toEqual([0, 5]);
});

test("only an active rollout has undecided allocations, and no more than it lacks", () => {
  const counts = { Desired: 4, Placed: 9, Healthy: 2, Unhealthy: 1 };
  expect(partsOf(counts, "running").map((part) => part.value)).toEqual([2, 1, 2]);
  expect(partsOf(counts, "failed").map((part) => part.value)).toEqual([2, 1, 0]);
});

test("what kept work from its nodes is told in plain words, the most common first", () => {
  const failure = {
    NodesEvaluated: 1500,
    CoalescedFailures: 0,
    ConstraintFiltered: { "${node.class} = web": 3, 'missing host volume "data"': 1 },
    DimensionExhausted: { cpu: 1200 },
  };
  expect(obstaclesOf(failure)).toEqual([
    "1,200 nodes had too little free CPU",
    "3 nodes failed the constraint ${node.class} = web",
    '1 node lacked the host volume "data"',
  ]);
});
