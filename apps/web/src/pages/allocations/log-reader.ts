// Reads a part of a task's log, or follows its end.
import { ApiError, request, route } from "../../api/client";
import { pause } from "../../api/feeds";
import { type Line, LogLines, mostBytes } from "./log-lines";

export interface LogSource {
  allocation: string;
  task: string;
  stream: string;
}

/** So many bytes from the start or the end. */
export interface Part {
  origin: "start" | "end";
  bytes: number;
  follow?: boolean;
}

export interface Excerpt {
  part: Part;
  lines: Line[];
  /** Whether the log has more than these lines. */
  isCut: boolean;
  /** The part that would show more, unless these lines are all that fits. */
  larger?: Part;
  /** The task has just written too fast to follow. */
  isSkipping: boolean;
}

const drawingPause = 100;
const retryPause = 2000;
// Past this rate it is quicker to look at the end once a second than to read everything.
const mostBytesASecond = 256 * 1024;

export const logPath = ({ allocation }: LogSource): string => route`/client/fs/logs/${allocation}`;

/** Resolves to true if the log outran it. */
async function readOnce(
  source: LogSource,
  part: Part,
  signal: AbortSignal,
  show: (excerpt: Omit<Excerpt, "isSkipping">) => void,
): Promise<boolean> {
  const { origin, bytes, follow } = part;
  const query = {
    task: source.task,
    type: source.stream,
    plain: true,
    origin,
    follow,
    offset: origin === "end" && bytes,
  };
  const reader = (await request("GET", logPath(source), { query, signal })).body?.getReader();
  const log = new LogLines(origin);
  let received = 0;
  let second = { began: performance.now(), received: bytes };
  let timer: ReturnType<typeof setTimeout> | undefined;

  function draw(): void {
    timer = undefined;
    const { lines, isFull } = log;
    const isCut = isFull || received >= bytes;
    // Reading most likely began in the middle of a line.
    if (isCut && origin === "end" && lines.length > 1) lines.shift();
    const canGrow = isCut && !isFull && origin === "end" && received < mostBytes;
    const larger = canGrow ? { origin, bytes: Math.min(4 * received, mostBytes) } : undefined;
    if (!signal.aborted) show({ part, lines, isCut, larger });
  }

  try {
    if (follow) timer = setTimeout(draw, drawingPause);
    for (let piece = await reader?.read(); piece?.value; piece = await reader?.read()) {
      const wanted = origin === "start" ? piece.value.subarray(0, bytes - received) : piece.value;
      log.add(wanted);
      received += wanted.length;
      if (origin === "start" && (received >= bytes || log.isFull)) break;
      if (performance.now() - second.began > 1000) second = { began: performance.now(), received };
      if (follow && received - second.received > mostBytesASecond) {
        clearTimeout(timer);
        draw();
        return true;
      }
      if (follow) timer ??= setTimeout(draw, drawingPause);
    }
    clearTimeout(timer);
    draw();
    return false;
  } finally {
    clearTimeout(timer);
    reader?.cancel().catch(() => undefined);
  }
}

/** Ends with the part, with the task or with `signal`. After a failure that may pass it tries again. */
export async function readLog(
  source: LogSource,
  part: Part,
  signal: AbortSignal,
  on: { excerpt: (excerpt: Excerpt) => void; error: (error: ApiError) => void },
): Promise<void> {
  let outrunAt = -Infinity;
  const show = (excerpt: Omit<Excerpt, "isSkipping">): void =>
    on.excerpt({ ...excerpt, isSkipping: performance.now() - outrunAt < 5000 });
  while (!signal.aborted) {
    try {
      if (!(await readOnce(source, part, signal, show))) return;
      outrunAt = performance.now();
      await pause(1000, signal);
    } catch (thrown) {
      if (signal.aborted) return;
      const error =
        thrown instanceof ApiError ? thrown : new ApiError(0, "The connection to the node was lost.");
      on.error(error);
      if (error.status === 400 || error.status === 403) return;
      await pause(retryPause, signal);
    }
  }
}
