// Write, plan, run. A job is run only from its plan, and only while neither it nor the text has changed.
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { ApiError, messageOf } from "../../../api/client";
import type { JobVersion, Plan } from "../../../api/jobs";
import { links, navigate } from "../../../shell/links";
import { Button, Empty, format, Notice, Section, toast } from "../../../ui";
import { parse, type ParsedJob, plan, run } from "../submit";
import { Code } from "./code";
import { type Draft, isJson, submissionOf, useDraft } from "./draft";
import { example } from "./example";
import { OpenFile, Variables } from "./inputs";
import { offsetOf, type Problem, problemsOf } from "./problems";
import { PlanReview, ProblemList } from "./review";

export interface Start {
  draft: Draft;
  /** The job that is being edited. */
  job?: JobVersion;
  /** Its JSON, if the draft is its file. A file that calls file() cannot be parsed by the agent. */
  json?: Draft;
  /** The last job file, if the current version has none. */
  older?: { version: number; draft: Draft };
}

/** What came of one draft. */
interface Outcome {
  draft: Draft;
  planned?: { job: ParsedJob; plan: Plan };
  problems?: Problem[];
  failure?: { title: string; text: string };
}

function failureOf(error: unknown, draft: Draft, title: string): Outcome {
  const status = error instanceof ApiError ? error.status : 0;
  if (status === 400) return { draft, problems: problemsOf(messageOf(error)) };
  const failure =
    status === 409
      ? {
          title: "The job has changed since this plan",
          text: "Nothing was run. Plan again to see what your text would do now.",
        }
      : { title, text: format.capitalize(messageOf(error)) };
  return { draft, failure };
}

function Surprise({ draft, planned, edited }: Outcome & { edited?: JobVersion }): JSX.Element | null {
  if (!planned) return null;
  const { job, plan } = planned;
  const isSame = edited?.ID === job.id && edited.Namespace === job.namespace;
  const exists = plan.JobModifyIndex !== 0;
  if (isSame && exists && plan.JobModifyIndex !== draft.baseIndex && plan.Diff.Type !== "None") {
    return (
      <Notice tone="warn" title="The job has changed since you began">
        Your text does not have those changes, so check whether this plan undoes them.
      </Notice>
    );
  }
  if (isSame || (!exists && !edited)) return null;
  return (
    <Notice
      tone="warn"
      title={exists ? `${job.id} exists already in ${job.namespace}` : "This is another job"}
    >
      {exists ? "Running this replaces it. " : `Running this creates ${job.id} in ${job.namespace}. `}
      {edited && `It leaves ${edited.ID} in ${edited.Namespace} as it is.`}
    </Notice>
  );
}

export function Editor({
  name,
  namespace,
  start,
}: {
  name: string;
  namespace: string;
  start: Start;
}): JSX.Element {
  const [typed, setDraft] = useDraft(name);
  const [last, setOutcome] = useState<Outcome>();
  const [planning, setPlanning] = useState(false);
  const areas = { job: useRef<HTMLTextAreaElement>(null), variables: useRef<HTMLTextAreaElement>(null) };
  const panel = useRef<HTMLDivElement>(null);
  const draft = typed ?? start.draft;
  const latest = useRef(draft);
  latest.current = draft;
  const change = (changes: Partial<Draft>): void => setDraft({ ...draft, ...changes });
  const outcome = last?.draft === draft ? last : undefined;
  const planned = outcome?.planned;
  const faultyLines = (file: string): number[] =>
    outcome?.problems?.flatMap(({ place }) => (place?.file === file ? [place.line] : [])) ?? [];
  const canPlan = draft.source.trim() !== "";

  useLayoutEffect(() => {
    // Whoever has typed on meanwhile keeps the focus.
    if (last?.draft === latest.current) panel.current?.focus();
  }, [last]);

  async function planDraft(): Promise<void> {
    if (!canPlan || planning) return;
    setPlanning(true);
    try {
      const job = await parse(submissionOf(draft), namespace);
      setOutcome({ draft, planned: { job, plan: await plan(job) } });
    } catch (error) {
      setOutcome(failureOf(error, draft, "Could not plan the job"));
    }
    setPlanning(false);
  }

  async function runPlan(job: ParsedJob, plan: Plan): Promise<void> {
    try {
      const { Warnings } = await run(job, plan.JobModifyIndex, submissionOf(draft));
      if (latest.current === draft) setDraft(undefined);
      toast(`Submitted ${job.id}`);
      if (Warnings && Warnings !== plan.Warnings) toast(Warnings, "warn");
      navigate(links.job(job.id, job.namespace, "", job.region ? { region: job.region } : {}));
    } catch (error) {
      setOutcome(failureOf(error, draft, "The job may not have been submitted"));
    }
  }

  function goTo({ place }: Problem): void {
    const area = place && areas[place.file].current;
    if (!area) return;
    const at = offsetOf(area.value, place.line, place.column);
    area.setSelectionRange(at, at);
    area.closest("details")?.setAttribute("open", "");
    area.focus({ preventScroll: true });
    const mark = area.parentElement?.querySelector(`[data-line="${place.line}"]`);
    mark?.scrollIntoView({ block: "center", inline: "nearest" });
  }

  function planOnChord(event: KeyboardEvent): void {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) void planDraft();
  }

  const { json, older } = start;
  const mayBeHcl1 = draft.isHcl1 || last?.problems?.some((each) => each.message.includes("HCL1"));
  return (
    <div class="editor" onKeyDown={planOnChord}>
      <div class="stack">
        {older && !typed && (
          <Notice
            title={`Version ${start.job?.Version} has no job file: this is its JSON`}
            actions={
              <Button small onClick={() => setDraft(older.draft)}>
                Edit the file of version {older.version}
              </Button>
            }
          />
        )}
        <Section
          flush
          title="Job file"
          actions={
            <>
              {mayBeHcl1 && (
                <Button small pressed={draft.isHcl1} onClick={() => change({ isHcl1: !draft.isHcl1 })}>
                  Read as HCL1
                </Button>
              )}
              {json && !typed && (
                <Button small onClick={() => setDraft(json)}>
                  Edit as JSON
                </Button>
              )}
              {!canPlan && (
                <Button small onClick={() => change({ source: example })}>
                  Use an example
                </Button>
              )}
              {typed && canPlan && (
                <Button
                  small
                  kind="danger"
                  confirm={{
                    title: "Discard what you typed?",
                    body: "It has not been run, and cannot be brought back.",
                    action: "Discard",
                  }}
                  onClick={() => setDraft(undefined)}
                >
                  Discard
                </Button>
              )}
              <OpenFile
                label="Open a file"
                asks={typed !== undefined && canPlan}
                onOpen={(source) => change({ source })}
              />
            </>
          }
        >
          <Code
            label="Job file"
            text={draft.source}
            placeholder="Paste a job in HCL or JSON"
            area={areas.job}
            faultyLines={faultyLines("job")}
            onInput={(source) => change({ source })}
          />
          {!isJson(draft) && !draft.isHcl1 && (
            <Variables
              draft={draft}
              change={change}
              area={areas.variables}
              faultyLines={faultyLines("variables")}
            />
          )}
        </Section>
      </div>
      <div class="editor-panel" ref={panel} tabIndex={-1}>
        <Section
          title="What it would do"
          actions={
            <>
              <Button
                kind={planned ? undefined : "primary"}
                title="Ctrl+Enter"
                disabled={!canPlan}
                busy={planning}
                onClick={() => void planDraft()}
              >
                Plan
              </Button>
              <Button
                kind={planned && "primary"}
                icon="play"
                disabled={!planned}
                onClick={() => planned && runPlan(planned.job, planned.plan)}
              >
                Run
              </Button>
            </>
          }
        >
          {outcome && <Surprise {...outcome} edited={start.job} />}
          {planned && <PlanReview {...planned} />}
          {outcome?.failure && (
            <Notice tone="bad" title={outcome.failure.title}>
              {outcome.failure.text}
            </Notice>
          )}
          {last?.problems && (
            <ProblemList problems={last.problems} isCurrent={last === outcome} onPick={goTo} />
          )}
          {!outcome && !last?.problems && (
            <Empty icon="evaluation" title={last ? "The text has changed" : "Plan before you run"}>
              A plan changes nothing. It shows what would be created, replaced and stopped, and whether there
              is room.
            </Empty>
          )}
        </Section>
      </div>
    </div>
  );
}
