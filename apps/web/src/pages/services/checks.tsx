// The results of checks, which only an allocation's node knows.
import type { JSX } from "preact";
import { route } from "../../api/client";
import { type Live, useLive } from "../../api/live";
import { links } from "../../shell/links";
import { Await, Badge, Dialog, format, Section, Time } from "../../ui";
import "./services.css";

interface Check {
  ID: string;
  Check: string;
  Service: string;
  Status: string;
  StatusCode?: number;
  Output: string;
  /** In seconds. */
  Timestamp: number;
}

function useChecks(allocation: string): Live<Check[]> {
  const live = useLive<Record<string, Check>>(route`/client/allocation/${allocation}/checks`);
  return { ...live, data: live.data && Object.values(live.data) };
}

const names: Record<string, string> = { success: "passing", failure: "failing" };

function CheckList({ checks, namespace }: { checks: Check[]; namespace?: string }): JSX.Element {
  return (
    <ul class="checks" aria-label="Checks">
      {checks.map(({ ID, Check, Service, Status, Output, Timestamp }) => (
        <li key={ID}>
          <p class="row">
            <Badge status={names[Status] ?? Status} tone={Status === "warning" ? "warn" : undefined} />
            <b>{Check}</b>
            {namespace && <a href={links.service(Service, namespace)}>{Service}</a>}
            <Time at={Timestamp * 1e9} />
          </p>
          {Output && Status !== "success" && <samp>{Output}</samp>}
        </li>
      ))}
    </ul>
  );
}

/** Shows nothing for an allocation with no checks, or whose node does not answer. */
export function AllocationChecks({ id, namespace }: { id: string; namespace: string }): JSX.Element | null {
  const { data, error } = useChecks(id);
  if (!data?.length) return null;
  return (
    <Section
      title="Checks"
      actions={
        error && (
          <Badge tone="warn" title={error.message}>
            out of date
          </Badge>
        )
      }
    >
      <CheckList checks={data} namespace={namespace} />
    </Section>
  );
}

interface ChecksDialogProps {
  allocation: string;
  service: string;
  onClose: () => void;
}

export function ChecksDialog({ allocation, service, onClose }: ChecksDialogProps): JSX.Element {
  return (
    <Dialog title={`Checks of ${service} in ${format.shortId(allocation)}`} onClose={onClose}>
      <Await live={useChecks(allocation)} what="the checks">
        {(all) => {
          const checks = all.filter((check) => check.Service === service);
          return checks.length > 0 ? (
            <CheckList checks={checks} />
          ) : (
            <p>This service has no checks, so it counts as passing.</p>
          );
        }}
      </Await>
    </Dialog>
  );
}
