// A job's state and figures, as its row and its page both show them.
import type { JSX } from "preact";
import type { JobRow } from "../../api/jobs";
import { Badge, type BarPart, format, Nothing, StackedBar } from "../../ui";

export function kindOf(job: JobRow): string {
  return job.Periodic ? "periodic" : job.Parameterized ? "parameterized" : job.Type;
}

export const runsEverywhere = (type: string): boolean => type === "system" || type === "sysbatch";

export function JobState({ job }: { job: JobRow }): JSX.Element {
  const { State, Deployment: latest } = job;
  const current = State !== "stopped" && latest?.JobVersion === job.Version ? latest : undefined;
  const isDeploying = current?.Status === "running" && !current.NeedsPromotion && State !== "blocked";
  return (
    <span class="job-state">
      <Badge status={State} />
      {current?.NeedsPromotion && <Badge tone="warn">needs promotion</Badge>}
      {isDeploying && <Badge tone="info">deploying</Badge>}
      {current?.Status === "paused" && <Badge tone="warn">paused</Badge>}
      {current?.Status === "failed" && <Badge tone="bad">rollout failed</Badge>}
    </span>
  );
}

export function Progress({
  parts,
  total,
  text,
}: {
  parts: BarPart[];
  total?: number;
  text: string;
}): JSX.Element {
  return (
    <div class="progress">
      <StackedBar parts={parts} total={total} />
      <span>{text}</span>
    </div>
  );
}

export function JobProgress({ job }: { job: JobRow }): JSX.Element {
  if (job.Children) {
    const { Pending, Running, Dead } = job.Children;
    const all = Pending + Running + Dead;
    const parts = [
      { label: "running", value: Running },
      { label: "pending", value: Pending },
      { label: "ended", value: Dead },
    ];
    return <Progress parts={parts} text={format.plural(all, "child", "children")} />;
  }
  const { Running, Starting, Queued, Unknown, Complete, Failed, Lost } = job.Allocations;
  const parts = [
    { label: "running", value: Running },
    { label: "starting", value: Starting },
    { label: "queued", value: Queued },
    { label: "unknown", value: Unknown },
  ];
  if (job.State === "stopped" && Running === 0) return <Nothing />;
  if (job.State === "complete" || job.State === "failed") {
    const ended = [
      { label: "complete", value: Complete },
      { label: "failed", value: Failed + Lost },
    ];
    const text =
      job.State === "failed" ? `${format.count(Failed + Lost)} failed` : `${format.count(Complete)} complete`;
    return <Progress parts={ended} text={text} />;
  }
  // What a service has ended is its past, but for batch work it is progress.
  if (job.Type.endsWith("batch")) parts.unshift({ label: "complete", value: Complete });
  const wanted = job.Desired || Running + Starting + Queued + Unknown;
  const share = Running < wanted ? ` of ${format.count(wanted)}` : "";
  return <Progress parts={parts} total={wanted} text={`${format.count(Running)}${share} running`} />;
}
