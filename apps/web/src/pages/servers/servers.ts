// Joins what three routes say of the servers. A token may be allowed only some.
import { type Live, useLive } from "../../api/live";
import { hostAndPort } from "../services/address";

interface Member {
  Name: string;
  Status: string;
  Tags: Record<string, string>;
}

interface ServerHealth {
  ID: string;
  Leader: boolean;
  Voter: boolean;
  Healthy: boolean;
  LastContact: string;
  LastTerm: number;
  LastIndex: number;
  StableSince: string;
}

interface Health {
  FailureTolerance: number;
  Servers: ServerHealth[] | null;
}

export interface Server extends Member {
  isLeader: boolean;
  /** Unset for a server of another region, or one that Raft does not have. */
  health?: ServerHealth;
}

export interface Servers {
  servers: Server[];
  /** Its RPC address. Empty if there is none, and unset until that is known. */
  leader?: string;
  health?: Health;
  isHealthDenied: boolean;
}

/** While a server is behind, the report comes with status 429. */
function reportIn({ data, error }: Live<Health>): Health | undefined {
  if (!error) return data;
  return error.status === 429 && error.message.startsWith("{")
    ? (JSON.parse(error.message) as Health)
    : undefined;
}

export function useServers(): Live<Servers> {
  const members = useLive<{ Members: Member[] | null }>("/agent/members");
  const leader = useLive<string>("/status/leader").data;
  const report = useLive<Health>("/operator/autopilot/health");
  const health = leader === "" ? undefined : reportIn(report);
  const servers = members.data?.Members?.map((member) => ({
    ...member,
    isLeader: hostAndPort(member.Tags.rpc_addr ?? "", member.Tags.port ?? "") === leader,
    health: health?.Servers?.find((each) => each.ID === member.Tags.id),
  })).sort((a, b) => a.Name.localeCompare(b.Name));
  return {
    ...members,
    data: members.data && {
      servers: servers ?? [],
      leader,
      health,
      isHealthDenied: report.error?.status === 403,
    },
  };
}
