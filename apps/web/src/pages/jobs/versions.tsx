import type { JSX } from "preact";
import { put, route } from "../../api/client";
import type { Diff, Job, JobVersion, JobVersions } from "../../api/jobs";
import { usePaged } from "../../api/live";
import { links, navigate } from "../../shell/links";
import { Await, Badge, Button, format, Pager, Section, Time } from "../../ui";
import { changesOf, countChanges } from "./diff/changes";
import { Changes } from "./diff/view";

interface RevertProps {
  to: JobVersion;
  /** The job must still be at this version. */
  from: number;
  children: string;
}

export function RevertButton({ to, from, children }: RevertProps): JSX.Element {
  async function revert(): Promise<void> {
    const body = { JobVersion: to.Version, EnforcePriorVersion: from };
    await put(route`/job/${to.ID}/revert`, body, { namespace: to.Namespace });
    navigate(links.job(to.ID, to.Namespace));
  }
  const effect = to.Stop
    ? "That version is stopped, so this stops the job."
    : "Allocations that differ are replaced.";
  const body = `This submits version ${to.Version} again, as version ${from + 1}. ${effect}`;
  return (
    <Button
      // A question about one version is withdrawn when another comes.
      key={from}
      small
      icon="revert"
      confirm={{ title: `Revert ${to.ID} to version ${to.Version}?`, body, action: "Revert" }}
      onClick={revert}
      done={`Reverted ${to.ID} to version ${to.Version}`}
    >
      {children}
    </Button>
  );
}

const mostChangesOpen = 20;

function Version({
  version,
  diff,
  current,
}: {
  version: JobVersion;
  diff?: Diff;
  current: number;
}): JSX.Element {
  const changes = diff && changesOf(diff);
  const count = changes ? countChanges(changes) : 0;
  const remark = changes
    ? "The same as the version before."
    : version.Version === 0
      ? "The first version."
      : "Older versions have been collected.";
  return (
    <Section
      title={
        <span class="row">
          Version {version.Version}
          {version.Version === current && <Badge tone="info">current</Badge>}
          {version.Stable && <Badge tone="good">stable</Badge>}
          {version.Stop && <Badge>stopped</Badge>}
        </span>
      }
      actions={
        <>
          <span class="muted">
            <Time at={version.SubmitTime} />
          </span>
          {version.Version < current && (
            <RevertButton to={version} from={current}>
              Revert to this
            </RevertButton>
          )}
        </>
      }
    >
      {changes && count > 0 ? (
        <details open={count <= mostChangesOpen}>
          <summary>{format.plural(count, "change")}</summary>
          <Changes job={changes} />
        </details>
      ) : (
        <p class="muted">{remark}</p>
      )}
    </Section>
  );
}

export function Versions({ job }: { job: Job }): JSX.Element {
  const query = { namespace: job.Namespace, diffs: true, brief: true };
  const list = usePaged<never>(route`/job/${job.ID}/versions`, query, { size: 10 });
  const data = list.data as JobVersions | undefined;
  return (
    <Await live={{ data, error: list.error }} what="this job's versions">
      {({ Versions, Diffs }) => (
        <>
          {Versions?.map((version, place) => (
            <Version key={version.Version} version={version} diff={Diffs?.[place]} current={job.Version} />
          ))}
          <Pager list={list} />
        </>
      )}
    </Await>
  );
}
