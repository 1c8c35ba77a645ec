// The list of jobs, and of one parent's children.
import type { JSX } from "preact";
import { useBrowse, useLive } from "../../api/live";
import { type JobRow, jobStates } from "../../api/jobs";
import { href, links } from "../../shell/links";
import { useNamespace, useParam } from "../../shell/location";
import {
  Button,
  type Column,
  Command,
  Empty,
  Filter,
  format,
  NoMatch,
  Page,
  PagedTable,
  SearchField,
  Section,
  StatusFilter,
  Time,
  Toolbar,
} from "../../ui";
import { JobProgress, JobState, kindOf } from "./counts";

const types = ["service", "batch", "system", "sysbatch", "periodic", "parameterized"];

const pageOf = (job: JobRow): string => links.job(job.ID, job.Namespace);
const keyOf = (job: JobRow): string => `${job.Namespace} ${job.ID}`;
const state: Column<JobRow> = { title: "Status", cell: (job) => <JobState job={job} /> };
const progress: Column<JobRow> = {
  title: "Allocations",
  width: "26%",
  cell: (job) => <JobProgress job={job} />,
};

function JobName({ job }: { job: JobRow }): JSX.Element {
  return (
    <>
      <a href={pageOf(job)} title={job.ID}>
        {job.ID}
      </a>
      {job.Name !== job.ID && <span class="muted"> {job.Name}</span>}
    </>
  );
}

export function JobsPage(): JSX.Element {
  const namespace = useNamespace();
  const [search] = useParam("search");
  const [status] = useParam("status");
  const [type] = useParam("type");
  const [pool] = useParam("pool");
  const [sort] = useParam("sort");
  const list = useBrowse<JobRow>("jobs", { namespace, search, status, type, node_pool: pool, sort });
  const pools = useLive<{ Name: string }[] | null>("/node/pools").data?.map((each) => each.Name) ?? [];
  const isNarrowed = Boolean(search || status || type || pool);
  const runButton = (
    <Button kind="primary" icon="plus" href={href("/jobs/run")}>
      Run a job
    </Button>
  );
  const empty = isNarrowed ? (
    <NoMatch what="job" params={["search", "status", "type", "pool"]} />
  ) : (
    <Empty
      icon="job"
      title={namespace === "*" ? "No jobs yet" : `No jobs in ${namespace}`}
      action={runButton}
    >
      <p>Write one here, or run a job file from a shell.</p>
      <Command>troupe job run web.nomad.hcl</Command>
    </Empty>
  );
  return (
    <Page
      title="Jobs"

      actions={runButton}
    >
      {(isNarrowed || Boolean(list.total)) && (
        <Toolbar>
          <SearchField placeholder="Search jobs" />
          <Filter param="type" label="Type" options={types} />
          <Filter param="pool" label="Pool" options={pools.filter((name) => name !== "all")} />
          <Filter param="sort" label="Sort" any="Name" options={[{ value: "newest", label: "Newest" }]} />
          <StatusFilter statuses={jobStates} counts={list.counts} />
        </Toolbar>
      )}
      <PagedTable
        list={list}
        what="the jobs"
        label="Jobs"
        rowKey={keyOf}
        href={pageOf}
        empty={empty}
        columns={[
          { title: "Job", cell: (job) => <JobName job={job} /> },
          namespace === "*" && { title: "Namespace", wide: true, cell: (job) => job.Namespace },
          state,
          { title: "Type", wide: true, cell: kindOf },
          progress,
          { title: "Pool", wide: true, cell: (job) => job.NodePool },
          { title: "Submitted", wide: true, align: "right", cell: (job) => <Time at={job.SubmitTime} /> },
        ]}
      />
    </Page>
  );
}

export function ChildJobs({ parent }: { parent: JobRow }): JSX.Element {
  const [search] = useParam("search");
  const [status] = useParam("status");
  const list = useBrowse<JobRow>(
    "jobs",
    { namespace: parent.Namespace, parent: parent.ID, search, status },
    { size: 25 },
  );
  const { Pending = 0, Running = 0, Dead = 0 } = parent.Children ?? {};
  const launched = Pending + Running + Dead;
  const isNarrowed = Boolean(search || status);
  const empty = isNarrowed ? (
    <NoMatch what="child" params={["search", "status"]} />
  ) : (
    <Empty icon="job" title={launched > 0 ? "Its children have been collected" : "No children yet"}>
      {parent.Periodic ? "Each launch of its schedule makes one." : "Each dispatch makes one."}
    </Empty>
  );
  const name = (child: JobRow): JSX.Element => (
    <a href={pageOf(child)} title={child.ID}>
      {child.ID.slice(parent.ID.length + 1)}
    </a>
  );
  return (
    <Section
      flush
      title="Children"
      actions={launched > 0 && <span class="muted">{format.count(launched)} launched in all</span>}
    >
      {(isNarrowed || Boolean(list.total)) && (
        <Toolbar>
          <SearchField placeholder="Search children" />
          <StatusFilter statuses={jobStates} counts={list.counts} />
        </Toolbar>
      )}
      <PagedTable
        list={list}
        what="this job's children"
        label="Children"
        rowKey={keyOf}
        href={pageOf}
        empty={empty}
        columns={[
          { title: "Child", wrap: true, cell: name },
          state,
          { ...progress, wide: true },
          { title: "Launched", align: "right", cell: (child) => <Time at={child.SubmitTime} /> },
        ]}
      />
    </Section>
  );
}
