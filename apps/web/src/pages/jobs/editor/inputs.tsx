// The editor's other inputs: files from the user's disk, and HCL variables.
import type { JSX, Ref } from "preact";
import { useRef, useState } from "preact/hooks";
import { messageOf } from "../../../api/client";
import { Button, Dialog, Field, format, toast } from "../../../ui";
import { Code } from "./code";
import { asTyped, type Draft } from "./draft";

const largestFile = 4 * 1024 * 1024;

async function textOf(file: File): Promise<string> {
  if (file.size > largestFile) throw new Error(`${file.name} is larger than ${format.bytes(largestFile)}.`);
  const bytes = await file.arrayBuffer();
  try {
    return asTyped(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch {
    throw new Error(`${file.name} is not text in UTF-8. Save it as that, and open it again.`);
  }
}

interface OpenFileProps {
  label: string;
  /** Whether the file would replace something that was typed. */
  asks: boolean;
  onOpen: (text: string) => void;
}

export function OpenFile({ label, asks, onOpen }: OpenFileProps): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  const [held, setHeld] = useState<{ name: string; text: string }>();

  async function open(file: File): Promise<void> {
    const text = await textOf(file);
    if (asks) setHeld({ name: file.name, text });
    else onOpen(text);
  }

  function pick({ currentTarget }: JSX.TargetedEvent<HTMLInputElement>): void {
    const file = currentTarget.files?.[0];
    if (file) open(file).catch((error: unknown) => toast(messageOf(error), "bad"));
    // So that picking the same file again is a change.
    currentTarget.value = "";
  }

  return (
    <>
      <Button small icon="folder" onClick={() => input.current?.click()}>
        {label}
      </Button>
      <input ref={input} type="file" hidden onChange={pick} />
      {held && (
        <Dialog
          title={`Open ${held.name}?`}
          action="Replace"
          danger
          onSubmit={() => onOpen(held.text)}
          onClose={() => setHeld(undefined)}
        >
          It replaces what you typed.
        </Dialog>
      )}
    </>
  );
}

interface VariablesProps {
  draft: Draft;
  change: (changes: Partial<Draft>) => void;
  area: Ref<HTMLTextAreaElement>;
  faultyLines: number[];
}

export function Variables({ draft, change, area, faultyLines }: VariablesProps): JSX.Element {
  const flags = Object.entries(draft.flags);
  const without = (name: string): Draft["flags"] =>
    Object.fromEntries(flags.filter(([other]) => other !== name));
  const isUsed = flags.length > 0 || draft.variables !== "" || /^variables? /m.test(draft.source);
  return (
    <details class="editor-variables" open={isUsed}>
      <summary>HCL variables</summary>
      <Code
        label="HCL variables"
        text={draft.variables}
        placeholder={'name = "value"'}
        area={area}
        faultyLines={faultyLines}
        onInput={(variables) => change({ variables })}
      />
      {flags.map(([name, value]) => (
        <div key={name} class="editor-flag">
          <Field label={`-var ${name}`}>
            <textarea
              class="mono"
              rows={1}
              spellcheck={false}
              value={value}
              onInput={(event) => change({ flags: { ...draft.flags, [name]: event.currentTarget.value } })}
            />
          </Field>
          <Button
            kind="quiet"
            icon="close"
            label={`Remove ${name}`}
            onClick={() => change({ flags: without(name) })}
          />
        </div>
      ))}
      <OpenFile
        label="Open a variable file"
        asks={draft.variables !== ""}
        onOpen={(variables) => change({ variables })}
      />
    </details>
  );
}
