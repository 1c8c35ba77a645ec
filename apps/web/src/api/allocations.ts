// Allocations, as far as the pages read them.

/** A row of /v1/browse/allocations. */
export interface AllocationRow {
  ID: string;
  Name: string;
  Namespace: string;
  JobID: string;
  TaskGroup: string;
  JobVersion: number;
  NodeID: string;
  NodeName: string;
  ClientStatus: string;
  DesiredStatus: string;
  Canary: boolean;
  Healthy: boolean | null;
  Restarts: number;
  LastEvent: string;
  CPU: number;
  MemoryMB: number;
  CreateTime: number;
}

export interface TaskEvent {
  Type: string;
  Time: number;
  DisplayMessage: string;
  FailsTask: boolean;
  ExitCode: number;
  Signal: number;
}

export interface TaskState {
  State: "pending" | "running" | "dead";
  Failed: boolean;
  Restarts: number;
  StartedAt: string | null;
  Events: TaskEvent[] | null;
}

interface TaskSpecification {
  Name: string;
  Driver: string;
  Lifecycle: { Hook: string; Sidecar: boolean } | null;
}

interface Resources {
  CPU: number;
  MemoryMB: number;
}

export interface Port {
  Label: string;
  Value: number;
  To: number;
  HostIP: string;
}

export interface Reschedule {
  RescheduleTime: number;
  PrevAllocID: string;
  PrevNodeID: string;
}

export interface Allocation {
  ID: string;
  Name: string;
  Namespace: string;
  JobID: string;
  JobVersion: number;
  TaskGroup: string;
  NodeID: string;
  NodeName: string;
  EvalID: string;
  DeploymentID: string;
  PreviousAllocation: string;
  NextAllocation: string;
  PreemptedByAllocation: string;
  ClientStatus: string;
  DesiredStatus: string;
  DeploymentStatus: { Healthy: boolean | null; Canary: boolean } | null;
  TaskStates: Record<string, TaskState> | null;
  RescheduleTracker: { Events: Reschedule[] | null } | null;
  AllocatedResources?: { Shared: { Ports: Port[] | null } };
  Resources?: Resources;
  TaskResources?: Record<string, Resources>;
  Job?: { TaskGroups: { Name: string; Tasks: TaskSpecification[] }[] | null };
  CreateTime: number;
}

export interface Task extends TaskSpecification {
  /** Unset until the node has reported. */
  state?: TaskState;
  granted?: Resources;
}

/** In the order of the job file. */
export function tasksOf({ Job, TaskGroup, TaskStates, TaskResources }: Allocation): Task[] {
  const group = Job?.TaskGroups?.find((each) => each.Name === TaskGroup);
  const states = new Map(Object.entries(TaskStates ?? {}));
  const grants = new Map(Object.entries(TaskResources ?? {}));
  return (group?.Tasks ?? []).map((task) => ({
    ...task,
    state: states.get(task.Name),
    granted: grants.get(task.Name),
  }));
}

/** The task that somebody most likely means: one that has failed, or else the first main one. */
export const likeliestTask = (tasks: Task[]): Task | undefined =>
  tasks.find((task) => task.state?.Failed) ?? tasks.find((task) => !task.Lifecycle) ?? tasks[0];

export const isLive = ({ ClientStatus }: { ClientStatus: string }): boolean =>
  ClientStatus === "running" || ClientStatus === "pending";

export interface AllocationUsage {
  Timestamp: number;
  Tasks: Record<string, { ResourceUsage: ResourceUsage }> | null;
}

export interface ResourceUsage {
  CpuStats: { TotalTicks: number } | null;
  MemoryStats: { RSS: number; Usage: number } | null;
}

export interface FileInfo {
  Name: string;
  IsDir: boolean;
  Size: number;
  FileMode: string;
  ModTime: string;
}
