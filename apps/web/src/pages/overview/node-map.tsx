import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { type Browsed, type Paged, useBrowse } from "../../api/live";
import type { MappedNode, MapRuns } from "../../api/overview";
import { links } from "../../shell/links";
import { useParam } from "../../shell/location";
import {
  Await,
  Empty,
  format,
  Pager,
  SearchField,
  Section,
  Segmented,
  StatusFilter,
  toneOf,
  Toolbar,
} from "../../ui";
import { NoNodes } from "../nodes/no-nodes";
import { colourJobs, NodeCard } from "./node-cards";
import "./node-map.css";

export const nodeStates = [
  "ready",
  "initializing",
  "ineligible",
  "draining",
  "disconnected",
  "down",
] as const;

const pageSize = 1000;
const mostCards = 60;

type NodePage = Paged<MappedNode> & { counts: Record<string, number>; reply?: Browsed<MappedNode> & MapRuns };

export function useNodeMap(namespace: string): NodePage {
  const [search] = useParam("search");
  const [status] = useParam("status");
  return useBrowse<MappedNode, MapRuns>("map", { namespace, search, status }, { size: pageSize });
}

interface DatacentersProps {
  map: NodePage;
  class: string;
  children: (node: MappedNode) => JSX.Element;
}

function Datacenters({ map, class: layout, children }: DatacentersProps): JSX.Element {
  const rest = [...(map.data ?? [])];
  return (
    <>
      {map.reply?.Datacenters?.map(({ Name, Nodes }) => (
        <section key={Name} class="datacenter" aria-label={`Datacenter ${Name}`}>
          <h3>
            {Name}{" "}
            <span class="muted">
              {format.plural(Nodes, "node")}
              {(map.next ?? map.previous) && " on this page"}
            </span>
          </h3>
          <ul class={layout}>{rest.splice(0, Nodes).map(children)}</ul>
        </section>
      ))}
    </>
  );
}

function Cards({ map }: { map: NodePage }): JSX.Element {
  const jobs = colourJobs(map.data ?? []);
  return (
    <div class="node-map">
      {jobs.size > 0 && (
        <ul class="legend" aria-label="The largest jobs">
          {[...jobs].map(([key, { id, namespace, colour }]) => (
            <li key={key} style={{ "--fill": colour }}>
              <a href={links.job(id, namespace)}>{id}</a>
            </li>
          ))}
          <li class="idle muted">others</li>
        </ul>
      )}
      <Datacenters map={map} class="node-cards">
        {(node) => <NodeCard key={node.ID} node={node} jobs={jobs} />}
      </Datacenters>
    </div>
  );
}

function describe(node: MappedNode): string {
  const { Name, State, CPU, Memory, Running = 0, Pending, Failed } = node;
  const held = [`${Running} running`, Pending && `${Pending} pending`, Failed && `${Failed} failed`].filter(
    Boolean,
  );
  return `${Name}: ${State}, CPU ${CPU}%, memory ${Memory}%, ${held.join(", ")}`;
}

/** Its own component, so that a move of the mouse does not draw every tile again. */
function Readout({ nodes, children }: { nodes: MappedNode[]; children: JSX.Element }): JSX.Element {
  const [id, setId] = useState<string>();
  const node = nodes.find((each) => each.ID === id);
  return (
    <div
      class="node-map"
      onPointerOver={(event) => setId((event.target as HTMLElement).dataset.node ?? id)}
      onPointerLeave={() => setId(undefined)}
    >
      {children}
      <p class="readout">
        {node
          ? describe(node)
          : "Each square is a node, as full as it is allocated. A dot marks failed allocations."}
      </p>
    </div>
  );
}

function Tiles({ map, resource }: { map: NodePage; resource: "CPU" | "Memory" }): JSX.Element {
  return (
    <Readout nodes={map.data ?? []}>
      <Datacenters map={map} class="node-tiles">
        {(node) => (
          <li key={node.ID}>
            <a
              class={`${node.State === "ready" ? "accent" : toneOf(node.State)} ${node.Failed ? "marked" : ""}`}
              style={{ "--full": `${node[resource]}%` }}
              href={links.node(node.ID)}
              tabIndex={-1}
              data-node={node.ID}
              aria-label={describe(node)}
            />
          </li>
        )}
      </Datacenters>
    </Readout>
  );
}

export function NodeMap({ map, nodeCount }: { map: NodePage; nodeCount: number }): JSX.Element {
  const [fill, setFill] = useParam("fill", "Memory");
  const resource = fill === "CPU" ? "CPU" : "Memory";
  const asTiles = (map.total ?? 0) > mostCards;
  if (nodeCount === 0) return <NoNodes />;
  return (
    <Section
      title="Node map"
      flush
      actions={
        <Toolbar>
          <StatusFilter statuses={nodeStates} counts={map.counts} />
          {asTiles && (
            <Segmented label="Fill by" value={resource} options={["Memory", "CPU"]} onChange={setFill} />
          )}
          <SearchField placeholder="Search nodes" />
        </Toolbar>
      }
    >
      <Await live={map} what="the nodes">
        {(nodes) => {
          if (nodes.length === 0) return <Empty icon="search" title="No node matches" />;
          return asTiles ? <Tiles map={map} resource={resource} /> : <Cards map={map} />;
        }}
      </Await>
      <Pager list={map} />
    </Section>
  );
}
