import type { JSX } from "preact";
import { type Allocation, isLive } from "../../api/allocations";
import { route } from "../../api/client";
import { useLive } from "../../api/live";
import { href, links } from "../../shell/links";
import { Await, format, Id, Page } from "../../ui";
import { AllocationActions } from "./actions";
import { Files } from "./files";
import { Logs } from "./logs";
import { Overview } from "./overview";
import { AllocationStatus } from "./status";
import { TerminalTab } from "./terminal";

const tabs = ["logs", "files", "terminal"];

export function AllocationPage({ id, tab = "" }: { id: string; tab?: string }): JSX.Element {
  const live = useLive<Allocation>(route`/allocation/${id}`);
  const allocation = live.data;
  const current = tabs.includes(tab) ? tab : "";
  const crumbs = [{ label: "Allocations", href: href("/allocations") }];
  if (allocation)
    crumbs.push({ label: allocation.JobID, href: links.job(allocation.JobID, allocation.Namespace) });
  return (
    <Page
      title={allocation?.Name ?? `Allocation ${format.shortId(id)}`}
      crumbs={crumbs}
      status={allocation && <AllocationStatus {...allocation} {...allocation.DeploymentStatus} />}
      subtitle={allocation && <Id id={allocation.ID} full />}
      actions={allocation && isLive(allocation) && <AllocationActions allocation={allocation} />}
      tabs={
        allocation &&
        ["", ...tabs].map((name) => ({
          label: format.capitalize(name || "overview"),
          href: links.allocation(id, name),
          current: name === current,
        }))
      }
    >
      <Await live={live} what="this allocation">
        {(shown) => (
          <>
            {current === "" && <Overview allocation={shown} />}
            {current === "logs" && <Logs allocation={shown} />}
            {current === "files" && <Files id={shown.ID} />}
            {/* A session lasts through a look at another tab. */}
            <TerminalTab allocation={shown} hidden={current !== "terminal"} />
          </>
        )}
      </Await>
    </Page>
  );
}
