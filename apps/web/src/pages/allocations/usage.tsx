import type { JSX } from "preact";
import { type Allocation, type AllocationUsage, type ResourceUsage, tasksOf } from "../../api/allocations";
import { route } from "../../api/client";
import { useLive } from "../../api/live";
import { format, Notice } from "../../ui";
import { Plot, useHistory } from "../../ui/plot";

/** Plots of what the running tasks use. */
export function Usage({ allocation }: { allocation: Allocation }): JSX.Element | null {
  const { data, error } = useLive<AllocationUsage>(
    route`/client/allocation/${allocation.ID}/stats`,
    {},
    { every: 1000 },
  );
  const history = useHistory(data);
  const tasks = tasksOf(allocation).filter((task) => task.state?.State !== "dead");
  // The shell itself says when the agent is out of reach.
  if (error?.status)
    return (
      <Notice title="The node does not report this allocation's usage">
        {format.capitalize(error.message)}
      </Notice>
    );

  const { CPU = 0, MemoryMB = 0 } = allocation.Resources ?? {};
  const seriesOf = (measure: (usage: ResourceUsage) => number | undefined) =>
    tasks.map(({ Name }) => ({
      name: Name,
      value({ Tasks }: AllocationUsage): number | null {
        const usage = Tasks?.[Name]?.ResourceUsage;
        return (usage && measure(usage)) ?? null;
      },
    }));
  return (
    <div class="columns">
      <Plot
        title="CPU"
        history={history}
        series={seriesOf((usage) => usage.CpuStats?.TotalTicks)}
        limit={CPU}
        caption={`of ${format.megahertz(CPU)} allocated`}
        format={format.megahertz}
      />
      <Plot
        title="Memory"
        history={history}
        series={seriesOf(({ MemoryStats }) => MemoryStats?.RSS || MemoryStats?.Usage)}
        limit={MemoryMB * 2 ** 20}
        caption={`of ${format.megabytes(MemoryMB)} allocated`}
        format={format.bytes}
      />
    </div>
  );
}
