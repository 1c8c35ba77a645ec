// One deployment's progress, and the orders that an operator can give it.
import type { JSX } from "preact";
import { put, route } from "../../api/client";
import type { Deployment, DeploymentGroup } from "../../api/deployments";
import type { JobVersion, JobVersions } from "../../api/jobs";
import { useLive } from "../../api/live";
import { links } from "../../shell/links";
import { Badge, Button, format, Section, StackedBar, Time, toast } from "../../ui";
import { RevertButton } from "../jobs/versions";
import { awaitsPromotion, canBePromoted, isActive, partsOf, toneOfRollout } from "./progress";

interface Props {
  deployment: Deployment;
}

const groupsOf = (deployment: Deployment): [string, DeploymentGroup][] =>
  Object.entries(deployment.TaskGroups ?? {}).sort(([a], [b]) => a.localeCompare(b));

/** The last stable version before the deployment's, while the job is still at the deployment's. */
function useFallback(deployment: Deployment): JobVersion | undefined {
  const { JobID, Namespace: namespace, JobVersion: version, Status } = deployment;
  const path = isActive(Status) || Status === "failed" ? route`/job/${JobID}/versions` : null;
  const versions = useLive<JobVersions>(path, { namespace, brief: true, per_page: 10 }).data?.Versions;
  const current = versions?.[0];
  if (current?.Version !== version || current.CreateIndex !== deployment.JobCreateIndex) return undefined;
  return versions?.find((each) => each.Stable && each.Version < version);
}

function Promote({ deployment, names }: Props & { names: string[] }): JSX.Element {
  const groups = groupsOf(deployment).filter(([name]) => names.includes(name));
  const isReady = groups.every(([, group]) => canBePromoted(group));
  return (
    <Button
      small
      kind="primary"
      icon="check"
      disabled={!isReady}
      title={isReady ? undefined : "Not every canary is healthy yet"}
      confirm={{
        title: `Promote version ${deployment.JobVersion} of ${deployment.JobID}?`,
        body: `The old allocations of ${names.join(", ")} are then replaced.`,
        action: "Promote",
      }}
      onClick={() => put(route`/deployment/promote/${deployment.ID}`, { Groups: names })}
      done="Promoted the canaries"
    >
      Promote
    </Button>
  );
}

function Orders({ deployment, waiting }: Props & { waiting: string[] }): JSX.Element {
  const { ID: id } = deployment;
  const isPaused = deployment.Status === "paused";
  const reverts = groupsOf(deployment).some(([, group]) => group.AutoRevert);
  const effect = reverts
    ? "The job has auto_revert, so it goes back to its last stable version, if it has one."
    : "Allocations stay as they are until you revert the job or submit another version.";

  async function fail(): Promise<void> {
    const reply = await put<{ RevertedJobVersion: number | null }>(route`/deployment/fail/${id}`, {});
    const to = reply.RevertedJobVersion;
    toast(to === null ? "Failed the deployment" : `Failed the deployment, and reverted to version ${to}`);
  }

  return (
    <>
      {waiting.length > 0 && <Promote deployment={deployment} names={waiting} />}
      <Button
        small
        icon={isPaused ? "play" : "pause"}
        onClick={() => put(route`/deployment/pause/${id}`, { Pause: !isPaused })}
      >
        {isPaused ? "Resume" : "Pause"}
      </Button>
      <Button
        small
        kind="danger"
        icon="error"
        confirm={{
          title: "Fail this deployment?",
          body: `The rollout ends here. ${effect}`,
          action: "Fail deployment",
        }}
        onClick={fail}
      >
        Fail
      </Button>
    </>
  );
}

function GroupProgress({
  deployment,
  name,
  group,
  alone,
}: Props & { name: string; group: DeploymentGroup; alone: boolean }): JSX.Element {
  const {
    DesiredTotal: Desired,
    PlacedAllocs: Placed,
    HealthyAllocs: Healthy,
    UnhealthyAllocs: Unhealthy,
  } = group;
  const isTrial = awaitsPromotion(group);
  const goal = isTrial ? format.plural(group.DesiredCanaries, "canary", "canaries") : format.count(Desired);
  const hasDeadline =
    deployment.Status === "running" && Healthy < (isTrial ? group.DesiredCanaries : Desired);
  return (
    <li class="group" aria-label={`Rollout of ${name}`}>
      <div>
        <h3>{name}</h3>
        <p class="group-tasks">
          {format.count(Healthy)} of {goal} healthy
          {isTrial &&
            isActive(deployment.Status) &&
            `, then ${format.count(Desired)} in all${group.AutoPromote ? " without asking" : ""}`}
          {hasDeadline && format.instant(group.RequireProgressBy) && (
            <>
              {" "}
              · next deadline <Time at={group.RequireProgressBy} />
            </>
          )}
        </p>
      </div>
      <div class="group-bar">
        <StackedBar
          legend
          parts={partsOf({ Desired, Placed, Healthy, Unhealthy }, deployment.Status)}
          total={Desired}
        />
      </div>
      {alone && <Promote deployment={deployment} names={[name]} />}
    </li>
  );
}

/** `linked` is for a page other than the deployment's own. */
export function Rollout({ deployment, linked }: Props & { linked?: boolean }): JSX.Element {
  const { Status: status, JobVersion: version } = deployment;
  const fallback = useFallback(deployment);
  const groups = groupsOf(deployment);
  const waiting = isActive(status)
    ? groups.filter(([, group]) => awaitsPromotion(group)).map(([name]) => name)
    : [];
  return (
    <Section
      flush
      title={
        <span class="row">
          Rollout of version {version}
          {linked && <Badge status={status} tone={toneOfRollout(status)} />}
        </span>
      }
      actions={
        <>
          {isActive(status) && <Orders deployment={deployment} waiting={waiting} />}
          {fallback && (
            <RevertButton
              to={fallback}
              from={version}
            >{`Revert to version ${fallback.Version}`}</RevertButton>
          )}
        </>
      }
    >
      {!(linked && status === "successful") && (
        <ul class="groups">
          {groups.map(([name, group]) => (
            <GroupProgress
              key={name}
              deployment={deployment}
              name={name}
              group={group}
              alone={waiting.length > 1 && waiting.includes(name)}
            />
          ))}
        </ul>
      )}
      <p class="rollout-status">
        <span>
          {deployment.StatusDescription} · {isActive(status) ? "began" : "ended"}{" "}
          <Time at={isActive(status) ? deployment.CreateTime : deployment.ModifyTime} />
        </span>
        {linked && <a href={links.deployment(deployment.ID)}>View deployment</a>}
      </p>
    </Section>
  );
}
