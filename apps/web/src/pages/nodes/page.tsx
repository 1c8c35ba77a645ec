import type { JSX } from "preact";
import { route } from "../../api/client";
import { useLive } from "../../api/live";
import type { ClusterNode, NodeEvent } from "../../api/nodes";
import { href, links } from "../../shell/links";
import { Await, Badge, format, Id, Page, Section, type Tone } from "../../ui";
import { type Moment, Timeline } from "../../ui/timeline";
import { NodeActions } from "./actions";
import { Details } from "./details";
import { Overview } from "./overview";

const tabs = ["details", "events"];

function toneOfEvent({ Message, Subsystem }: NodeEvent): Tone {
  if (/missed|down|unhealthy|disconnect/i.test(Message)) return "bad";
  if (/registered|complete|reconnect|\beligible/i.test(Message)) return "good";
  return Subsystem === "Drain" || /ineligible/.test(Message) ? "warn" : "idle";
}

const momentOf = (event: NodeEvent): Moment => ({
  at: event.Timestamp,
  tone: toneOfEvent(event),
  title: event.Message,
  subject: event.Subsystem.toLowerCase(),
  text: Object.entries(event.Details ?? {})
    .map(([name, value]) => `${name}: ${value}`)
    .join(", "),
});

function Status({ node }: { node: ClusterNode }): JSX.Element {
  return (
    <>
      <Badge status={node.Status} />
      {node.DrainStrategy ? (
        <Badge status="draining" />
      ) : (
        node.SchedulingEligibility === "ineligible" && <Badge status="ineligible" />
      )}
    </>
  );
}

export function NodePage({ id, tab = "" }: { id: string; tab?: string }): JSX.Element {
  const live = useLive<ClusterNode>(route`/node/${id}`);
  const node = live.data;
  const current = tabs.includes(tab) ? tab : "";
  return (
    <Page
      title={node?.Name ?? `Node ${format.shortId(id)}`}
      crumbs={[{ label: "Nodes", href: href("/clients") }]}
      status={node && <Status node={node} />}
      subtitle={node && <Id id={node.ID} full />}
      actions={node && <NodeActions node={node} />}
      tabs={
        node &&
        ["", ...tabs].map((name) => ({
          label: format.capitalize(name || "overview"),
          href: links.node(id, name),
          current: name === current,
        }))
      }
    >
      <Await live={live} what="this node">
        {(shown) => (
          <>
            {current === "" && <Overview node={shown} />}
            {current === "details" && <Details node={shown} />}
            {current === "events" && (
              <Section title="Events">
                <Timeline moments={(shown.Events ?? []).map(momentOf)} />
              </Section>
            )}
          </>
        )}
      </Await>
    </Page>
  );
}
