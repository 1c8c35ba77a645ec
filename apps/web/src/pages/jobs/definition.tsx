import type { JSX } from "preact";
import type { Job } from "../../api/jobs";
import { useOnce } from "../../api/once";
import { useParam } from "../../shell/location";
import { Await, Copy, Facts, Notice, Section, Segmented } from "../../ui";
import { Code } from "./editor/code";
import { jsonOf, latestSource, type Source } from "./submit";

const views = [
  { value: "file", label: "Job file" },
  { value: "json", label: "JSON" },
];

function Listing({ title, text }: { title: string; text: string }): JSX.Element {
  return (
    <Section flush title={title} actions={<Copy text={text} />}>
      <Code label={title} text={text} />
    </Section>
  );
}

function Stored({ job }: { job: Job }): JSX.Element {
  return (
    <Await live={useOnce("", () => jsonOf(job.ID, job.Namespace))} what="this job">
      {(json) => <Listing title={`Version ${job.Version}, with every default`} text={json} />}
    </Await>
  );
}

function Submitted({
  job,
  source: { version, isCurrent, submission },
}: {
  job: Job;
  source: Source;
}): JSX.Element {
  const flags = Object.entries(submission.VariableFlags ?? {});
  return (
    <>
      {!isCurrent && (
        <Notice tone="warn" title={`Version ${job.Version} came with no job file`}>
          This is the file of version {version}. The JSON shows the job as it is now.
        </Notice>
      )}
      <Listing title={`Version ${version}, as it was submitted`} text={submission.Source} />
      {submission.Variables && <Listing title="Variable file" text={submission.Variables} />}
      {flags.length > 0 && (
        <Section title="Variables from the command line">
          <Facts list items={flags.map(([name, value]) => [name, <code>{value}</code>])} />
        </Section>
      )}
    </>
  );
}

export function Definition({ job }: { job: Job }): JSX.Element {
  const [chosen, choose] = useParam("view");
  const found = useOnce("", async () => ({ source: await latestSource(job) }));
  return (
    <Await live={found} what="this job's definition">
      {({ source }) => {
        if (!source) return <Stored job={job} />;
        const view = chosen || (source.isCurrent ? "file" : "json");
        return (
          <>
            <div>
              <Segmented label="Show as" value={view} options={views} onChange={choose} />
            </div>
            {view === "json" ? <Stored job={job} /> : <Submitted job={job} source={source} />}
          </>
        );
      }}
    </Await>
  );
}
