// The replies of /v1/browse/overview and /v1/browse/map.

export type Counts = Record<string, number> | null;

export interface Share {
  Used: number;
  Total: number;
}

export interface Trouble {
  Problem: string;
  Kind: string;
  ID: string;
  Namespace: string;
  JobID: string;
  Name: string;
  Text: string;
  Since: number;
}

export interface Overview {
  Attention: Trouble[] | null;
  Problems: Counts;
  Jobs: Counts;
  Allocations: Counts;
  Nodes: Counts;
  /** Null for a token that may not read nodes. */
  Capacity: Record<"CPU" | "MemoryMB" | "DiskMB", Share> | null;
}

/** CPU and Memory are in percent of the node. */
export interface MappedAllocation {
  ID: string;
  JobID: string;
  Namespace: string;
  ClientStatus: string;
  CPU: number;
  Memory: number;
}

export interface MappedNode {
  ID: string;
  Name: string;
  State: string;
  CPU: number;
  Memory: number;
  Running?: number;
  Pending?: number;
  Failed?: number;
  /** Left out when the page has too many. */
  Allocations?: MappedAllocation[] | null;
}

export interface MapRuns {
  Datacenters: { Name: string; Nodes: number }[] | null;
}

export const sum = (counts: Counts): number =>
  Object.values(counts ?? {}).reduce((total, each) => total + each, 0);
