// From the API's diff of two jobs to what a reader wants: only what changed, in the units of a job file.
import { structuredPatch } from "diff";
import type { ChangeType, Diff, FieldDiff } from "../../../api/jobs";

export interface Block {
  type: ChangeType;
  kind: string;
  label: string;
  effects: string[];
  fields: FieldDiff[];
  blocks: Block[];
}

const durations =
  /^(Stagger|MinHealthyTime|Interval|LostAfter|StopOnClientAfter|Splay|TTL|\w*(Deadline|Delay|Timeout|Grace|ClientDisconnect))$/;
const freeForm = ["Config", "Policy"];
const labels = ["DestPath", "Label", "Name"];
const units = [
  ["h", 3_600_000_000_000n],
  ["m", 60_000_000_000n],
  ["s", 1_000_000_000n],
  ["ms", 1_000_000n],
  ["ns", 1n],
] as const;

/** Nothing is rounded, so two values that differ never read the same. */
function exactDuration(nanoseconds: string): string {
  if (!/^\d+$/.test(nanoseconds)) return nanoseconds;
  let rest = BigInt(nanoseconds);
  let text = "";
  for (const [unit, size] of units) {
    if (rest >= size) text += `${rest / size}${unit}`;
    rest %= size;
  }
  return text || "0s";
}

function inUnits(field: FieldDiff, kind: string): FieldDiff {
  const isDuration = kind === "Wait" || (durations.test(field.Name) && !freeForm.includes(kind));
  return isDuration ? { ...field, Old: exactDuration(field.Old), New: exactDuration(field.New) } : field;
}

function labelOf(object: Diff): string {
  if (freeForm.includes(object.Name ?? "")) return "";
  const field = object.Fields?.find((each) => labels.includes(each.Name));
  return field ? field.New || field.Old : "";
}

function joined(before: Diff, after: Diff): Diff {
  const olds = new Map(before.Fields?.map((field) => [field.Name, field.Old]));
  const news = new Map(after.Fields?.map((field) => [field.Name, field.New]));
  const fields = [...new Set([...olds.keys(), ...news.keys()])].map((Name): FieldDiff => {
    const [Old, New] = [olds.get(Name) ?? "", news.get(Name) ?? ""];
    return { Name, Old, New, Type: Old === New ? "None" : !Old ? "Added" : !New ? "Deleted" : "Edited" };
  });
  const objects = [...(before.Objects ?? []), ...(after.Objects ?? [])];
  return { ...after, Type: "Edited", Fields: fields, Objects: objects };
}

/** The API shows an edited template or service as one deleted and one added. This makes them one again. */
function paired(objects: Diff[]): Diff[] {
  const keyOf = (object: Diff) => `${object.Name} ${labelOf(object)}`;
  const deleted = new Map(
    objects.filter((each) => each.Type === "Deleted" && labelOf(each)).map((each) => [keyOf(each), each]),
  );
  const absorbed = new Set<Diff>();
  const all = objects.map((each) => {
    const before = each.Type === "Added" && deleted.get(keyOf(each));
    if (!before || absorbed.has(before)) return each;
    absorbed.add(before);
    return joined(before, each);
  });
  return all.filter((each) => !absorbed.has(each));
}

const effectWords: Record<string, string> = {
  "forces create": "creates allocations",
  "forces destroy": "stops allocations",
  "forces in-place update": "updates in place",
  "forces create/destroy update": "replaces allocations",
};

export function effectsOf(part: { Annotations?: string[] | null }): string[] {
  return part.Annotations?.map((each) => effectWords[each] ?? each) ?? [];
}

export function changesOf(diff: Diff, kind = "job", label = ""): Block {
  const changed = <Part extends { Type: ChangeType }>(parts?: Part[] | null) =>
    parts?.filter((each) => each.Type !== "None") ?? [];
  return {
    type: diff.Type,
    kind,
    label,
    // A task that comes or goes does so by replacing its group's allocations, whatever its annotation says.
    effects: diff.Type === "Edited" ? effectsOf(diff) : [],
    fields: changed(diff.Fields).map((field) => inUnits(field, kind)),
    blocks: [
      ...paired(changed(diff.Objects)).map((each) => changesOf(each, each.Name, labelOf(each))),
      ...changed(diff.TaskGroups).map((each) => changesOf(each, "group", each.Name)),
      ...changed(diff.Tasks).map((each) => changesOf(each, "task", each.Name)),
    ],
  };
}

export function countChanges(block: Block): number {
  if (block.type !== "Edited") return block.type === "None" ? 0 : 1;
  return block.blocks.reduce((sum, each) => sum + countChanges(each), block.fields.length);
}

const mostChangedLines = 500;

/** The lines that differ, each after "+" or "-", among a few that do not. "@" stands for those left out. */
export function changedLines(before: string, after: string): string[] {
  const options = { context: 2, maxEditLength: mostChangedLines };
  const hunks = structuredPatch("", "", before, after, "", "", options)?.hunks;
  const whole = (sign: string, text: string) => (text ? text.split("\n").map((line) => sign + line) : []);
  if (!hunks) return [...whole("-", before), ...whole("+", after)];
  return hunks
    .flatMap((hunk) => (hunk.oldStart > 1 ? ["@", ...hunk.lines] : hunk.lines))
    .filter((line) => !line.startsWith("\\"));
}
