// The replies of /v1/actors and /v1/actor: net/actors.proto has every field. Lengths of time are nanoseconds.

export interface Actor {
  Path: string;
  Kind: string;
  ID: string;
  Name: string;
  State: string;
  Mailbox: number;
  Restarts: number;
  Messages: number;
  Rate: number;
  Busy: number;
  Load: number;
  Queued: number;
  Handling: string;
  HandlingFor: number;
  IdleFor: number;
  Wait: string;
  Waited: number;
  TimerIn: number | null;
  LastFailure: string;
  FailedAgo: number;
  Uptime: number;
  Warnings: string[] | null;

  HasChildren?: boolean;
  Open?: boolean;
  /** For each level of a tree: "y" if a sibling follows, or else "n". */
  Guide?: string;

  Recent?: { Time: string; Message: string; Times: number; Became: string }[];
  Links?: { Relation: string; Path: string; Name: string }[];
  Subject?: { Kind: string; ID: string; Namespace: string };
}

export interface ActorView {
  Root: Actor;
  Kinds: string[] | null;
  Actors: number;
  Warned: number;
  Worst: Actor | null;
  LeftOut: number;
  TotalRows: number;
  Offset: number;
  Rows: Actor[] | null;
}

export interface TraceStep {
  Number: number;
  Cause: number;
  Time: string;
  Took: number;
  Path: string;
  Kind: string;
  Name: string;
  Message: string;
  Was: string;
  Became: string;
  Notes: string[] | null;
}

/** One that is alone of its kind has no name. */
export const nameOf = (actor: { Kind: string; Name: string }): string => actor.Name || actor.Kind;

/** A root or a supervisor stands for many actors, and has only their sums. */
export const isGroup = (actor: Actor): boolean => ["leader", "client", "supervisor"].includes(actor.Kind);
