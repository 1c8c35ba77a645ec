import type { JSX } from "preact";
import { type EvaluationRow, evaluationStatuses } from "../../api/evaluations";
import { useBrowse } from "../../api/live";
import { links } from "../../shell/links";
import { useNamespace, useParam } from "../../shell/location";
import {
  Badge,
  Empty,
  Filter,
  format,
  Id,
  NoMatch,
  Nothing,
  Page,
  PagedTable,
  SearchField,
  StatusFilter,
  Time,
  Toolbar,
} from "../../ui";
import { triggers, triggerText } from "./words";

const pageOf = (row: EvaluationRow): string => links.evaluation(row.ID);
const triggerOptions = [...triggers].map(([value, label]) => ({ value, label }));

function unplacedOf(row: EvaluationRow): JSX.Element {
  return row.Unplaced > 0 ? <span class="toned warn">{format.count(row.Unplaced)}</span> : <Nothing />;
}

export function EvaluationTable({ job, namespace }: { job?: string; namespace: string }): JSX.Element {
  const [search] = useParam("search");
  const [status] = useParam("status");
  const [trigger] = useParam("trigger");
  const list = useBrowse<EvaluationRow>("evaluations", {
    job,
    namespace,
    search,
    status,
    triggered_by: trigger,
  });
  const isNarrowed = Boolean(search || status || trigger);
  const empty = isNarrowed ? (
    <NoMatch what="evaluation" params={["search", "status", "trigger"]} />
  ) : (
    <Empty icon="evaluation" title="No evaluations">
      One is made whenever a job or a node changes, and collected a while after it ends.
    </Empty>
  );
  return (
    <>
      {(isNarrowed || Boolean(list.total)) && (
        <Toolbar>
          <SearchField placeholder="Search evaluations" />
          <Filter param="trigger" label="Cause" options={triggerOptions} />
          <StatusFilter statuses={evaluationStatuses} counts={list.counts} />
        </Toolbar>
      )}
      <PagedTable
        list={list}
        what="the evaluations"
        label="Evaluations"
        rowKey={(row) => row.ID}
        href={pageOf}
        empty={empty}
        columns={[
          { title: "Evaluation", cell: (row) => <Id id={row.ID} href={pageOf(row)} /> },
          !job && {
            title: "Job",
            cell: (row) => <a href={links.job(row.JobID, row.Namespace)}>{row.JobID}</a>,
          },
          namespace === "*" && { title: "Namespace", wide: true, cell: (row) => row.Namespace },
          { title: "Status", cell: (row) => <Badge status={row.Status} /> },
          { title: "Cause", wide: !job, cell: (row) => triggerText(row.TriggeredBy) },
          { title: "Unplaced", wide: true, align: "right", cell: unplacedOf },
          { title: "Created", wide: true, align: "right", cell: (row) => <Time at={row.CreateTime} /> },
        ]}
      />
    </>
  );
}

export function EvaluationsPage(): JSX.Element {
  return (
    <Page title="Evaluations" subtitle="Each time the scheduler compared what a job wants with what runs.">
      <EvaluationTable namespace={useNamespace()} />
    </Page>
  );
}
