// Single values, and lists of them.
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { Store, useStore } from "../api/store";
import { Button } from "./actions";
import { duration, instant, relative, shortId } from "./format";

const seconds = new Store(0);
setInterval(() => document.hidden || seconds.set(seconds.value + 1), 1000);

/** Unix milliseconds. The component is drawn again each second. */
export function useNow(): number {
  useStore(seconds);
  return Date.now();
}

const exactly = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

export const Nothing = (): JSX.Element => <span class="muted">–</span>;

interface TimeProps {
  /** Unix nanoseconds, or RFC 3339. */
  at: number | string | null | undefined;
  /** "5m 2s" in place of "5m ago". */
  elapsed?: boolean;
}

export function Time({ at, elapsed }: TimeProps): JSX.Element {
  const now = useNow();
  const when = instant(at);
  if (when === undefined) return <Nothing />;
  return (
    <time dateTime={new Date(when).toISOString()} title={exactly.format(when)}>
      {elapsed ? duration(Math.floor((now - when) / 1000) * 1e9) : relative(when, now)}
    </time>
  );
}

async function copyText(text: string): Promise<void> {
  if (isSecureContext) return navigator.clipboard.writeText(text);
  // A page that came over plain HTTP, as an agent's does by default, has no navigator.clipboard.
  const fill = (event: ClipboardEvent): void => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  if (!copied) throw new Error("The browser does not let this page copy.");
}

export function Copy({ text, label = "Copy" }: { text: string; label?: string }): JSX.Element {
  const [copied, setCopied] = useState(false);
  async function copy(): Promise<void> {
    await copyText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  }
  return <Button kind="quiet" small icon={copied ? "check" : "copy"} label={label} onClick={copy} />;
}

/** The start of a UUID. It links if it has an `href`, and otherwise offers to copy the whole. */
export function Id({ id, href, full }: { id: string; href?: string; full?: boolean }): JSX.Element {
  if (!id) return <Nothing />;
  return (
    <span class="id">
      <a class="mono" href={href} title={id}>
        {full ? id : shortId(id)}
      </a>
      {href === undefined && <Copy text={id} label="Copy the ID" />}
    </span>
  );
}

/** A line to type into a shell. */
export function Command({ children }: { children: string }): JSX.Element {
  return (
    <span class="command">
      <code>
        {children.split(" ").map((word, place) => [place > 0 && " ", <span key={place}>{word}</span>])}
      </code>
      <Copy text={children} label="Copy the command" />
    </span>
  );
}

export type Fact = readonly [label: string, value: ComponentChildren];

/** Labelled values in a grid, or one to a line with `list`. False items are left out. */
export function Facts({
  items,
  list,
}: {
  items: (Fact | false | null | undefined | "" | 0)[];
  list?: boolean;
}): JSX.Element {
  return (
    <dl class={list ? "facts listed" : "facts"}>
      {items.map((item) =>
        item ? (
          <div key={item[0]}>
            <dt>{item[0]}</dt>
            <dd>{item[1] == null || item[1] === "" ? <Nothing /> : item[1]}</dd>
          </div>
        ) : null,
      )}
    </dl>
  );
}

interface StatProps {
  label: string;
  value: ComponentChildren;
  detail?: ComponentChildren;
  href?: string;
  children?: ComponentChildren;
}

/** A headline figure on a card. Several go in a <div class="stats">. */
export function Stat({ label, value, detail, href, children }: StatProps): JSX.Element {
  return (
    <section class="stat" aria-label={label}>
      <a class="stat-label" href={href}>
        {label}
      </a>
      <p>
        <b>{value}</b> {detail && <span class="muted">{detail}</span>}
      </p>
      {children}
    </section>
  );
}
