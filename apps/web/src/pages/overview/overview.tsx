import type { JSX } from "preact";
import { useLive } from "../../api/live";
import { type Counts, type Overview, type Share, sum } from "../../api/overview";
import { href } from "../../shell/links";
import { useNamespace } from "../../shell/location";
import { Await, Button, format, Legend, Meter, Page, StackedBar, Stat } from "../../ui";
import { Attention } from "./attention";
import { NodeMap, nodeStates, useNodeMap } from "./node-map";
import "./overview.css";

interface TallyProps {
  label: string;
  path: string;
  counts: Counts;
  /** The first is the headline. */
  statuses: readonly [string, ...string[]];
}

function Tally({ label, path, counts, statuses }: TallyProps): JSX.Element {
  const parts = statuses.map((status) => ({
    label: status,
    value: counts?.[status] ?? 0,
    href: href(path, { status }),
  }));
  return (
    <Stat
      label={label}
      href={href(path)}
      value={format.count(counts?.[statuses[0]] ?? 0)}
      detail={`${statuses[0]} of ${format.count(sum(counts))}`}
    >
      <StackedBar parts={parts} />
      <Legend parts={parts.slice(1)} />
    </Stat>
  );
}

function Usage({
  label,
  share,
  unit,
}: {
  label: string;
  share: Share;
  unit: (value: number) => string;
}): JSX.Element {
  return (
    <div class="usage">
      <b>{label}</b>
      <Meter label={`${label} allocated`} value={share.Used} total={share.Total} text="" />
      <span class="muted" title={format.percent(share.Used, share.Total)}>
        {unit(share.Used)} of {unit(share.Total)}
      </span>
    </div>
  );
}

function Totals({ overview: { Jobs, Allocations, Nodes, Capacity } }: { overview: Overview }): JSX.Element {
  return (
    <div class="totals">
      {Capacity && (
        <section class="stat" aria-label="Capacity allocated">
          <span class="stat-label">Capacity allocated</span>
          <Usage label="CPU" share={Capacity.CPU} unit={format.megahertz} />
          <Usage label="Memory" share={Capacity.MemoryMB} unit={format.megabytes} />
          <Usage label="Disk" share={Capacity.DiskMB} unit={format.megabytes} />
        </section>
      )}
      <Tally
        label="Jobs"
        path="/jobs"
        counts={Jobs}
        statuses={["running", "pending", "blocked", "failed", "complete", "stopped"]}
      />
      <Tally
        label="Allocations"
        path="/allocations"
        counts={Allocations}
        statuses={["running", "pending", "unknown", "failed", "lost", "complete"]}
      />
      {Capacity && <Tally label="Nodes" path="/clients" counts={Nodes} statuses={nodeStates} />}
    </div>
  );
}

export function OverviewPage(): JSX.Element {
  const namespace = useNamespace();
  const live = useLive<Overview>("/browse/overview", { namespace });
  const map = useNodeMap(namespace);
  return (
    <Page
      title="Overview"
      subtitle={namespace !== "*" && `Work and usage are those of the namespace ${namespace}.`}
      actions={
        <Button kind="primary" icon="plus" href={href("/jobs/run")}>
          Run a job
        </Button>
      }
    >
      <Await live={live} what="the cluster">
        {(overview) => (
          <>
            <Attention overview={overview} />
            <Totals overview={overview} />
            {overview.Capacity && <NodeMap map={map} nodeCount={sum(overview.Nodes)} />}
          </>
        )}
      </Await>
    </Page>
  );
}
