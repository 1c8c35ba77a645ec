// One actor: how it stands, what it has done lately, and a trace of what it does next.
import type { JSX } from "preact";
import { type Actor, isGroup, nameOf } from "../../api/actors";
import { put } from "../../api/client";
import { useLive } from "../../api/live";
import { href, links } from "../../shell/links";
import { useParam } from "../../shell/location";
import { Await, Badge, Button, Facts, format, Notice, Page, Section, Table, Time, Why } from "../../ui";
import { Trace } from "./trace";

const retired = "retired";

const treeOf = (path: string): string => href("/actors", { node: /^client\/([^/]+)/.exec(path)?.[1] });

function Figures({ actor }: { actor: Actor }): JSX.Element {
  const { count, duration } = format;
  const isOne = !isGroup(actor);
  return (
    <Facts
      items={[
        ["Mailbox", count(actor.Mailbox)],
        ["Messages", count(actor.Messages)],
        isOne && ["Messages a second", actor.Rate.toFixed(1)],
        ["Busy", duration(actor.Busy)],
        isOne && ["Load", format.percent(actor.Load)],
        isOne && ["Time in the mailbox", duration(actor.Queued)],
        isOne &&
          (actor.Handling
            ? ["Handling", `${actor.Handling} for ${duration(actor.HandlingFor)}`]
            : ["Idle for", duration(actor.IdleFor)]),
        isOne && ["Next timer", actor.TimerIn == null ? "None" : `in ${duration(actor.TimerIn)}`],
        isOne && ["Up for", duration(actor.Uptime)],
        ["Restarts", count(actor.Restarts)],
        actor.LastFailure && ["Last exit", `${actor.LastFailure} (${duration(actor.FailedAgo)} ago)`],
      ]}
    />
  );
}

function Recent({ happenings }: { happenings: NonNullable<Actor["Recent"]> }): JSX.Element {
  return (
    <Section title="Recent messages" flush>
      <Table
        rows={happenings}
        rowKey={(row) => happenings.indexOf(row)}
        empty="It has had none yet."
        columns={[
          { title: "When", cell: (row) => <Time at={row.Time} /> },
          { title: "Message", cell: (row) => <code>{row.Message}</code> },
          { title: "Times", align: "right", wide: true, cell: (row) => format.count(row.Times) },
          { title: "Became", cell: (row) => row.Became && <Badge status={row.Became} /> },
        ]}
      />
    </Section>
  );
}

function Details({ actor }: { actor: Actor }): JSX.Element {
  const isAlive = actor.State !== retired;
  return (
    <>
      {actor.Warnings?.map((warning, place) => (
        <Notice key={place} tone="bad">
          It {warning}
        </Notice>
      ))}
      {!isAlive && (
        <Notice title="There is no actor here now">
          What has finished or is at rest has none, until a message wakes it.
        </Notice>
      )}
      {actor.Subject && (
        <Why
          kind={actor.Subject.Kind}
          id={actor.Subject.ID}
          namespace={actor.Subject.Namespace || undefined}
        />
      )}
      <div class="columns">
        <div class="stack">
          {isAlive && (
            <Section title="Figures">
              {actor.Wait && (
                <p>
                  It has waited {format.duration(actor.Waited)} {actor.Wait}.
                </p>
              )}
              <Figures actor={actor} />
            </Section>
          )}
          <Section title="Related">
            <Facts
              list
              items={[
                ...(actor.Links ?? []).map(
                  (link) =>
                    [
                      format.capitalize(link.Relation),
                      <a href={links.actor(link.Path)}>{link.Name}</a>,
                    ] as const,
                ),
                ["Tree", <a href={treeOf(actor.Path)}>All actors of this agent</a>],
              ]}
            />
          </Section>
        </div>
        {isAlive && !isGroup(actor) && <Recent happenings={actor.Recent ?? []} />}
      </div>
      <Trace path={actor.Path} />
    </>
  );
}

function Actions({ actor }: { actor: Actor }): JSX.Element {
  const { Subject: subject } = actor;
  return (
    <>
      {subject && (
        <Button href={links.record(subject.Kind, subject.ID, subject.Namespace)}>View {subject.Kind}</Button>
      )}
      {!isGroup(actor) && actor.State !== retired && (
        <Button
          kind="danger"
          icon="restart"
          confirm={{
            title: `Restart the actor ${nameOf(actor)}?`,
            body: "It loses its mailbox, and a new one loads its records. Tasks keep running.",
            action: "Restart",
          }}
          onClick={() => put("/actor/restart", undefined, { path: actor.Path })}
          done="The actor restarts."
        >
          Restart
        </Button>
      )}
    </>
  );
}

export function ActorPage(): JSX.Element {
  const [path] = useParam("path", "leader");
  const live = useLive<Actor>("/actor", { path, retired: true }, { every: 1000 });
  const actor = live.data;
  return (
    <Page
      title={actor ? nameOf(actor) : "Actor"}
      crumbs={[{ label: "Actors", href: treeOf(path) }]}
      status={actor && [<Badge status={actor.State} />, <Badge>{actor.Kind}</Badge>]}
      subtitle={<code>{path}</code>}
      actions={actor && <Actions actor={actor} />}
    >
      <Await live={live} what="this actor">
        {(data) => <Details actor={data} />}
      </Await>
    </Page>
  );
}
