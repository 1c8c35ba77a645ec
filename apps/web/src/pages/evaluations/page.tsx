import type { JSX } from "preact";
import { route } from "../../api/client";
import type { Evaluation } from "../../api/evaluations";
import { useLive } from "../../api/live";
import { href, links } from "../../shell/links";
import { Await, Badge, type Fact, Facts, format, Id, Page, Section, Time, Why } from "../../ui";
import { AllocationTable } from "../allocations/table";
import { PlacementFailures } from "./failures";
import { triggerText } from "./words";

function related(label: string, id: string, pageOf: (id: string) => string): Fact | false {
  return id !== "" && [label, <Id id={id} href={pageOf(id)} />];
}

function Details({ evaluation }: { evaluation: Evaluation }): JSX.Element {
  const { JobID: job, Namespace: namespace } = evaluation;
  return (
    <Section title="Details">
      <Facts
        items={[
          ["Job", <a href={links.job(job, namespace)}>{job}</a>],
          ["Namespace", namespace],
          ["Cause", <span title={evaluation.TriggeredBy}>{triggerText(evaluation.TriggeredBy)}</span>],
          ["Priority", evaluation.Priority],
          ["Created", <Time at={evaluation.CreateTime} />],
          ["Changed", <Time at={evaluation.ModifyTime} />],
          format.instant(evaluation.WaitUntil) !== undefined && ["Due", <Time at={evaluation.WaitUntil} />],
          related("Node", evaluation.NodeID, links.node),
          related("Deployment", evaluation.DeploymentID, links.deployment),
          related("Follows", evaluation.PreviousEval, links.evaluation),
          related("Followed by", evaluation.NextEval, links.evaluation),
          related("The rest waits in", evaluation.BlockedEval, links.evaluation),
        ]}
      />
      {evaluation.StatusDescription && <p class="muted">{format.capitalize(evaluation.StatusDescription)}</p>}
    </Section>
  );
}

export function EvaluationPage({ id }: { id: string }): JSX.Element {
  const live = useLive<Evaluation>(route`/evaluation/${id}`);
  return (
    <Page
      title={`Evaluation ${format.shortId(id)}`}
      crumbs={[{ label: "Evaluations", href: href("/evaluations") }]}
      status={live.data && <Badge status={live.data.Status} />}
      subtitle={<Id id={id} full />}
    >
      <Await live={live} what="this evaluation">
        {(evaluation) => (
          <>
            <Why
              kind="evaluation"
              id={id}
              namespace={evaluation.Namespace}
              always={evaluation.Status === "failed"}
            />
            <PlacementFailures failures={evaluation.FailedTGAllocs} />
            <Details evaluation={evaluation} />
            <AllocationTable
              title="Its allocations"
              empty="It placed none, or they have been collected."
              job={evaluation.JobID}
              namespace={evaluation.Namespace}
              evaluation={id}
            />
          </>
        )}
      </Await>
    </Page>
  );
}
