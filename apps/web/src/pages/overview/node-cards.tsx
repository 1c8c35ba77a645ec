// The map of a few nodes, where each allocation is a block in the colour of its job.
import type { JSX } from "preact";
import type { MappedAllocation, MappedNode } from "../../api/overview";
import { links } from "../../shell/links";
import { Badge, format } from "../../ui";

const colourCount = 7;

export interface ColouredJob {
  id: string;
  namespace: string;
  colour: string;
}

const jobKey = (allocation: MappedAllocation): string => `${allocation.JobID}@${allocation.Namespace}`;

/** The jobs that take most room, in order of name so that their colours stay put as they grow. */
export function colourJobs(nodes: MappedNode[]): Map<string, ColouredJob> {
  const rooms = new Map<string, { sample: MappedAllocation; room: number }>();
  for (const sample of nodes.flatMap((node) => node.Allocations ?? [])) {
    const room = (rooms.get(jobKey(sample))?.room ?? 0) + sample.CPU + sample.Memory;
    rooms.set(jobKey(sample), { sample, room });
  }
  const largest = [...rooms].sort(([, a], [, b]) => b.room - a.room).slice(0, colourCount);
  return new Map(
    largest
      .sort(([a], [b]) => a.localeCompare(b))
      .map(([key, { sample }], place) => [
        key,
        { id: sample.JobID, namespace: sample.Namespace, colour: `var(--series-${place + 1})` },
      ]),
  );
}

interface CardProps {
  node: MappedNode;
  jobs: Map<string, ColouredJob>;
}

function Shelf({ node, jobs, resource }: CardProps & { resource: "CPU" | "Memory" }): JSX.Element {
  const held = [...(node.Allocations ?? [])].sort((a, b) => jobKey(a).localeCompare(jobKey(b)));
  return (
    <>
      <small>{resource === "CPU" ? "CPU" : "Mem"}</small>
      <div class="shelf" aria-hidden="true">
        {held.length === 0 && node[resource] > 0 && <span style={{ width: `${node[resource]}%` }} />}
        {held.map((allocation) => (
          <a
            key={allocation.ID}
            class={allocation.ClientStatus === "running" ? undefined : "unsettled"}
            style={{
              width: `${allocation[resource]}%`,
              backgroundColor: jobs.get(jobKey(allocation))?.colour,
            }}
            href={links.allocation(allocation.ID)}
            tabIndex={-1}
            title={`${allocation.JobID} ${format.shortId(allocation.ID)}: ${allocation.ClientStatus}, ${allocation.CPU}% of the CPU and ${allocation.Memory}% of the memory`}
          />
        ))}
      </div>
      <small>{node[resource]}%</small>
    </>
  );
}

export function NodeCard({ node, jobs }: CardProps): JSX.Element {
  const held = (node.Running ?? 0) + (node.Pending ?? 0);
  return (
    <li class="node-card">
      <header>
        <a href={links.node(node.ID)} title={node.Name}>
          {node.Name}
        </a>
        {node.State !== "ready" && <Badge status={node.State} />}
        {node.State === "ready" &&
          (node.Failed ? (
            <Badge tone="bad">{node.Failed} failed</Badge>
          ) : (
            <small>{held ? format.plural(held, "alloc") : "idle"}</small>
          ))}
      </header>
      <Shelf node={node} jobs={jobs} resource="CPU" />
      <Shelf node={node} jobs={jobs} resource="Memory" />
    </li>
  );
}
