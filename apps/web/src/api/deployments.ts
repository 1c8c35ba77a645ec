export const deploymentStatuses = ["running", "paused", "successful", "failed", "cancelled"] as const;

export interface DeploymentGroup {
  AutoRevert: boolean;
  AutoPromote: boolean;
  RequireProgressBy: string;
  Promoted: boolean;
  DesiredCanaries: number;
  DesiredTotal: number;
  PlacedAllocs: number;
  HealthyAllocs: number;
  UnhealthyAllocs: number;
}

interface Outline {
  ID: string;
  Namespace: string;
  JobID: string;
  JobVersion: number;
  Status: (typeof deploymentStatuses)[number];
  StatusDescription: string;
  CreateTime: number;
  ModifyTime: number;
}

export interface Deployment extends Outline {
  JobCreateIndex: number;
  TaskGroups: Record<string, DeploymentGroup> | null;
}

export interface RolloutCounts {
  Desired: number;
  Placed: number;
  Healthy: number;
  Unhealthy: number;
  NeedsPromotion: boolean;
}

/** A row of /v1/browse/deployments. */
export type DeploymentRow = Outline & RolloutCounts;
