import type { JSX } from "preact";
import { type DeploymentRow, deploymentStatuses } from "../../api/deployments";
import { useBrowse } from "../../api/live";
import { links } from "../../shell/links";
import { useNamespace, useParam } from "../../shell/location";
import { Badge, Empty, format, Id, NoMatch, Page, PagedTable, StatusFilter, Time, Toolbar } from "../../ui";
import { Progress } from "../jobs/counts";
import { partsOf, toneOfRollout } from "./progress";

const pageOf = (row: DeploymentRow): string => links.deployment(row.ID);

function progressOf(row: DeploymentRow): JSX.Element {
  const text = `${format.count(row.Healthy)} of ${format.count(row.Desired)} healthy`;
  return <Progress parts={partsOf(row, row.Status)} total={row.Desired} text={text} />;
}

export function DeploymentTable({ job, namespace }: { job?: string; namespace: string }): JSX.Element {
  const [status] = useParam("status");
  const list = useBrowse<DeploymentRow>("deployments", { job, namespace, status });
  const empty = status ? (
    <NoMatch what="deployment" params={["status"]} />
  ) : (
    <Empty icon="deployment" title="No deployments">
      Each new version of a service makes one. Those that have ended are collected after a while.
    </Empty>
  );
  return (
    <>
      {Boolean(status || list.total) && (
        <Toolbar>
          <StatusFilter statuses={deploymentStatuses} counts={list.counts} tones={{ running: "info" }} />
        </Toolbar>
      )}
      <PagedTable
        list={list}
        what="the deployments"
        label="Deployments"
        rowKey={(row) => row.ID}
        href={pageOf}
        empty={empty}
        columns={[
          { title: "Deployment", cell: (row) => <Id id={row.ID} href={pageOf(row)} /> },
          !job && {
            title: "Job",
            cell: (row) => <a href={links.job(row.JobID, row.Namespace)}>{row.JobID}</a>,
          },
          { title: "Version", wide: !job, cell: (row) => row.JobVersion },
          { title: "Status", cell: (row) => <Badge status={row.Status} tone={toneOfRollout(row.Status)} /> },
          { title: "Progress", wide: true, width: "24%", cell: progressOf },
          {
            title: "Description",
            wide: true,
            cell: (row) => <span title={row.StatusDescription}>{row.StatusDescription}</span>,
          },
          { title: "Began", wide: !job, align: "right", cell: (row) => <Time at={row.CreateTime} /> },
        ]}
      />
    </>
  );
}

export function DeploymentsPage(): JSX.Element {
  return (
    <Page title="Deployments">
      <DeploymentTable namespace={useNamespace()} />
    </Page>
  );
}
