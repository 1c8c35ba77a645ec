import type { JSX } from "preact";
import { get, route } from "../../api/client";
import type { Job, JobRow } from "../../api/jobs";
import { type Browsed, useLive } from "../../api/live";
import { useOnce } from "../../api/once";
import { href, links, splitName } from "../../shell/links";
import { Await, type Crumb, format, Page, Time } from "../../ui";
import { AllocationTable } from "../allocations/table";
import { DeploymentTable } from "../deployments/list";
import { EvaluationTable } from "../evaluations/list";
import { ServiceTable } from "../services/table";
import { JobActions } from "./actions";
import { JobState, kindOf } from "./counts";
import { Definition } from "./definition";
import { Overview } from "./overview";
import { Versions } from "./versions";

export interface JobProps {
  job: Job;
  /** Live, where `job` is read once for each version. */
  row: JobRow;
}

interface JobTab {
  path: string;
  isFor?: (row: JobRow) => boolean;
  show: (props: JobProps) => JSX.Element;
}

const runsWork = (row: JobRow): boolean => !row.Children;
const within = ({ job }: JobProps): { job: string; namespace: string } => ({
  job: job.ID,
  namespace: job.Namespace,
});

const overview: JobTab = { path: "", show: (props) => <Overview {...props} /> };
const tabs: JobTab[] = [
  overview,
  { path: "allocations", isFor: runsWork, show: (props) => <AllocationTable {...within(props)} /> },
  { path: "versions", show: ({ job }) => <Versions job={job} /> },
  {
    path: "deployments",
    isFor: (row) => row.Type === "service" || row.Deployment !== null,
    show: (props) => <DeploymentTable {...within(props)} />,
  },
  { path: "evaluations", isFor: runsWork, show: (props) => <EvaluationTable {...within(props)} /> },
  { path: "services", isFor: runsWork, show: (props) => <ServiceTable {...within(props)} /> },
  { path: "definition", show: ({ job }) => <Definition key={job.Version} job={job} /> },
];

export function crumbsTo(namespace: string, ...jobs: string[]): Crumb[] {
  const above = jobs.filter(Boolean).map((id) => ({ label: id, href: links.job(id, namespace) }));
  return [{ label: "Jobs", href: href("/jobs") }, ...above];
}

function Shown({ job, row, tab }: JobProps & { tab: string }): JSX.Element {
  const offered = tabs.filter((each) => each.isFor?.(row) ?? true);
  const current = offered.find((each) => each.path === tab) ?? overview;
  return (
    <Page
      title={job.ID}
      crumbs={crumbsTo(job.Namespace, job.ParentID)}
      status={<JobState job={row} />}
      subtitle={
        <>
          {format.capitalize(kindOf(row))} job in {job.Namespace} · version {row.Version} · submitted{" "}
          <Time at={row.SubmitTime} />
        </>
      }
      actions={<JobActions job={job} row={row} />}
      tabs={offered.map((each) => ({
        label: format.capitalize(each.path || "overview"),
        href: links.job(job.ID, job.Namespace, each.path),
        current: each === current,
      }))}
    >
      {current.show({ job, row })}
    </Page>
  );
}

export function JobPage({ name, tab = "" }: { name: string; tab?: string }): JSX.Element {
  const { id, namespace } = splitName(name);
  // The whole job can be large, and its index moves with every allocation. Its row says when to read it again.
  const listed = useLive<Browsed<JobRow>>("/browse/jobs", { id, namespace });
  const row = listed.data?.Rows?.[0];
  const isAnswered = listed.data !== undefined || listed.error !== undefined;
  const whole = useOnce(`${isAnswered} ${row?.Version} ${row?.SubmitTime}`, async () =>
    isAnswered ? get<Job>(route`/job/${id}`, { namespace }) : undefined,
  );
  if (row && whole.data) return <Shown job={whole.data} row={row} tab={tab} />;
  return (
    <Page title={id} crumbs={crumbsTo(namespace)}>
      <Await live={{ error: whole.error ?? listed.error }} what="this job">
        {() => null}
      </Await>
    </Page>
  );
}
