// These types are for reading. A JavaScript number cannot hold every integer of a job, so a job that goes
// back to the API stays text: see pages/jobs/submit.ts.
import type { RolloutCounts } from "./deployments";

export interface Resources {
  CPU: number;
  Cores: number;
  MemoryMB: number;
}

export interface Task {
  Name: string;
  Driver: string;
  Config: Record<string, unknown> | null;
  Resources: Resources;
  Lifecycle: { Hook: string; Sidecar: boolean } | null;
}

export interface TaskGroup {
  Name: string;
  Count: number;
  Tasks: Task[];
  Scaling: { Min: number | null; Max: number | null; Enabled: boolean | null } | null;
}

export interface Schedule {
  Enabled: boolean;
  Spec: string | null;
  Specs: string[] | null;
  TimeZone: string | null;
  ProhibitOverlap: boolean;
}

export interface Parameters {
  Payload: string;
  MetaRequired: string[] | null;
  MetaOptional: string[] | null;
}

export interface JobVersion {
  ID: string;
  Namespace: string;
  Version: number;
  Stable: boolean;
  Stop: boolean;
  SubmitTime: number;
  CreateIndex: number;
  JobModifyIndex: number;
}

export interface Job extends JobVersion {
  Name: string;
  Type: string;
  Priority: number;
  Datacenters: string[] | null;
  NodePool: string;
  ParentID: string;
  TaskGroups: TaskGroup[];
  Periodic: Schedule | null;
  ParameterizedJob: Parameters | null;
  Meta: Record<string, string> | null;
  Payload: string | null;
  UI: { Description: string; Links: { Label: string; URL: string }[] | null } | null;
}

export interface AllocationCounts {
  Queued: number;
  Starting: number;
  Running: number;
  Complete: number;
  Failed: number;
  Lost: number;
  Unknown: number;
}

export interface JobSummary {
  Summary: Record<string, AllocationCounts> | null;
}

export const jobStates = ["running", "pending", "blocked", "complete", "failed", "stopped"] as const;

/** A row of /v1/browse/jobs. */
export interface JobRow {
  ID: string;
  Namespace: string;
  Name: string;
  ParentID: string;
  Type: string;
  State: (typeof jobStates)[number];
  NodePool: string;
  Periodic: boolean;
  Parameterized: boolean;
  Version: number;
  SubmitTime: number;
  Desired: number;
  Allocations: AllocationCounts;
  Children: { Pending: number; Running: number; Dead: number } | null;
  Deployment: (RolloutCounts & { ID: string; Status: string; JobVersion: number }) | null;
}

export interface Submission {
  Source: string;
  Format: string;
  Variables: string;
  VariableFlags: Record<string, string> | null;
}

export interface ScalingEvent {
  Time: number;
  Count: number | null;
  PreviousCount: number;
  Message: string;
  Error: boolean;
}

export type ChangeType = "None" | "Added" | "Deleted" | "Edited";

export interface FieldDiff {
  Type: ChangeType;
  Name: string;
  Old: string;
  New: string;
  Annotations?: string[] | null;
}

/** The difference in a job, a group, a task or any block of theirs. */
export interface Diff {
  Type: ChangeType;
  Name?: string;
  Fields: FieldDiff[] | null;
  Objects: Diff[] | null;
  TaskGroups?: Diff[] | null;
  Tasks?: Diff[] | null;
  Annotations?: string[] | null;
}

export interface JobVersions {
  Versions: JobVersion[] | null;
  Diffs: Diff[] | null;
}

export interface PlacementFailure {
  NodesEvaluated: number;
  ConstraintFiltered: Record<string, number> | null;
  DimensionExhausted: Record<string, number> | null;
  CoalescedFailures: number;
}

export interface GroupUpdates {
  Ignore: number;
  Place: number;
  Migrate: number;
  Stop: number;
  InPlaceUpdate: number;
  DestructiveUpdate: number;
  Canary: number;
  Preemptions: number;
}

export interface Plan {
  JobModifyIndex: number;
  Diff: Diff;
  Annotations: {
    DesiredTGUpdates: Record<string, GroupUpdates> | null;
    PreemptedAllocs: { ID: string; Name: string; JobID: string; Namespace: string }[] | null;
  };
  FailedTGAllocs: Record<string, PlacementFailure> | null;
  NextPeriodicLaunch: string;
  Warnings: string;
}
