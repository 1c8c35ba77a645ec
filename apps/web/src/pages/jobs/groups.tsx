// A job's groups, with their allocations as they stand, and scaling.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { put, route } from "../../api/client";
import type { Job, JobSummary, ScalingEvent, TaskGroup } from "../../api/jobs";
import { useLive } from "../../api/live";
import { links } from "../../shell/links";
import {
  type BarPart,
  Button,
  Dialog,
  Field,
  format,
  Notice,
  Section,
  StackedBar,
  Time,
  toast,
} from "../../ui";
import { runsEverywhere } from "./counts";

interface Tally {
  TaskGroup: string;
  JobVersion: number;
  ClientStatus: string;
  Count: number;
}

interface GroupProps {
  job: Job;
  group: TaskGroup;
}

const statuses = ["running", "pending", "complete", "failed", "lost", "unknown"];
const eventsShown = 4;

function ScalingHistory({ job, group }: GroupProps): JSX.Element | null {
  type Status = { TaskGroups: Record<string, { Events: ScalingEvent[] | null }> };
  const { data } = useLive<Status>(route`/job/${job.ID}/scale`, { namespace: job.Namespace });
  const events = data?.TaskGroups[group.Name]?.Events;
  if (!events) return null;
  return (
    <ul class="scaling-history" aria-label="Recent scaling">
      {events.slice(0, eventsShown).map((event, place) => (
        <li key={place}>
          <b>
            {event.Count === null
              ? event.Error
                ? "Error"
                : "Note"
              : `${event.PreviousCount} → ${event.Count}`}
          </b>
          <span>{event.Message}</span>
          <Time at={event.Time} />
        </li>
      ))}
    </ul>
  );
}

function RolloutWarning({ job }: { job: Job }): JSX.Element | null {
  const query = { namespace: job.Namespace };
  const { data } = useLive<{ Status: string } | null>(route`/job/${job.ID}/deployment`, query);
  if (data?.Status !== "running" && data?.Status !== "paused") return null;
  return (
    <Notice tone="warn" title="A rollout is under way">
      Scaling cancels it and starts another, which replaces any canaries.
    </Notice>
  );
}

function ScaleDialog({ job, group, onClose }: GroupProps & { onClose: () => void }): JSX.Element {
  const [text, setText] = useState(String(group.Count));
  const count = Number(text);
  const change = text === "" ? 0 : count - group.Count;
  const { Min: least, Max: most } = group.Scaling ?? {};
  const effect = `${change < 0 ? "stops" : "adds"} ${format.plural(Math.abs(change), "allocation")}`;

  async function scale(): Promise<void> {
    const body = { Count: count, Target: { Group: group.Name }, Message: "Scaled in the web UI" };
    await put(route`/job/${job.ID}/scale`, body, { namespace: job.Namespace });
    toast(`Scaled ${group.Name} to ${format.count(count)}`);
  }

  return (
    <Dialog
      title={`Scale ${group.Name}`}
      action="Scale"
      danger={change < 0}
      disabled={change === 0}
      onSubmit={scale}
      onClose={onClose}
    >
      <Field
        label="Count"
        hint={`It is ${format.count(group.Count)} now${change === 0 ? "" : `, so this ${effect}`}.`}
      >
        <input
          type="number"
          required
          min={least ?? 0}
          max={most ?? undefined}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
      </Field>
      {most != null && (
        <p class="muted">
          Its scaling block allows {least ?? 0} to {most}.
        </p>
      )}
      <RolloutWarning job={job} />
      <ScalingHistory job={job} group={group} />
    </Dialog>
  );
}

function Tasks({ group }: { group: TaskGroup }): JSX.Element {
  return (
    <ul class="group-tasks">
      {group.Tasks.map(({ Name, Driver, Config, Lifecycle, Resources: { CPU, Cores, MemoryMB } }) => (
        <li key={Name}>
          <b>{Name}</b>{" "}
          {[
            Lifecycle && (Lifecycle.Sidecar ? "sidecar" : Lifecycle.Hook),
            typeof Config?.image === "string" ? Config.image : Driver,
            Cores ? format.plural(Cores, "core") : format.megahertz(CPU),
            format.megabytes(MemoryMB),
          ]
            .filter(Boolean)
            .join(" · ")}
        </li>
      ))}
    </ul>
  );
}

function Group({
  job,
  group,
  tallies,
  queued,
}: GroupProps & { tallies?: Tally[]; queued: number }): JSX.Element {
  const [scaling, setScaling] = useState(false);
  const sum = (wanted: (each: Tally) => boolean): number =>
    tallies?.filter(wanted).reduce((all, each) => all + each.Count, 0) ?? 0;
  const parts: BarPart[] = statuses.map((status) => ({
    label: status,
    value: sum((each) => each.ClientStatus === status),
    href: links.job(job.ID, job.Namespace, "allocations", {
      search: job.TaskGroups.length > 1 && group.Name,
      status,
    }),
  }));
  const outdated = sum((each) => each.ClientStatus === "running" && each.JobVersion !== job.Version);
  const hasCount = !runsEverywhere(job.Type);
  const wanted = job.Stop
    ? "stopped"
    : hasCount
      ? `count ${format.count(group.Count)}`
      : "on every node that suits it";
  return (
    <li class="group" aria-label={`Group ${group.Name}`}>
      <div>
        <h3>
          {group.Name} <span class="muted">{wanted}</span>
        </h3>
        <Tasks group={group} />
      </div>
      <div class="group-bar" aria-busy={!tallies}>
        <StackedBar
          legend
          parts={[...parts, { label: "queued", value: queued }]}
          total={hasCount ? group.Count : 0}
        />
        {outdated > 0 && !job.Stop && (
          <small class="muted">{format.count(outdated)} on an older version</small>
        )}
      </div>
      {hasCount && !job.Stop && (
        <Button small label={`Scale ${group.Name}`} onClick={() => setScaling(true)}>
          Scale
        </Button>
      )}
      {scaling && <ScaleDialog job={job} group={group} onClose={() => setScaling(false)} />}
    </li>
  );
}

export function Groups({ job }: { job: Job }): JSX.Element {
  const { Namespace: namespace } = job;
  const summary = useLive<JobSummary>(route`/job/${job.ID}/summary`, { namespace }).data?.Summary;
  const { data } = useLive<{ Groups?: Tally[] | null }>("/browse/allocations", {
    job: job.ID,
    namespace,
    per_page: 1,
  });
  return (
    <Section flush title="Groups">
      <ul class="groups">
        {job.TaskGroups.map((group) => (
          <Group
            key={group.Name}
            job={job}
            group={group}
            tallies={data && (data.Groups ?? []).filter((each) => each.TaskGroup === group.Name)}
            queued={summary?.[group.Name]?.Queued ?? 0}
          />
        ))}
      </ul>
    </Section>
  );
}
