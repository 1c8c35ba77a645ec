// How far a rollout is, from its counts.
import type { Deployment, DeploymentGroup, RolloutCounts } from "../../api/deployments";
import type { BarPart, Tone } from "../../ui";

type Status = Deployment["Status"];

export const isActive = (status: Status): boolean => status === "running" || status === "paused";

/** Running is not yet good news for a deployment. */
export const toneOfRollout = (status: Status): Tone | undefined =>
  status === "running" ? "info" : undefined;

export const awaitsPromotion = (group: DeploymentGroup): boolean =>
  group.DesiredCanaries > 0 && !group.Promoted;

export const canBePromoted = (group: DeploymentGroup): boolean =>
  awaitsPromotion(group) && group.HealthyAllocs >= group.DesiredCanaries;

export function partsOf(counts: Omit<RolloutCounts, "NeedsPromotion">, status: Status): BarPart[] {
  const { Desired, Placed, Healthy, Unhealthy } = counts;
  // `Placed` also counts those that were stopped before their verdict.
  const undecided = isActive(status) ? Math.min(Placed - Healthy - Unhealthy, Desired - Healthy) : 0;
  return [
    { label: "healthy", value: Healthy },
    { label: "unhealthy", value: Unhealthy },
    { label: "not yet healthy", value: undecided, tone: "info" },
  ];
}
