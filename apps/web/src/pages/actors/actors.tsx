// An agent's actors, as a supervision tree or a table.
import type { JSX } from "preact";
import { type Actor, type ActorView, isGroup, nameOf } from "../../api/actors";
import { useLive, useOffset, usePageTurns } from "../../api/live";
import { href, links } from "../../shell/links";
import { setParams, useParam } from "../../shell/location";
import {
  Badge,
  Button,
  type Column,
  Empty,
  Filter,
  format,
  Icon,
  Notice,
  Page,
  PagedTable,
  Picker,
  SearchField,
  Toolbar,
} from "../../ui";

const pageSize = 50;
const mostOpenBranches = 80;
const mostClientsToPick = 100;

const orders = [
  { value: "mailbox", label: "Mailbox" },
  { value: "rate", label: "Messages a second" },
  { value: "busy", label: "Busy time" },
  { value: "restarts", label: "Restarts" },
  { value: "wait", label: "Longest wait" },
];

/** The open branches, kept in the URL as the API takes them, and what opens or closes one. */
function useBranches(node: string): [string, (path: string) => void] {
  const atFirst = node ? [`client/${node}/allocation-runner`] : ["leader/job", "leader/node"];
  const [text] = useParam("open", atFirst.map(encodeURIComponent).join(","));
  const [page] = useParam("page");
  function toggle(path: string): void {
    const branch = encodeURIComponent(path);
    const open = text.split(",").filter(Boolean);
    const next = open.includes(branch) ? open.filter((each) => each !== branch) : [...open, branch];
    // A comma stands for none, as no value would mean those that are open at first.
    setParams({ open: next.slice(-mostOpenBranches).join(",") || ",", page });
  }
  return [text, toggle];
}

/** The API moves a last screenful back to fill it, so that it begins with rows of the page before. */
const rowsOfPage = (view: ActorView): Actor[] =>
  view.Rows?.slice((pageSize - (view.Offset % pageSize)) % pageSize) ?? [];

function Name({ actor, toggle }: { actor: Actor; toggle?: (path: string) => void }): JSX.Element {
  const depth = actor.Guide?.length ?? 0;
  return (
    <span class="actor-name">
      {Array.from({ length: Math.max(0, depth - 1) }, (_, level) => (
        <i key={level} />
      ))}
      {toggle && depth > 0 && actor.HasChildren ? (
        <Button
          kind="quiet"
          small
          icon={actor.Open ? "down" : "right"}
          label={`${actor.Open ? "Close" : "Open"} ${actor.Name}`}
          onClick={() => toggle(actor.Path)}
        />
      ) : (
        depth > 0 && <span class="leaf" />
      )}
      <a href={links.actor(actor.Path)} title={actor.Path}>
        {nameOf(actor)}
      </a>
      {actor.Kind !== "supervisor" && actor.Name && <small class="muted wide">{actor.Kind}</small>}
    </span>
  );
}

function Remark({ actor }: { actor: Actor }): JSX.Element | null {
  const [warning] = actor.Warnings ?? [];
  if (warning) {
    return (
      <span class="toned bad" title={warning}>
        <Icon name="warning" /> {format.capitalize(warning)}
      </span>
    );
  }
  if (!actor.Wait) return null;
  return (
    <span title={actor.Wait}>
      <span class="toned warn">{format.duration(actor.Waited - (actor.Waited % 1e9))}</span> {actor.Wait}
    </span>
  );
}

const figure = (value: number, text = format.count(value)): JSX.Element => (
  <span class={value ? undefined : "muted"}>{text}</span>
);

const figures: Column<Actor>[] = [
  {
    title: "State",
    width: "130px",
    cell: (actor) =>
      isGroup(actor) ? <span class="muted">{actor.State}</span> : <Badge status={actor.State} />,
  },
  { title: "Waits", wide: true, cell: (actor) => <Remark actor={actor} /> },
  { title: "Mailbox", width: "76px", align: "right", wide: true, cell: (actor) => figure(actor.Mailbox) },
  {
    title: "Msg/s",
    width: "76px",
    align: "right",
    wide: true,
    cell: (actor) => !isGroup(actor) && figure(actor.Rate, actor.Rate.toFixed(1)),
  },
  {
    title: "Busy",
    width: "84px",
    align: "right",
    wide: true,
    cell: (actor) => figure(actor.Busy, format.duration(actor.Busy)),
  },
  { title: "Restarts", width: "84px", align: "right", wide: true, cell: (actor) => figure(actor.Restarts) },
];

function AgentPicker({ node, name }: { node: string; name?: string }): JSX.Element {
  const query = { status: "ready,ineligible,draining", per_page: mostClientsToPick };
  const nodes =
    useLive<{ Rows: { ID: string; Name: string }[] | null }>("/browse/nodes", query, { every: 60_000 }).data
      ?.Rows ?? [];
  const options = [
    { value: "", label: "The leader" },
    ...nodes.map(({ ID, Name }) => ({ value: ID, label: Name })),
  ];
  if (!options.some((option) => option.value === node))
    options.push({ value: node, label: name ?? format.shortId(node) });
  return (
    <Picker
      label="Agent"
      value={node}
      options={options}
      onChange={(id) => setParams({ node: id, open: "", kind: "" })}
    />
  );
}

export function ActorsPage(): JSX.Element {
  const [shape] = useParam("view", "tree");
  const [node] = useParam("node");
  const [search] = useParam("search");
  const [kind] = useParam("kind");
  const [waiting, setWaiting] = useParam("waiting");
  const [sort, setSort] = useParam("sort", "rate");
  const [open, toggle] = useBranches(node);
  const isTree = shape === "tree";
  const warned = shape === "warnings";
  const isNarrowed = search !== "" || kind !== "" || waiting !== "";

  const offset = useOffset(pageSize);
  const layout = isTree ? { tree: true, open } : { sort, warned };
  const live = useLive<ActorView>(
    "/actors/view",
    { node, search, kind, waiting, offset, rows: pageSize, ...layout },
    { keep: true },
  );
  const view = live.data;
  const list = { ...live, ...usePageTurns(view?.TotalRows, pageSize), data: view && rowsOfPage(view) };

  const tab = (label: string, name: string) => ({
    label,
    href: href("/actors", { view: name, node }),
    current: shape === name,
  });
  return (
    <Page
      title="Actors"
      subtitle={view && `${format.plural(view.Actors, "actor")} on ${view.Root.Kind} ${view.Root.Name}`}
      actions={<AgentPicker node={node} name={view?.Root.Name} />}
      tabs={[
        tab("Tree", "tree"),
        tab("Table", "table"),
        { ...tab("Warnings", "warnings"), count: view?.Warned },
      ]}
    >
      {view?.Worst && !warned && (
        <Notice
          tone="bad"
          actions={
            <Button small href={links.actor(view.Worst.Path)}>
              Inspect
            </Button>
          }
        >
          {format.capitalize(view.Worst.Kind)} <b>{view.Worst.Name}</b> {view.Worst.Warnings?.[0]}
        </Notice>
      )}
      {view && view.LeftOut > 0 && (
        <Notice>
          The tree leaves out {format.plural(view.LeftOut, "match", "matches")}. The table has all.
        </Notice>
      )}
      <Toolbar>
        <SearchField placeholder="Search actors" />
        <Filter param="kind" label="Kind" options={view?.Kinds ?? []} />
        {!isTree && <Picker label="Sort by" value={sort} options={orders} onChange={setSort} />}
        <Button icon="clock" pressed={waiting !== ""} onClick={() => setWaiting(waiting ? "" : "true")}>
          Only those that wait
        </Button>
      </Toolbar>
      <PagedTable
        list={list}
        what="the actors"
        label="Actors"
        columns={[
          {
            title: "Actor",
            width: "34%",
            cell: (actor) => <Name actor={actor} toggle={isNarrowed ? undefined : toggle} />,
          },
          ...figures,
        ]}
        rowKey={(actor) => actor.Path}
        href={(actor) => links.actor(actor.Path)}
        empty={
          warned && !isNarrowed ? (
            <Empty icon="good" title="No warnings">
              No actor on this agent is stuck, falling behind or failing.
            </Empty>
          ) : (
            <Empty icon="search" title="No actor matches">
              What has finished or is at rest has no actor.
            </Empty>
          )
        }
      />
    </Page>
  );
}
