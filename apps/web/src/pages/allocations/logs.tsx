import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Allocation, likeliestTask, tasksOf } from "../../api/allocations";
import type { ApiError } from "../../api/client";
import { download } from "../../api/download";
import { usePageVisible } from "../../api/live";
import { useParam } from "../../shell/location";
import { Button, Failure, format, Loading, Picker, SearchField, Section, Segmented, Toolbar } from "../../ui";
import { type Line, runsOf } from "./log-lines";
import { type Excerpt, logPath, type LogSource, type Part, readLog } from "./log-reader";

const tail: Part = { origin: "end", bytes: 64 * 1024, follow: true };
const head: Part = { origin: "start", bytes: 64 * 1024 };

// Preact passes over an element that it has drawn before.
const drawn = new WeakMap<Line, JSX.Element>();

function drawLine(line: Line): JSX.Element {
  const element = drawn.get(line) ?? (
    <div key={line.id}>
      {runsOf(line.text).map(({ text, look }) => (look ? <span class={look}>{text}</span> : text))}
      {"\n"}
    </div>
  );
  drawn.set(line, element);
  return element;
}

interface Reading {
  excerpt?: Excerpt;
  error?: ApiError;
}

/** While no part is wanted, the last excerpt stays. */
function useLog({
  allocation,
  task,
  stream,
}: LogSource): Reading & { wanted?: Part; want: (part?: Part) => void } {
  const [wanted, want] = useState<Part | undefined>(tail);
  const [reading, setReading] = useState<Reading>({});
  const isVisible = usePageVisible();
  useEffect(() => {
    if (!wanted || !isVisible) return;
    const ending = new AbortController();
    void readLog({ allocation, task, stream }, wanted, ending.signal, {
      excerpt: (excerpt) => setReading({ excerpt }),
      error: (error) =>
        setReading(({ excerpt }) => ({ excerpt: error.status === 403 ? undefined : excerpt, error })),
    }).then(() => ending.signal.aborted || want(undefined));
    return () => ending.abort();
  }, [allocation, task, stream, wanted, isVisible]);
  return { ...reading, wanted, want };
}

function standing({ excerpt, error }: Reading, isFollowing: boolean, isOver: boolean): string {
  if (error) return `Trying again: ${error.message}`;
  if (isFollowing)
    return excerpt?.isSkipping ? "Following. The task wrote too fast: lines were skipped" : "Following";
  if (excerpt?.part.origin === "start") return "The start of the log";
  return isOver ? "The task has finished" : "Paused";
}

function LogView({
  source,
  isOver,
  children,
}: {
  source: LogSource;
  isOver: boolean;
  children: JSX.Element;
}): JSX.Element {
  const { excerpt, error, wanted, want } = useLog(source);
  const [search] = useParam("search");
  const [wraps, setWraps] = useState(true);
  // Each press of Follow makes a new pane, or a scroll that still glides would pause it again.
  const [presses, setPresses] = useState(0);
  const pane = useRef<HTMLDivElement>(null);
  const scrolled = useRef({ top: 0, fromBottom: 0 });
  const isFollowing = wanted === tail;

  useLayoutEffect(() => {
    if (!pane.current || !excerpt) return;
    const bottom = pane.current.scrollHeight - pane.current.clientHeight;
    pane.current.scrollTop = excerpt.part.origin === "start" ? 0 : bottom - scrolled.current.fromBottom;
    scrolled.current.top = pane.current.scrollTop;
  }, [excerpt, search, wraps, presses]);

  function onScroll({ scrollTop, scrollHeight, clientHeight }: HTMLElement): void {
    const fromBottom = scrollHeight - clientHeight - scrollTop;
    // Somebody who scrolls up wants to read.
    const wentUp = scrollTop < scrolled.current.top && fromBottom > 8;
    if (isFollowing && wentUp) want(undefined);
    scrolled.current = { top: scrollTop, fromBottom: isFollowing && !wentUp ? 0 : fromBottom };
  }

  function follow(): void {
    scrolled.current.fromBottom = 0;
    setPresses(presses + 1);
    want(tail);
  }

  const save = (): Promise<void> =>
    download(`${source.task}.${source.stream}.log`, logPath(source), {
      task: source.task,
      type: source.stream,
      plain: true,
    });
  const needle = search.toLowerCase();
  const lines = excerpt?.lines.filter((line) => line.text.toLowerCase().includes(needle)) ?? [];
  const rest = excerpt?.isCut && !excerpt.larger && <p class="log-note">Download the log to see the rest.</p>;

  return (
    <Section flush>
      <Toolbar>
        {children}
        <SearchField placeholder="Filter lines" />
        <div class="row log-controls">
          <Button pressed={wraps} onClick={() => setWraps(!wraps)}>
            Wrap
          </Button>
          <Button title="Show the start of the log" onClick={() => want(head)}>
            Start
          </Button>
          <Button icon="download" label="Download the log" onClick={save} />
          <Button
            icon={isFollowing ? "pause" : isOver ? "down" : "play"}
            onClick={() => (isFollowing ? want(undefined) : follow())}
          >
            {isFollowing ? "Pause" : isOver ? "End" : "Follow"}
          </Button>
        </div>
      </Toolbar>
      {!excerpt && (error ? <Failure error={error} what="this log" /> : <Loading what="the log" />)}
      {excerpt && (
        <>
          <div
            key={presses}
            ref={pane}
            class={wraps ? "text-pane log wraps" : "text-pane log"}
            role="log"
            aria-live="off"
            aria-label={`${source.stream} of ${source.task}`}
            tabIndex={0}
            onScroll={(event) => onScroll(event.currentTarget)}
          >
            {excerpt.larger && (
              <p class="log-note">
                <Button small onClick={() => want(excerpt.larger)}>
                  Show earlier lines
                </Button>
              </p>
            )}
            {excerpt.part.origin === "end" && rest}
            {lines.map(drawLine)}
            {lines.length === 0 && (
              <p class="log-note">
                {excerpt.lines.length > 0
                  ? "None of the lines that are loaded matches."
                  : `The task has written nothing to ${source.stream}.`}
              </p>
            )}
            {excerpt.part.origin === "start" && rest}
          </div>
          <footer class="pane-footer" data-live={isFollowing && !error}>
            <span role="status">{standing({ excerpt, error }, isFollowing, isOver)}</span>
            <span>{format.plural(lines.length, "line")}</span>
          </footer>
        </>
      )}
    </Section>
  );
}

export function Logs({ allocation }: { allocation: Allocation }): JSX.Element {
  const tasks = tasksOf(allocation);
  const [likeliest] = useState(likeliestTask(tasks)?.Name);
  const [task, setTask] = useParam("task", likeliest);
  const [stream, setStream] = useParam("stream", "stdout");
  const isOver = tasks.find((each) => each.Name === task)?.state?.State === "dead";
  return (
    <LogView key={`${stream} ${task}`} source={{ allocation: allocation.ID, task, stream }} isOver={isOver}>
      <>
        {tasks.length > 1 && (
          <Picker label="Task" value={task} options={tasks.map((each) => each.Name)} onChange={setTask} />
        )}
        <Segmented label="Stream" value={stream} options={["stdout", "stderr"]} onChange={setStream} />
      </>
    </LogView>
  );
}
