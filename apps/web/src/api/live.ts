// The hooks through which pages read the API.
import { useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { useParam } from "../shell/location";
import type { ApiError } from "./client";
import { type Feed, poll, type Reading, retryNow, visible, watch } from "./feeds";
import { Store, useStore } from "./store";
import { type Query, withQuery } from "./urls";

/** While loading there is neither data nor an error. Through a passing failure there are both. */
export interface Live<T> {
  data?: T;
  error?: ApiError;
  /** Reads again now what is polled or has failed. What is watched is current already. */
  refresh: () => void;
}

export interface LiveOptions {
  /** Polls, with pauses of this many milliseconds. */
  every?: number;
  /** When the query changes, shows the last data until the new has come. */
  keep?: boolean;
}

const cannotBlock = /^\/(why|actors?|client|agent|operator|status|regions|acl)(\/|$)/;
const usualPause = 2000;
const pageSize = 50;

function useReading(path: string | null, query: Query | undefined, options: LiveOptions): Reading {
  const url = path === null ? null : withQuery(path, query);
  const every = options.every ?? (cannotBlock.test(path ?? "") ? usualPause : undefined);
  // eslint-disable-next-line react-hooks/exhaustive-deps -- The URL stands for the path and the query.
  const feed = useMemo<Feed>(() => ({ path: path ?? "", query, reading: new Store<Reading>({}) }), [url]);
  useLayoutEffect(() => {
    if (feed.path) return every ? poll(feed, every) : watch(feed);
  }, [feed, every]);

  const reading = useStore(feed.reading);
  const shown = useRef(reading);
  if (!options.keep || path === null || reading.data !== undefined || reading.error) shown.current = reading;
  return shown.current;
}

/** Follows one read, for as long as the component lives. A null path reads nothing. */
export function useLive<T>(path: string | null, query?: Query, options: LiveOptions = {}): Live<T> {
  const { data, error } = useReading(path, query, options);
  return { data: data as T | undefined, error, refresh: retryNow };
}

export interface PageTurns {
  /** The number of rows in all pages, and of those before this one, where the API tells. */
  total?: number;
  offset?: number;
  next?: () => void;
  previous?: () => void;
}

export type Paged<Row> = Live<Row[]> & PageTurns;

export interface PageOptions extends LiveOptions {
  size?: number;
  /** Tells apart the URL parameters of two lists on one page. */
  name?: string;
}

const pageParam = (name?: string): string => (name ? `page-${name}` : "page");

/** How many rows come before the page whose number is in the URL. */
export function useOffset(size: number, name?: string): number {
  const [text] = useParam(pageParam(name));
  return /^[1-9]\d{0,8}$/.test(text) ? (Number(text) - 1) * size : 0;
}

/** The ways on from that page. If the list no longer reaches it, its last page takes its place. */
export function usePageTurns(total: number | undefined, size: number, name?: string): PageTurns {
  const [, setText] = useParam(pageParam(name), "1");
  const offset = useOffset(size, name);
  const page = offset / size + 1;
  const lastPage = total === undefined ? page : Math.max(1, Math.ceil(total / size));
  useEffect(() => {
    if (page > lastPage) setText(String(lastPage));
  });
  return {
    total,
    offset,
    next: page < lastPage ? () => setText(String(page + 1)) : undefined,
    previous: page > 1 ? () => setText(String(page - 1)) : undefined,
  };
}

export interface Browsed<Row> {
  Total: number;
  Counts: Record<string, number> | null;
  Rows: Row[] | null;
}

/** Follows one page of /v1/browse/KIND. The page's number is in the URL. */
export function useBrowse<Row, Extra = unknown>(
  kind: string,
  query?: Query,
  { size = pageSize, name, ...options }: PageOptions = {},
): Paged<Row> & { counts: Record<string, number>; reply?: Browsed<Row> & Extra } {
  const offset = useOffset(size, name);
  const { data: reply, ...live } = useLive<Browsed<Row> & Extra>(
    `/browse/${kind}`,
    { ...query, offset: offset || undefined, per_page: size },
    { keep: true, ...options },
  );
  const turns = usePageTurns(reply?.Total, size, name);
  return { ...live, ...turns, reply, data: reply && (reply.Rows ?? []), counts: reply?.Counts ?? {} };
}

/** Follows one page of a list that is paged by `next_token`. The page's token is in the URL. */
export function usePaged<Row>(
  path: string | null,
  query?: Query,
  { size = pageSize, name, ...options }: PageOptions = {},
): Paged<Row> {
  const [token, setToken] = useParam(pageParam(name));
  const earlier = useRef(new Map<string, string>()).current;
  const { data, error, nextToken } = useReading(
    path,
    { ...query, per_page: size, next_token: token },
    { keep: true, ...options },
  );
  const goOn = (to: string): void => {
    if (to !== token) earlier.set(to, token);
    setToken(to);
  };
  return {
    data: data === null ? [] : (data as Row[] | undefined),
    error,
    refresh: retryNow,
    next: nextToken ? () => goOn(nextToken) : undefined,
    previous: token ? () => setToken(earlier.get(token) ?? "") : undefined,
  };
}

/** A page's own streams, such as logs, must close while this is false. */
export const usePageVisible = (): boolean => useStore(visible);
