import type { JSX } from "preact";
import { useBrowse } from "../../api/live";
import type { NodeRow } from "../../api/nodes";
import type { Share } from "../../api/overview";
import { links } from "../../shell/links";
import { useParam } from "../../shell/location";
import {
  Badge,
  type Column,
  Filter,
  format,
  Meter,
  NoMatch,
  Nothing,
  Page,
  PagedTable,
  Picker,
  SearchField,
  Section,
  StatusFilter,
  Toolbar,
} from "../../ui";
import { NoNodes } from "./no-nodes";

const states = ["ready", "ineligible", "draining", "initializing", "disconnected", "down"];
const orders = [
  { value: "name", label: "Name" },
  { value: "cpu", label: "Most CPU" },
  { value: "memory", label: "Most memory" },
];

type Tally = Record<string, number> | null;

interface Choices {
  Datacenters: Tally;
  NodePools: Tally;
  NodeClasses: Tally;
}

const namesIn = (tally: Tally | undefined): string[] =>
  Object.keys(tally ?? {})
    .filter(Boolean)
    .sort();

function shareColumn(title: string, pick: (node: NodeRow) => Share): Column<NodeRow> {
  return {
    title,
    wide: true,
    width: "14%",
    cell: (node) =>
      node.State === "down" ? (
        <Nothing />
      ) : (
        <Meter label={`${title} allocated`} value={pick(node).Used} total={pick(node).Total} />
      ),
  };
}

export function NodesPage(): JSX.Element {
  const filters = {
    search: useParam("search")[0],
    status: useParam("status")[0],
    datacenter: useParam("datacenter")[0],
    node_pool: useParam("node_pool")[0],
    node_class: useParam("node_class")[0],
  };
  const [sort, setSort] = useParam("sort", "name");
  const list = useBrowse<NodeRow, Choices>("nodes", { ...filters, sort, namespace: "*" });
  const isNarrowed = Object.values(filters).some(Boolean);
  const datacenters = namesIn(list.reply?.Datacenters);
  const pools = namesIn(list.reply?.NodePools);
  const classes = namesIn(list.reply?.NodeClasses);
  return (
    <Page title="Nodes">
      <Section flush>
        {(isNarrowed || Boolean(list.total)) && (
          <Toolbar>
            <SearchField placeholder="Search nodes" />
            {datacenters.length > 1 && <Filter param="datacenter" label="Datacenter" options={datacenters} />}
            {pools.length > 1 && <Filter param="node_pool" label="Pool" options={pools} />}
            {classes.length > 0 && <Filter param="node_class" label="Class" options={classes} />}
            <Picker label="Sort" value={sort} options={orders} onChange={setSort} />
            <StatusFilter statuses={states} counts={list.counts} />
          </Toolbar>
        )}
        <PagedTable
          list={list}
          what="the nodes"
          label="Nodes"
          rowKey={(node) => node.ID}
          href={(node) => links.node(node.ID)}
          columns={[
            { title: "Name", cell: (node) => <a href={links.node(node.ID)}>{node.Name}</a> },
            { title: "State", cell: (node) => <Badge status={node.State} /> },
            { title: "Datacenter", wide: true, cell: (node) => node.Datacenter },
            pools.length > 1 && { title: "Pool", wide: true, cell: (node) => node.NodePool },
            classes.length > 0 && {
              title: "Class",
              wide: true,
              cell: (node) => node.NodeClass || <Nothing />,
            },
            {
              title: "Address",
              wide: true,
              cell: (node) => (node.Address ? <span class="mono">{node.Address}</span> : <Nothing />),
            },
            shareColumn("CPU", (node) => node.CPU),
            shareColumn("Memory", (node) => node.MemoryMB),
            {
              title: "Allocations",
              align: "right",
              cell: (node) => format.count(node.Running + node.Pending),
            },
          ]}
          empty={isNarrowed ? <NoMatch what="node" params={Object.keys(filters)} /> : <NoNodes />}
        />
      </Section>
    </Page>
  );
}
