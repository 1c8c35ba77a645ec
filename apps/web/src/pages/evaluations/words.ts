// The scheduler's terms in plain words.
import type { PlacementFailure } from "../../api/jobs";
import { plural } from "../../ui/format";

export const triggers = new Map([
  ["job-register", "Job submitted"],
  ["job-deregister", "Job stopped"],
  ["job-scaling", "Job scaled"],
  ["periodic-job", "Periodic launch"],
  ["queued-allocs", "Work left unplaced"],
  ["deployment-watcher", "Deployment moved on"],
  ["rolling-update", "Rolling update"],
  ["alloc-failure", "Allocation failed"],
  ["alloc-stop", "Allocation stopped"],
  ["preemption", "Allocation preempted"],
  ["node-update", "Node changed"],
  ["node-drain", "Node draining"],
  ["failed-follow-up", "Retry after a failure"],
  ["recovery", "Recovery"],
]);

export const triggerText = (trigger: string): string => triggers.get(trigger) ?? trigger;

function objectionText(objection: string): string {
  if (objection === "missing drivers") return "had no working driver for its tasks";
  if (objection === "distinct_hosts") return "already ran one, under distinct_hosts";
  if (objection.startsWith("missing ")) return `lacked the ${objection.slice("missing ".length)}`;
  return objection.startsWith("${") ? `failed the constraint ${objection}` : `did not qualify: ${objection}`;
}

function shortageText(dimension: string): string {
  if (dimension.startsWith("network: ")) return `lacked a port (${dimension.slice("network: ".length)})`;
  return dimension === "cores"
    ? "had too few free cores"
    : `had too little free ${dimension === "cpu" ? "CPU" : dimension}`;
}

/** What was in the way, the most common first. A node can count for several. */
export function obstaclesOf(failure: PlacementFailure): string[] {
  if (failure.NodesEvaluated === 0)
    return ["No node was ready and eligible in the job's datacenters and node pool"];
  const counted = (
    counts: Record<string, number> | null,
    say: (name: string) => string,
  ): [string, number][] => Object.entries(counts ?? {}).map(([name, nodes]) => [say(name), nodes]);
  return [
    ...counted(failure.ConstraintFiltered, objectionText),
    ...counted(failure.DimensionExhausted, shortageText),
  ]
    .sort(([a, few], [b, many]) => many - few || a.localeCompare(b))
    .map(([text, nodes]) => `${plural(nodes, "node")} ${text}`);
}
