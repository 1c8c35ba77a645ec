// What a page shows is in its URL, so that a link to it shows the same.
import { useLocation } from "preact-iso";

export function navigate(url: string, { replace = false } = {}): void {
  history[replace ? "replaceState" : "pushState"](null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
}

const isPageNumber = (name: string): boolean => /^page($|-)/.test(name);

/** An empty value removes its parameter. Any change but a turn of pages starts lists over. */
export function setParams(changes: Record<string, string>): void {
  const url = new URL(location.href);
  if (!Object.keys(changes).every(isPageNumber)) {
    for (const name of [...url.searchParams.keys()].filter(isPageNumber)) url.searchParams.delete(name);
  }
  for (const [name, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  navigate(url.pathname + url.search, { replace: true });
}

export function useParam(name: string, fallback = ""): [string, (value: string) => void] {
  const { query } = useLocation();
  return [query[name] || fallback, (value) => setParams({ [name]: value === fallback ? "" : value })];
}

/** The namespace that the picker shows: "*" for all. */
export const useNamespace = (): string => useParam("namespace", "*")[0];
