// Requests to the public API. Paths are under /v1; the token and the page's region go with each.
import { remembered, Store } from "./store";
import { type Query, withQuery } from "./urls";

export { type Query, route } from "./urls";

export class ApiError extends Error {
  /** The status is 0 if the agent could not be reached. */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }

  /** Whether asking again may go better. */
  get mayPass(): boolean {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

export const token = remembered("troupe.token");
export const currentToken = (): string => token.value;
export const currentRegion = (): string => new URLSearchParams(location.search).get("region") ?? "";

/** Whether the last request got an answer from the agent. */
export const reachable = new Store(true);
/** Counts this tab's writes, so that what is polled can be read again at once. */
export const writes = new Store(0);

// What a proxy says when the agent behind it is gone.
const gatewayFailures = [502, 503, 504];

export function unreachable(): ApiError {
  reachable.set(false);
  return new ApiError(0, "The agent does not answer.");
}

const apiUrl = (path: string, query?: Query): string =>
  withQuery(`/v1${path}`, { region: currentRegion(), ...query });

export function socketUrl(path: string, query?: Query): string {
  return location.origin.replace(/^http/, "ws") + apiUrl(path, query);
}

export interface RequestOptions {
  query?: Query;
  /** Text is sent as it is, and anything else as JSON. */
  body?: unknown;
  signal?: AbortSignal;
  /** In place of the token that is signed in. */
  secret?: string;
}

/** Resolves to a successful reply whose body is unread. Rejects with an ApiError, unless aborted. */
export async function request(method: string, path: string, options: RequestOptions = {}): Promise<Response> {
  const { query, body, signal, secret = token.value } = options;
  const reply = await fetch(apiUrl(path, query), {
    method,
    signal,
    cache: "no-store",
    headers: secret ? { "X-Nomad-Token": secret } : {},
    body: body === undefined || typeof body === "string" ? body : JSON.stringify(body),
  }).catch((error: unknown) => {
    throw signal?.aborted ? error : unreachable();
  });
  if (gatewayFailures.includes(reply.status)) throw unreachable();
  reachable.set(true);
  if (!reply.ok) throw new ApiError(reply.status, (await reply.text()).trim() || reply.statusText);
  return reply;
}

export async function bodyOf<T>(reply: Response): Promise<T> {
  return JSON.parse((await reply.text()) || "null") as T;
}

export async function get<T>(path: string, query?: Query, signal?: AbortSignal): Promise<T> {
  return bodyOf(await request("GET", path, { query, signal }));
}

async function write<T>(method: string, path: string, options: RequestOptions): Promise<T> {
  const reply = await request(method, path, options);
  writes.set(writes.value + 1);
  return bodyOf(reply);
}

export const put = <T = unknown>(path: string, body?: unknown, query?: Query): Promise<T> =>
  write("PUT", path, { body, query });

export const del = <T = unknown>(path: string, query?: Query): Promise<T> => write("DELETE", path, { query });

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
