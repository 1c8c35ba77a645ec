// What has been typed into an editor. It outlives the page and a reload, but not the tab: a job can hold secrets.
import { useLayoutEffect, useState } from "preact/hooks";
import type { Submission } from "../../../api/jobs";

export interface Draft {
  source: string;
  variables: string;
  flags: Record<string, string>;
  isHcl1: boolean;
  /** The job's JobModifyIndex when the draft was begun, or 0. */
  baseIndex: number;
}

export const blank: Draft = { source: "", variables: "", flags: {}, isHcl1: false, baseIndex: 0 };

/** As a text area holds it. */
export const asTyped = (text: string): string => text.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");

export const isJson = (draft: Draft): boolean => /^\s*\{/.test(draft.source);

export function draftOf({ Source, Variables, VariableFlags, Format }: Submission, baseIndex: number): Draft {
  const flags = VariableFlags ?? {};
  return {
    source: asTyped(Source),
    variables: asTyped(Variables),
    flags,
    isHcl1: Format === "hcl1",
    baseIndex,
  };
}

export function submissionOf(draft: Draft): Submission {
  const Format = isJson(draft) ? "json" : draft.isHcl1 ? "hcl1" : "hcl2";
  return Format === "hcl2"
    ? { Source: draft.source, Format, Variables: draft.variables, VariableFlags: draft.flags }
    : { Source: draft.source, Format, Variables: "", VariableFlags: null };
}

// The browser's storage may be too small for a draft, which then lasts until the page is reloaded.
const drafts = new Map<string, Draft>();
const warn = (event: Event): void => event.preventDefault();

function recall(key: string): Draft | undefined {
  return drafts.get(key) ?? (JSON.parse(sessionStorage.getItem(key) ?? "null") as Draft | null) ?? undefined;
}

const keyOf = (name: string): string => `troupe.draft ${name}`;
const storedKeys = (): string[] => Object.keys(sessionStorage).filter((key) => key.startsWith(keyOf("")));

export const hasDrafts = (): boolean => drafts.size > 0 || storedKeys().length > 0;

export const hasDraft = (name: string): boolean => recall(keyOf(name)) !== undefined;

function hold(key: string, draft: Draft | undefined): void {
  if (draft) drafts.set(key, draft);
  else drafts.delete(key);
  if (drafts.size > 0) addEventListener("beforeunload", warn);
  else removeEventListener("beforeunload", warn);
}

function store(key: string, draft: Draft | undefined): void {
  sessionStorage.removeItem(key);
  try {
    if (draft) sessionStorage.setItem(key, JSON.stringify(draft));
  } catch (error) {
    console.warn("The draft will not outlive a reload.", error);
  }
}

export function discardDrafts(): void {
  for (const key of [...drafts.keys(), ...storedKeys()]) {
    hold(key, undefined);
    store(key, undefined);
  }
}

/** Undefined until something is typed, and again once that is run or discarded. */
export function useDraft(name: string): [Draft | undefined, (draft: Draft | undefined) => void] {
  const key = keyOf(name);
  const [draft, setDraft] = useState(() => recall(key));
  useLayoutEffect(() => hold(key, recall(key)), [key]);
  function change(next: Draft | undefined): void {
    hold(key, next);
    store(key, next);
    setDraft(next);
  }
  return [draft, change];
}
