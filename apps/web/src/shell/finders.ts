// What the palette finds for some text.
import { ApiError, bodyOf, get, request } from "../api/client";
import type { Browsed } from "../api/live";
import { format, type IconName } from "../ui";
import { href, links } from "./links";
import { sections } from "./sections";

export interface Found {
  icon: IconName;
  kind: string;
  label: string;
  detail?: string;
  status?: string;
  href: string;
}

const mostOfAKind = 5;

export function findPages(text: string): Found[] {
  const pages = [
    ...sections,
    { label: "Run a job", path: "/jobs/run", icon: "plus" } as const,
    { label: "Sign in or out", path: "/settings/tokens", icon: "key" } as const,
  ];
  return pages
    .filter((page) => page.label.toLowerCase().includes(text.toLowerCase()))
    .map(({ label, path, icon }) => ({ icon, kind: "Page", label, href: href(path) }));
}

type Finder = (text: string, signal: AbortSignal) => Promise<Found[]>;

type Row = Record<"ID" | "Name" | "Namespace" | "State" | "Datacenter", string>;

function inTable(kind: string, present: (row: Row) => Found, parameter = "search"): Finder {
  return async (text, signal) => {
    const { Rows } = await get<Browsed<Row>>(
      `/browse/${kind}`,
      { [parameter]: text, namespace: "*", per_page: mostOfAKind },
      signal,
    );
    return (Rows ?? []).map(present);
  };
}

const findVariables: Finder = async (prefix, signal) => {
  const query = { prefix, namespace: "*", per_page: mostOfAKind };
  const found = await get<{ Path: string; Namespace: string }[] | null>("/vars", query, signal);
  return (found ?? []).map(({ Path, Namespace }) => ({
    icon: "variable",
    kind: "Variable",
    label: Path,
    detail: Namespace,
    href: links.variable(Path, Namespace),
  }));
};

const kindsByContext = { allocs: "allocation", evals: "evaluation", deployment: "deployment" } as const;

const findByStartOfId: Finder = async (text, signal) => {
  if (!/^[0-9a-f][0-9a-f-]+$/.test(text)) return [];
  const reply = await request("PUT", "/search", {
    body: { Prefix: text, Context: "all" },
    query: { namespace: "*" },
    signal,
  });
  const { Matches } = await bodyOf<{ Matches: Record<string, string[] | null> | null }>(reply);
  return Object.entries(kindsByContext).flatMap(([context, kind]) =>
    (Matches?.[context] ?? [])
      .slice(0, mostOfAKind)
      .map((id) => ({ icon: kind, kind: format.capitalize(kind), label: id, href: links[kind](id) })),
  );
};

const presentJob = (job: Row): Found => ({
  icon: "job",
  kind: "Job",
  label: job.ID,
  detail: job.Namespace,
  status: job.State,
  href: links.job(job.ID, job.Namespace),
});

const finders: Finder[] = [
  // A whole ID comes first, however many other jobs have it in theirs, and finds a child too.
  inTable("jobs", presentJob, "id"),
  inTable("jobs", presentJob),
  inTable("nodes", (node) => ({
    icon: "node",
    kind: "Node",
    label: node.Name,
    detail: node.Datacenter,
    status: node.State,
    href: links.node(node.ID),
  })),
  inTable("services", (service) => ({
    icon: "service",
    kind: "Service",
    label: service.Name,
    detail: service.Namespace,
    href: links.service(service.Name, service.Namespace),
  })),
  findVariables,
  findByStartOfId,
];

/** Searches all namespaces, and leaves out the kinds that the token may not read. */
export async function findRecords(text: string, signal: AbortSignal): Promise<Found[]> {
  const unlessDenied = (error: unknown): Found[] => {
    if (error instanceof ApiError && error.status === 403) return [];
    throw error;
  };
  const found = await Promise.all(finders.map((find) => find(text, signal).catch(unlessDenied)));
  return [...new Map(found.flat().map((each) => [each.href, each])).values()];
}
