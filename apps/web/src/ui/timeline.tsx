import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { Button } from "./actions";
import { count } from "./format";
import type { Tone } from "./status";
import { Time } from "./values";
import "./timeline.css";

export interface Moment {
  at: number | string;
  tone: Tone;
  title: string;
  /** What it happened to. */
  subject?: string;
  text?: ComponentChildren;
}

const shownAtFirst = 12;

/** Takes the moments oldest first, and shows the newest first. */
export function Timeline({ moments }: { moments: Moment[] }): JSX.Element {
  const [showsAll, setShowsAll] = useState(false);
  const shown = (showsAll ? [...moments] : moments.slice(-shownAtFirst)).reverse();
  return (
    <>
      <ol class="timeline">
        {shown.map(({ at, tone, title, subject, text }, place) => (
          <li key={moments.length - place} class={tone}>
            <p>
              <b>{title}</b>
              {subject && <span class="mono muted">{subject}</span>}
              <Time at={at} />
            </p>
            {text && <div class="muted">{text}</div>}
          </li>
        ))}
      </ol>
      {shown.length < moments.length && (
        <Button small kind="quiet" icon="down" onClick={() => setShowsAll(true)}>
          Show {count(moments.length - shown.length)} earlier
        </Button>
      )}
    </>
  );
}
