// Nodes, as far as the pages read them.
import type { Share } from "./overview";

/** A row of /v1/browse/nodes. */
export interface NodeRow {
  ID: string;
  Name: string;
  State: string;
  Datacenter: string;
  NodePool: string;
  NodeClass: string;
  Address: string;
  CPU: Share;
  MemoryMB: Share;
  DiskMB: Share;
  Running: number;
  Pending: number;
  Failed: number;
}

export interface Drain {
  /** Nanoseconds: negative for at once, and 0 for none. */
  Deadline: number;
  IgnoreSystemJobs: boolean;
  ForceDeadline: string | null;
  StartedAt: string | null;
}

export interface NodeEvent {
  Message: string;
  Subsystem: string;
  Details: Record<string, string> | null;
  Timestamp: string;
}

export interface Driver {
  Detected: boolean;
  Healthy: boolean;
  HealthDescription: string;
}

export interface ClusterNode {
  ID: string;
  Name: string;
  Datacenter: string;
  NodeClass: string;
  NodePool: string;
  HTTPAddr: string;
  Status: string;
  /** In seconds. */
  StatusUpdatedAt: number;
  SchedulingEligibility: "eligible" | "ineligible";
  DrainStrategy: Drain | null;
  LastDrain: { Status: string; UpdatedAt: string; Meta: Record<string, string> | null } | null;
  Attributes: Record<string, string> | null;
  Meta: Record<string, string> | null;
  Drivers: Record<string, Driver> | null;
  HostVolumes: Record<string, { Path: string; ReadOnly: boolean }> | null;
  Events: NodeEvent[] | null;
}

export interface HostUsage {
  Timestamp: number;
  CPU: { Total: number }[] | null;
  Memory: { Total: number; Used: number } | null;
}
