// Keeps what a page shows up to date. A browser allows six connections to a host, over all its tabs,
// so a page's reads share one /v1/watch stream, and a hidden tab holds none. The rest are polled.
import { ApiError, bodyOf, reachable, request, unreachable, writes } from "./client";
import { jsonLines } from "./lines";
import { merge } from "./merge";
import { Store } from "./store";
import { type Query, withQuery } from "./urls";

export interface Reading {
  data?: unknown;
  nextToken?: string;
  error?: ApiError;
}

export interface Feed {
  path: string;
  query?: Query;
  reading: Store<Reading>;
}

interface WatchLine {
  View?: number;
  Body?: unknown;
  NextToken?: string;
  Status?: number;
  Error?: string;
}

const viewsPerStream = 16;
// The agent sends a heartbeat at least every ten seconds.
const longestSilence = 25_000;
const retryPauses = { first: 250, longest: 5000 };

export const visible = new Store(!document.hidden);
document.addEventListener("visibilitychange", () => visible.set(!document.hidden));

const retries = new Store(0);
/** Cuts short every pause before a next attempt. */
export const retryNow = (): void => retries.set(retries.value + 1);
addEventListener("online", retryNow);
writes.subscribe(retryNow);
reachable.subscribe(() => reachable.value && retryNow());

export function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      unsubscribe();
      signal.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, signal.aborted ? 0 : milliseconds);
    const unsubscribe = retries.subscribe(end);
    signal.addEventListener("abort", end);
  });
}

/** What was read stays on show through a failure that may pass, but not once it is denied or gone. */
function fail({ reading }: Feed, error: ApiError): void {
  reading.set(error.mayPass ? { ...reading.value, error } : { error });
}

/** Runs `work` with a signal that also aborts if it goes too long without calling `alive`. */
async function withPatience(
  outer: AbortSignal,
  work: (signal: AbortSignal, alive: () => void) => Promise<void>,
): Promise<void> {
  const silence = new AbortController();
  let timer: ReturnType<typeof setTimeout> | undefined;
  const alive = (): void => {
    clearTimeout(timer);
    timer = setTimeout(() => silence.abort(), longestSilence);
  };
  alive();
  await work(AbortSignal.any([outer, silence.signal]), alive).finally(() => clearTimeout(timer));
}

const asApiError = (error: unknown): ApiError => (error instanceof ApiError ? error : unreachable());

async function readStream(feeds: Feed[], signal: AbortSignal, alive: () => void): Promise<void> {
  const view = feeds.map((feed) => withQuery(`/v1${feed.path}`, feed.query));
  const bodies: unknown[] = [];
  for await (const line of jsonLines<WatchLine>(
    await request("GET", "/watch", { query: { view }, signal }),
  )) {
    alive();
    const place = line.View ?? -1;
    const feed = feeds[place];
    if (feed && line.Status) {
      fail(feed, new ApiError(line.Status, line.Error ?? ""));
    } else if (feed) {
      bodies[place] = merge(bodies[place], line.Body ?? null);
      feed.reading.set({ data: bodies[place], nextToken: line.NextToken });
    }
  }
}

async function keepStream(feeds: Feed[], signal: AbortSignal): Promise<void> {
  for (let wait = retryPauses.first; !signal.aborted; wait = Math.min(wait * 2, retryPauses.longest)) {
    const began = performance.now();
    try {
      await withPatience(signal, (patient, alive) => readStream(feeds, patient, alive));
    } catch (error) {
      if (signal.aborted) return;
      for (const feed of feeds) fail(feed, asApiError(error));
    }
    if (performance.now() - began > retryPauses.longest) wait = retryPauses.first;
    await pause(wait, signal);
  }
}

const watched = new Set<Feed>();
let streams = new AbortController();

/** Whatever joins or leaves during one render makes one new stream. */
function reopen(): void {
  streams.abort();
  streams = new AbortController();
  const { signal } = streams;
  setTimeout(() => {
    if (signal.aborted || !visible.value) return;
    const feeds = [...watched];
    while (feeds.length > 0) void keepStream(feeds.splice(0, viewsPerStream), signal);
  });
}
visible.subscribe(reopen);

/** Follows a blocking read. Returns what ends that. */
export function watch(feed: Feed): () => void {
  watched.add(feed);
  reopen();
  return () => {
    watched.delete(feed);
    reopen();
  };
}

async function keepPolling(feed: Feed, every: number, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    const [writesBefore, began] = [writes.value, performance.now()];
    try {
      await withPatience(signal, async (patient) => {
        const reply = await request("GET", feed.path, { query: feed.query, signal: patient });
        const nextToken = reply.headers.get("X-Nomad-NextToken") ?? undefined;
        feed.reading.set({ data: await bodyOf(reply), nextToken });
      });
    } catch (error) {
      if (signal.aborted) return;
      fail(feed, asApiError(error));
    }
    if (writes.value !== writesBefore) continue;
    // What costs the agent much is asked for less often.
    const took = Math.min(performance.now() - began, retryPauses.longest);
    await pause(reachable.value ? Math.max(every, 3 * took) : Math.min(every, retryPauses.longest), signal);
  }
}

/** Reads again after each pause of `every` milliseconds. Returns what ends that. */
export function poll(feed: Feed, every: number): () => void {
  let polling = new AbortController();
  const restart = (): void => {
    polling.abort();
    polling = new AbortController();
    if (visible.value) void keepPolling(feed, every, polling.signal);
  };
  const unsubscribe = visible.subscribe(restart);
  restart();
  return () => {
    unsubscribe();
    polling.abort();
  };
}
