// What planning found: the job's problems, or what running it would do.
import type { JSX } from "preact";
import type { GroupUpdates, Plan } from "../../../api/jobs";
import { links } from "../../../shell/links";
import { Badge, Facts, format, Notice, Time, type Tone } from "../../../ui";
import { PlacementFailures } from "../../evaluations/failures";
import { changesOf, countChanges } from "../diff/changes";
import { Changes } from "../diff/view";
import type { ParsedJob } from "../submit";
import type { Problem } from "./problems";

interface ProblemListProps {
  problems: Problem[];
  /** They stay on show while the text is mended. */
  isCurrent: boolean;
  onPick: (problem: Problem) => void;
}

export function ProblemList({ problems, isCurrent, onPick }: ProblemListProps): JSX.Element {
  return (
    <Notice
      tone={isCurrent ? "bad" : "idle"}
      title={isCurrent ? "The job is not valid" : "Found before your last change"}
    >
      <ul class="problems">
        {problems.map((problem, at) => (
          <li key={at}>
            {problem.place && (
              <button type="button" onClick={() => onPick(problem)}>
                {problem.place.file === "job" ? "Line" : "Variables, line"} {problem.place.line}
              </button>
            )}
            {problem.message}
          </li>
        ))}
      </ul>
    </Notice>
  );
}

const effects: [keyof GroupUpdates, string, Tone][] = [
  ["Place", "to create", "good"],
  ["Canary", "canaries", "info"],
  ["DestructiveUpdate", "to replace", "warn"],
  ["InPlaceUpdate", "to update in place", "info"],
  ["Migrate", "to move", "warn"],
  ["Stop", "to stop", "bad"],
  ["Ignore", "left alone for now", "idle"],
];

function Effects({ updates }: { updates: GroupUpdates }): JSX.Element {
  const shown = effects.filter(([name]) => updates[name] > 0);
  return (
    <span class="row">
      {shown.map(([name, words, tone]) => (
        <Badge key={name} tone={tone}>
          {name === "Canary"
            ? format.plural(updates.Canary, "canary", "canaries")
            : `${format.count(updates[name])} ${words}`}
        </Badge>
      ))}
      {shown.length === 0 && <span class="muted">no allocations</span>}
    </span>
  );
}

const victimsShown = 10;

function Preemptions({ victims }: { victims: Plan["Annotations"]["PreemptedAllocs"] }): JSX.Element {
  return (
    <ul>
      {victims?.slice(0, victimsShown).map((each) => (
        <li key={each.ID}>
          <a href={links.allocation(each.ID)}>{each.Name}</a>
        </li>
      ))}
    </ul>
  );
}

export function PlanReview({ job, plan }: { job: ParsedJob; plan: Plan }): JSX.Element {
  const changes = changesOf(plan.Diff);
  const groups = Object.entries(plan.Annotations.DesiredTGUpdates ?? {});
  const evicted = groups.reduce((sum, [, updates]) => sum + updates.Preemptions, 0);
  const verb = { Added: "Creates", Edited: "Updates", Deleted: "Stops", None: "Changes nothing in" }[
    changes.type
  ];
  return (
    <>
      <p class="plan-headline">
        {verb} <b>{job.id}</b>{" "}
        <span class="muted">
          in {job.namespace}
          {job.region && `, region ${job.region}`}
        </span>
      </p>
      {changes.type === "None" && (
        <p class="muted">
          Running it only has the job evaluated again. No version is made, so this text is not kept.
        </p>
      )}
      {groups.length > 0 && (
        <Facts
          list
          items={groups.map(([name, updates]) => [`Group ${name}`, <Effects updates={updates} />])}
        />
      )}
      {format.instant(plan.NextPeriodicLaunch) && (
        <p>
          Its next launch would be <Time at={plan.NextPeriodicLaunch} />.
        </p>
      )}
      <PlacementFailures failures={plan.FailedTGAllocs} isPlan />
      {evicted > 0 && (
        <Notice
          tone="warn"
          title={`It would evict ${format.plural(evicted, "allocation")} of lower priority`}
        >
          <Preemptions victims={plan.Annotations.PreemptedAllocs} />
        </Notice>
      )}
      {plan.Warnings.split("\n* ")
        .slice(1)
        .map((warning, place) => (
          <Notice key={place} tone="warn">
            {warning}
          </Notice>
        ))}
      {changes.type !== "None" && (
        <details open={changes.type === "Edited"}>
          <summary>
            {changes.type === "Edited"
              ? format.plural(countChanges(changes), "change")
              : "Every setting, with its default"}
          </summary>
          <Changes job={changes} />
        </details>
      )}
    </>
  );
}
