import type { JSX } from "preact";
import { isLive } from "../../api/allocations";
import { Badge } from "../../ui";

interface StatusProps {
  ClientStatus: string;
  DesiredStatus: string;
  Canary?: boolean;
  Healthy?: boolean | null;
}

/** An allocation's status, and what qualifies it while it lives. */
export function AllocationStatus(allocation: StatusProps): JSX.Element {
  const { ClientStatus, DesiredStatus, Canary, Healthy } = allocation;
  if (!isLive(allocation)) return <Badge status={ClientStatus} />;
  return (
    <>
      {DesiredStatus === "run" ? <Badge status={ClientStatus} /> : <Badge status="stopping" tone="warn" />}{" "}
      {Canary && <Badge tone="info">canary</Badge>} {Healthy === false && <Badge tone="bad">unhealthy</Badge>}
    </>
  );
}
