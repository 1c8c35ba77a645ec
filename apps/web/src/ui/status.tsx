// States and shares, each in a tone that means the same on every page.
import type { ComponentChildren, JSX } from "preact";
import { count, percent } from "./format";

export type Tone = "good" | "warn" | "bad" | "info" | "idle";

const statusesByTone: Record<Exclude<Tone, "idle">, string[]> = {
  good: ["running", "ready", "healthy", "successful", "success", "passing", "alive", "eligible", "stable"],
  info: ["pending", "starting", "initializing", "canary", "leader", "deploying"],
  warn: ["blocked", "queued", "paused", "draining", "ineligible", "unknown", "disconnected", "restarting"],
  bad: ["failed", "failing", "failure", "lost", "down", "unhealthy", "hung", "quarantined"],
};

export function toneOf(status: string): Tone {
  const found = Object.entries(statusesByTone).find(([, each]) => each.includes(status.toLowerCase()));
  return (found?.[0] as Tone | undefined) ?? "idle";
}

interface BadgeProps {
  status?: string;
  /** In place of the status's own. */
  tone?: Tone;
  title?: string;
  children?: ComponentChildren;
}

/** A status. Without one it is a plain label, such as a tag or a version. */
export function Badge({ status, tone, title, children }: BadgeProps): JSX.Element {
  return (
    <span class={`badge ${tone ?? toneOf(status ?? "")} ${status ? "dotted" : ""}`} title={title}>
      {children ?? status}
    </span>
  );
}

export interface BarPart {
  label: string;
  value: number;
  /** By default, that of the label as a status. */
  tone?: Tone;
  href?: string;
}

interface StackedBarProps {
  parts: BarPart[];
  /** What the parts fall short of stays empty. */
  total?: number;
  legend?: boolean;
}

export function StackedBar({ parts, total = 0, legend }: StackedBarProps): JSX.Element {
  const shown = parts.filter((part) => part.value > 0);
  const rest = total - shown.reduce((sum, part) => sum + part.value, 0);
  const text = shown.map((part) => `${count(part.value)} ${part.label}`).join(", ") || "none";
  return (
    <div class="stacked">
      <div class="bar" role="img" aria-label={text} title={text}>
        {shown.map((part) => (
          <span key={part.label} class={part.tone ?? toneOf(part.label)} style={{ flexGrow: part.value }} />
        ))}
        {rest > 0 && <i style={{ flexGrow: rest }} />}
      </div>
      {legend && <Legend parts={parts} />}
    </div>
  );
}

export function Legend({ parts }: { parts: BarPart[] }): JSX.Element {
  return (
    <ul class="legend">
      {parts
        .filter((part) => part.value > 0)
        .map(({ label, value, tone, href }) => (
          <li key={label} class={tone ?? toneOf(label)}>
            <a href={href}>
              <b>{count(value)}</b> {label}
            </a>
          </li>
        ))}
    </ul>
  );
}

interface MeterProps {
  value: number;
  total: number;
  label: string;
  /** Shown beside it, in place of the percentage. */
  text?: string;
}

/** How full something is. */
export function Meter({ value, total, label, text }: MeterProps): JSX.Element {
  const share = total > 0 ? Math.min(1, value / total) : 0;
  return (
    <div class="meter">
      <div class="bar" role="meter" aria-label={label} aria-valuenow={Math.round(100 * share)}>
        {share > 0 && <span class={share >= 0.9 ? "warn" : "accent"} style={{ width: `${100 * share}%` }} />}
      </div>
      {text !== "" && <span>{text ?? percent(value, total)}</span>}
    </div>
  );
}
