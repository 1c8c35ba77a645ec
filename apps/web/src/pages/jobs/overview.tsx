import type { JSX } from "preact";
import { route } from "../../api/client";
import type { Deployment } from "../../api/deployments";
import type { Job, Parameters, Schedule } from "../../api/jobs";
import { useLive } from "../../api/live";
import { type Fact, Facts, format, Section, Why } from "../../ui";
import { AllocationTable } from "../allocations/table";
import { Rollout } from "../deployments/rollout";
import { Groups } from "./groups";
import { ChildJobs } from "./list";
import type { JobProps } from "./page";

function LatestRollout({ job, row }: JobProps): JSX.Element | null {
  const { data } = useLive<Deployment | null>(route`/job/${job.ID}/deployment`, { namespace: job.Namespace });
  const isNews = data && data.Status !== "cancelled" && data.JobVersion === row.Version;
  return isNews ? <Rollout key={data.ID} deployment={data} linked /> : null;
}

function scheduleFacts({ Spec, Specs, TimeZone, ProhibitOverlap, Enabled }: Schedule): Fact[] {
  return [
    [Enabled ? "Schedule" : "Schedule (off)", <code>{Specs?.join(", ") ?? Spec}</code>],
    ["Time zone", TimeZone || "UTC"],
    ["Overlap", ProhibitOverlap ? "prohibited" : "allowed"],
  ];
}

function parameterFacts({ Payload, MetaRequired, MetaOptional }: Parameters): Fact[] {
  return [
    ["Payload", Payload],
    ["Required meta", MetaRequired?.join(", ")],
    ["Optional meta", MetaOptional?.join(", ")],
  ];
}

function Payload({ base64 }: { base64: string }): JSX.Element {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return (
    <details>
      <summary>Payload of {format.bytes(bytes.length)}</summary>
      <pre>{new TextDecoder().decode(bytes)}</pre>
    </details>
  );
}

function Details({ job, row }: JobProps): JSX.Element {
  const meta = Object.entries(job.Meta ?? {});
  return (
    <Section title="Details">
      {job.UI?.Description && <p class="job-description">{job.UI.Description}</p>}
      <Facts
        items={[
          job.Name !== job.ID && ["Name", job.Name],
          ...(job.Periodic && row.Periodic ? scheduleFacts(job.Periodic) : []),
          ...(job.ParameterizedJob && row.Parameterized ? parameterFacts(job.ParameterizedJob) : []),
          job.Type === "sysbatch" && row.Children && ["Type", job.Type],
          ["Priority", job.Priority],
          ["Datacenters", job.Datacenters?.join(", ")],
          ["Node pool", job.NodePool],
          job.UI?.Links && ["Links", <OwnLinks job={job} />],
        ]}
      />
      {meta.length > 0 && (
        <details open={meta.length <= 8}>
          <summary>Meta</summary>
          <Facts list items={meta} />
        </details>
      )}
      {job.Payload && <Payload base64={job.Payload} />}
    </Section>
  );
}

/** A job's author chose these, so only a web address becomes a link. */
function OwnLinks({ job }: { job: Job }): JSX.Element {
  return (
    <span class="row">
      {job.UI?.Links?.map(({ Label, URL: url }, place) => (
        <a
          key={place}
          href={/^https?:\/\//i.test(url) ? url : undefined}
          title={url}
          target="_blank"
          rel="noreferrer"
        >
          {Label || url}
        </a>
      ))}
    </span>
  );
}

export function Overview({ job, row }: JobProps): JSX.Element {
  return (
    <>
      {/* First, so that its buttons stay in place while the reasons come and go. */}
      {row.Deployment && <LatestRollout job={job} row={row} />}
      <Why kind="job" id={job.ID} namespace={job.Namespace} always={row.State === "failed" || row.Periodic} />
      {row.Children ? (
        <>
          <Details job={job} row={row} />
          <ChildJobs parent={row} />
        </>
      ) : (
        <>
          <Groups job={job} />
          <AllocationTable title="Allocations" size={10} job={job.ID} namespace={job.Namespace} />
          <Details job={job} row={row} />
        </>
      )}
    </>
  );
}
