import type { JSX } from "preact";
import { type Browsed, useLive } from "../../api/live";
import type { ClusterNode, Drain, HostUsage, NodeRow } from "../../api/nodes";
import type { Share } from "../../api/overview";
import { useNamespace } from "../../shell/location";
import { Await, Facts, format, Meter, Notice, Section, StackedBar, Stat, Time, Why } from "../../ui";
import { Plot, useHistory } from "../../ui/plot";
import { AllocationTable } from "../allocations/table";

type Props = { node: ClusterNode };

function DrainNotice({ drain, message }: { drain: Drain; message?: string }): JSX.Element {
  return (
    <Notice tone="warn" title={message ? `Draining: ${message}` : "Draining"}>
      Began <Time at={drain.StartedAt} />. {drain.Deadline === 0 && "It has no deadline."}
      {drain.Deadline < 0 && "Its allocations are stopped at once."}
      {drain.Deadline > 0 && (
        <>
          The deadline is <Time at={drain.ForceDeadline} />.
        </>
      )}{" "}
      System jobs {drain.IgnoreSystemJobs ? "keep running" : "stop last"}.
    </Notice>
  );
}

function Allocated({
  label,
  share,
  unit,
}: {
  label: string;
  share: Share;
  unit: (value: number) => string;
}): JSX.Element {
  return (
    <Stat
      label={`${label} allocated`}
      value={format.percent(share.Used, share.Total)}
      detail={`${unit(share.Used)} of ${unit(share.Total)}`}
    >
      <Meter label={`${label} allocated`} value={share.Used} total={share.Total} text="" />
    </Stat>
  );
}

function Capacity({ node }: Props): JSX.Element {
  const live = useLive<Browsed<NodeRow>>("/browse/nodes", { search: node.ID, namespace: "*" });
  return (
    <Await live={live} what="this node's capacity">
      {({ Rows }) => {
        const row = Rows?.find((each) => each.ID === node.ID);
        if (!row) return null;
        const parts = [
          { label: "running", value: row.Running },
          { label: "pending", value: row.Pending },
          { label: "failed", value: row.Failed },
        ];
        return (
          <div class="stats">
            <Stat
              label="Running"
              value={format.count(row.Running)}
              detail={row.Running === 1 ? "allocation" : "allocations"}
            >
              <StackedBar parts={parts} />
            </Stat>
            <Allocated label="CPU" share={row.CPU} unit={format.megahertz} />
            <Allocated label="Memory" share={row.MemoryMB} unit={format.megabytes} />
            <Allocated label="Disk" share={row.DiskMB} unit={format.megabytes} />
          </div>
        );
      }}
    </Await>
  );
}

const percent = (value: number): string => format.percent(value, 100);

function busyShare({ CPU }: HostUsage): number | null {
  return CPU && CPU.reduce((sum, core) => sum + core.Total, 0) / CPU.length;
}

function HostPlots({ node }: Props): JSX.Element {
  const { data, error } = useLive<HostUsage>("/client/stats", { node_id: node.ID });
  const history = useHistory(data);
  // The shell itself says when the agent is out of reach.
  if (error?.status)
    return <Notice title="The node does not report its usage">{format.capitalize(error.message)}</Notice>;
  return (
    <div class="columns">
      <Plot
        title="CPU in use"
        history={history}
        series={[{ name: "CPU", value: busyShare }]}
        limit={100}
        caption={`of ${format.plural(data?.CPU?.length ?? 0, "core")}`}
        format={percent}
      />
      <Plot
        title="Memory in use"
        history={history}
        series={[{ name: "Memory", value: ({ Memory }) => Memory?.Used ?? null }]}
        limit={data?.Memory?.Total ?? 0}
        caption={`of ${format.bytes(data?.Memory?.Total ?? 0)}`}
        format={format.bytes}
      />
    </div>
  );
}

function Summary({ node }: Props): JSX.Element {
  const { Attributes, LastDrain } = node;
  const system = [
    Attributes?.["os.name"] ?? Attributes?.["kernel.name"],
    Attributes?.["os.version"],
    Attributes?.["cpu.arch"],
  ];
  return (
    <Section>
      <Facts
        items={[
          ["Datacenter", node.Datacenter],
          ["Pool", node.NodePool],
          ["Class", node.NodeClass],
          ["Address", node.HTTPAddr && <span class="mono">{node.HTTPAddr}</span>],
          ["System", system.filter(Boolean).join(" ")],
          [`${format.capitalize(node.Status)} for`, <Time at={node.StatusUpdatedAt * 1e9} elapsed />],
          LastDrain &&
            !node.DrainStrategy && [
              "Last drain",
              <>
                {format.capitalize(LastDrain.Status)} <Time at={LastDrain.UpdatedAt} />
              </>,
            ],
        ]}
      />
    </Section>
  );
}

export function Overview({ node }: Props): JSX.Element {
  const namespace = useNamespace();
  const isReady = node.Status === "ready";
  const takesWork = isReady && node.SchedulingEligibility === "eligible";
  return (
    <>
      {node.DrainStrategy && (
        <DrainNotice drain={node.DrainStrategy} message={node.LastDrain?.Meta?.message} />
      )}
      {!takesWork && <Why kind="node" id={node.ID} always />}
      <Summary node={node} />
      <Capacity node={node} />
      {isReady && <HostPlots node={node} />}
      <AllocationTable
        title="Allocations"
        node={node.ID}
        namespace={namespace}
        size={25}
        empty="Nothing is placed on this node."
      />
    </>
  );
}
