import type { PlacementFailure } from "./jobs";

export const evaluationStatuses = ["complete", "pending", "blocked", "failed", "canceled"] as const;

interface Outline {
  ID: string;
  Namespace: string;
  JobID: string;
  Type: string;
  Priority: number;
  TriggeredBy: string;
  Status: (typeof evaluationStatuses)[number];
  StatusDescription: string;
  NodeID: string;
  DeploymentID: string;
  CreateTime: number;
  ModifyTime: number;
}

export interface Evaluation extends Outline {
  WaitUntil: string;
  PreviousEval: string;
  NextEval: string;
  BlockedEval: string;
  FailedTGAllocs: Record<string, PlacementFailure> | null;
}

/** A row of /v1/browse/evaluations. */
export interface EvaluationRow extends Outline {
  Unplaced: number;
}
