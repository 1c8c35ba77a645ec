import type { JSX } from "preact";
import { route } from "../../api/client";
import type { Deployment } from "../../api/deployments";
import { useLive } from "../../api/live";
import { Await, Badge, format, Id, Page, Why } from "../../ui";
import { AllocationTable } from "../allocations/table";
import { crumbsTo } from "../jobs/page";
import { toneOfRollout } from "./progress";
import { Rollout } from "./rollout";

export function DeploymentPage({ id }: { id: string }): JSX.Element {
  const live = useLive<Deployment>(route`/deployment/${id}`);
  const { Namespace: namespace = "", JobID: job = "", Status: status } = live.data ?? {};
  return (
    <Page
      title={`Deployment ${format.shortId(id)}`}
      crumbs={crumbsTo(namespace, job)}
      status={status && <Badge status={status} tone={toneOfRollout(status)} />}
      subtitle={<Id id={id} full />}
    >
      <Await live={live} what="this deployment">
        {(deployment) => (
          <>
            <Rollout deployment={deployment} />
            <Why kind="deployment" id={id} namespace={namespace} always={status === "failed"} />
            <AllocationTable title="Its allocations" job={job} namespace={namespace} deployment={id} />
          </>
        )}
      </Await>
    </Page>
  );
}
