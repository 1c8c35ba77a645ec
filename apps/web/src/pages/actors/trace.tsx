import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { nameOf, type TraceStep } from "../../api/actors";
import { messageOf, request } from "../../api/client";
import { jsonLines } from "../../api/lines";
import { useOffset, usePageTurns, usePageVisible } from "../../api/live";
import { links } from "../../shell/links";
import { Badge, Button, type Column, format, Notice, Pager, Section, Table } from "../../ui";
import { inChains } from "./causes";

const mostSteps = 2000;
const pageSize = 50;
const deepestIndent = 8;
const drawingPause = 200;

const clock = new Intl.DateTimeFormat(undefined, {
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  fractionalSecondDigits: 3,
  hourCycle: "h23",
});

const columns: Column<{ step: TraceStep; depth: number }>[] = [
  { title: "Time", wide: true, cell: ({ step, depth }) => depth === 0 && clock.format(new Date(step.Time)) },
  {
    title: "Actor",
    cell: ({ step, depth }) => (
      <span class="actor-name">
        {Array.from({ length: Math.min(depth, deepestIndent) }, (_, level) => (
          <i key={level} />
        ))}
        <a href={step.Path ? links.actor(step.Path) : undefined}>{nameOf(step)}</a>
        <small class="muted wide">{step.Name && step.Kind}</small>
      </span>
    ),
  },
  { title: "Message", cell: ({ step }) => <code>{step.Message}</code> },
  {
    title: "Became",
    wide: true,
    cell: ({ step }) => step.Became && step.Became !== step.Was && <Badge status={step.Became} />,
  },
  { title: "Stored", wrap: true, wide: true, cell: ({ step }) => step.Notes?.join("; ") },
  { title: "Took", align: "right", wide: true, cell: ({ step }) => format.duration(step.Took) },
];

/** Adds steps to `into` as they come. Resolves to why the trace ended. */
async function follow(
  path: string,
  into: TraceStep[],
  signal: AbortSignal,
  onBegin: () => void,
): Promise<string> {
  const reply = await request("GET", "/actor/trace", { query: { path, limit: mostSteps }, signal });
  onBegin();
  for await (const line of jsonLines<Partial<TraceStep> & { End?: string }>(reply)) {
    if (line.End) return line.End;
    if (line.Number) into.push(line as TraceStep);
  }
  return "the agent closed it";
}

export function Trace({ path }: { path: string }): JSX.Element {
  const [isOn, setIsOn] = useState(false);
  const [hasBegun, setHasBegun] = useState(false);
  const [steps, setSteps] = useState<TraceStep[]>([]);
  const [ending, setEnding] = useState("");
  const isVisible = usePageVisible();
  const [showsAll, setShowsAll] = useState(false);
  const lines = inChains(steps, (step) => showsAll || step.Notes !== null || step.Became !== step.Was);
  const offset = useOffset(pageSize);
  const list = { ...usePageTurns(lines.length, pageSize), data: lines.slice(offset, offset + pageSize) };

  useEffect(() => {
    if (!isOn) return;
    const end = (why: string): void => {
      setEnding(why);
      setIsOn(false);
    };
    if (!isVisible) return end("this tab was hidden");
    const tracing = new AbortController();
    const heard: TraceStep[] = [];
    const draw = (): void => setSteps((shown) => (shown.length === heard.length ? shown : [...heard]));
    const timer = setInterval(draw, drawingPause);
    follow(path, heard, tracing.signal, () => setHasBegun(true)).then(
      end,
      (error: unknown) => tracing.signal.aborted || end(messageOf(error)),
    );
    return () => {
      tracing.abort();
      clearInterval(timer);
      draw();
    };
  }, [isOn, isVisible, path]);

  function start(): void {
    setSteps([]);
    setEnding("");
    setHasBegun(false);
    setIsOn(true);
  }

  return (
    <Section
      title="Trace"
      flush
      actions={
        <>
          {steps.length > 0 && (
            <Button small kind="quiet" pressed={showsAll} onClick={() => setShowsAll(!showsAll)}>
              Show effects that change nothing
            </Button>
          )}
          <Button small icon={isOn ? "stop" : "pulse"} onClick={isOn ? () => setIsOn(false) : start}>
            {isOn ? "Stop the trace" : "Start a trace"}
          </Button>
        </>
      }
    >
      {ending && <Notice>The trace has ended: {ending}.</Notice>}
      <Table
        label="Trace"
        rows={list.data}
        rowKey={({ step }) => step.Number}
        columns={columns}
        empty={
          isOn && hasBegun
            ? "Waiting for its next message…"
            : "A trace shows each message that it handles, and beneath it what that causes in other actors."
        }
      />
      <Pager list={list} />
    </Section>
  );
}
