// Allocations in pages: all of them, or those of a job, a node, a deployment or an evaluation.
import type { ComponentChildren, JSX } from "preact";
import type { AllocationRow } from "../../api/allocations";
import { useBrowse } from "../../api/live";
import { href, links } from "../../shell/links";
import { useParam } from "../../shell/location";
import {
  Button,
  Empty,
  format,
  Id,
  NoMatch,
  PagedTable,
  SearchField,
  Section,
  StatusFilter,
  Time,
  Toolbar,
} from "../../ui";
import { AllocationStatus } from "./status";
import "./allocations.css";

const statuses = ["running", "pending", "failed", "lost", "unknown", "complete"];

interface AllocationTableProps {
  namespace: string;
  job?: string;
  group?: string;
  version?: number;
  node?: string;
  deployment?: string;
  evaluation?: string;
  title?: string;
  size?: number;
  /** Says why there may be none. */
  empty?: ComponentChildren;
}

function None({ isAll, children }: { isAll: boolean; children: ComponentChildren }): JSX.Element {
  return (
    <Empty
      icon="allocation"
      title="No allocations"
      action={isAll && <Button href={href("/jobs/run")}>Run a job</Button>}
    >
      {children ??
        (isAll
          ? "An allocation is a job's task group, placed on a node."
          : "None is placed, or all have been collected.")}
    </Empty>
  );
}

export function AllocationTable({ title, size, empty, ...scope }: AllocationTableProps): JSX.Element {
  const [search] = useParam("search");
  const [status] = useParam("status");
  const list = useBrowse<AllocationRow>(
    "allocations",
    { ...scope, search, status },
    { size, name: "allocations" },
  );
  const isNarrowed = Boolean(search || status);
  const isOfOneJob = Boolean(scope.job ?? scope.deployment ?? scope.evaluation);
  const showsNamespace = scope.namespace === "*" && list.data?.some((row) => row.Namespace !== "default");
  return (
    <Section title={title} flush>
      {(isNarrowed || Boolean(list.total)) && (
        <Toolbar>
          <SearchField placeholder="Search allocations" />
          <StatusFilter statuses={statuses} counts={list.counts} />
        </Toolbar>
      )}
      <PagedTable
        list={list}
        what="the allocations"
        label="Allocations"
        rowKey={(row) => row.ID}
        href={(row) => links.allocation(row.ID)}
        columns={[
          {
            title: "Name",
            cell: (row) => (
              <a href={links.allocation(row.ID)} title={row.Name}>
                {isOfOneJob ? row.Name.slice(row.Name.lastIndexOf(`.${row.TaskGroup}[`) + 1) : row.Name}
              </a>
            ),
          },
          { title: "ID", wide: true, cell: (row) => <Id id={row.ID} href={links.allocation(row.ID)} /> },
          { title: "Status", cell: (row) => <AllocationStatus {...row} /> },
          showsNamespace && { title: "Namespace", wide: true, cell: (row) => row.Namespace },
          !scope.node && {
            title: "Node",
            wide: true,
            cell: (row) => <a href={links.node(row.NodeID)}>{row.NodeName}</a>,
          },
          !!scope.node && {
            title: "CPU",
            wide: true,
            align: "right",
            cell: (row) => format.megahertz(row.CPU),
          },
          !!scope.node && {
            title: "Memory",
            wide: true,
            align: "right",
            cell: (row) => format.megabytes(row.MemoryMB),
          },
          isOfOneJob && { title: "Version", wide: true, align: "right", cell: (row) => row.JobVersion },
          {
            title: "Restarts",
            wide: true,
            align: "right",
            cell: (row) => (
              <span class={row.Restarts ? "restarted" : "muted"}>{format.count(row.Restarts)}</span>
            ),
          },
          {
            title: "Last event",
            wide: true,
            fills: true,
            cell: (row) => (
              <span class="muted" title={row.LastEvent}>
                {row.LastEvent}
              </span>
            ),
          },
          { title: "Created", wide: true, align: "right", cell: (row) => <Time at={row.CreateTime} /> },
        ]}
        empty={
          isNarrowed ? (
            <NoMatch what="allocation" params={["search", "status"]} />
          ) : (
            <None isAll={!isOfOneJob && !scope.node}>{empty}</None>
          )
        }
      />
    </Section>
  );
}
