// Addresses of pages. Each keeps the region and the namespace that are picked.
import { type Query, route, withQuery } from "../api/urls";
import { splitAtNamespace } from "./paths";

export { navigate } from "./location";

const picked = (name: string): string | null => new URLSearchParams(location.search).get(name);

export function href(path: string, query?: Query): string {
  return withQuery(`/ui${path}`, { region: picked("region"), namespace: picked("namespace"), ...query });
}

/** Splits "web@prod". A bare name is in the picked namespace, or else in the default one. */
export function splitName(name: string): { id: string; namespace: string } {
  const namespace = picked("namespace");
  return splitAtNamespace(name, namespace && namespace !== "*" ? namespace : "default");
}

const withTab = (path: string, tab?: string, query?: Query): string =>
  href(tab ? `${path}/${tab}` : path, query);

export const links = {
  job: (id: string, namespace: string, tab?: string, query?: Query): string =>
    withTab(route`/jobs/${id}@${namespace}`, tab, query),
  allocation: (id: string, tab?: string, query?: Query): string =>
    withTab(route`/allocations/${id}`, tab, query),
  node: (id: string, tab?: string, query?: Query): string => withTab(route`/clients/${id}`, tab, query),
  server: (name: string): string => href(route`/servers/${name}`),
  evaluation: (id: string): string => href(route`/evaluations/${id}`),
  deployment: (id: string): string => href(route`/deployments/${id}`),
  service: (name: string, namespace: string): string => href(route`/services/${name}@${namespace}`),
  variable: (path: string, namespace: string): string => href(route`/variables/var/${path}@${namespace}`),
  why: (kind: string, id: string, namespace?: string): string => href("/why", { kind, id, in: namespace }),
  actor: (path: string): string => href("/actors/actor", { path }),
  signIn: (): string => href("/settings/tokens"),

  /** The page of a record whose kind the API names, if that kind has one. */
  record(kind: string, id: string, namespace?: string): string | undefined {
    if (kind === "job")
      return namespace && namespace !== "*" ? links.job(id, namespace) : href("/jobs", { search: id });
    const hasPage =
      kind === "allocation" || kind === "node" || kind === "evaluation" || kind === "deployment";
    return hasPage ? links[kind](id) : undefined;
  },
};
