import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "../../api/client";
import { useLive } from "../../api/live";
import { Button, Field, format, Notice, Section, Time, toast } from "../../ui";
import { save, type Variable } from "./variable";

type Base = Pick<Variable, "Namespace" | "Path" | "ModifyIndex" | "Items">;

interface Item {
  id: number;
  key: string;
  value: string;
}

let lastId = 0;
const itemOf = ([key, value]: [string, string]): Item => ({ id: ++lastId, key, value });

function itemsIn(rows: Item[]): Record<string, string> {
  const filled = rows.filter(({ key, value }) => key || value);
  if (filled.length === 0) throw new Error("A variable needs at least one item.");
  const keys = new Set<string>();
  for (const { key } of filled) {
    if (!key) throw new Error("A value has no key.");
    if (keys.has(key)) throw new Error(`Two items have the key "${key}".`);
    keys.add(key);
  }
  return Object.fromEntries(filled.map(({ key, value }) => [key, value]));
}

function Place({ place, onChange }: { place: Base; onChange: (place: Base) => void }): JSX.Element {
  const known = useLive<{ Name: string }[] | null>("/namespaces").data ?? [];
  const namespaces = new Set([...known.map((each) => each.Name), place.Namespace]);
  return (
    <div class="variable-place">
      <Field label="Path" hint="Letters, digits and - _ ~ /. A job's tasks may read nomad/jobs/JOB.">
        <input
          class="mono"
          required
          maxLength={128}
          pattern="[\w~\/\-]+"
          spellcheck={false}
          autocapitalize="off"
          value={place.Path}
          onInput={(event) => onChange({ ...place, Path: event.currentTarget.value })}
        />
      </Field>
      <Field label="In namespace">
        <select
          value={place.Namespace}
          onChange={(event) => onChange({ ...place, Namespace: event.currentTarget.value })}
        >
          {[...namespaces].map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </Field>
    </div>
  );
}

interface ConflictProps {
  found: Variable;
  isNew: boolean;
  onOverwrite: () => Promise<void>;
}

function Conflict({ found, isNew, onOverwrite }: ConflictProps): JSX.Element {
  if (found.Lock)
    return (
      <Notice tone="bad" title="Not saved">
        Somebody holds this variable's lock.
      </Notice>
    );
  const isGone = found.ModifyIndex === 0;
  const confirm = {
    title: `Overwrite ${found.Path}?`,
    body: "The items that are stored now will be lost.",
    action: "Overwrite",
  };
  return (
    <Notice
      tone="bad"
      title="Not saved"
      actions={
        <Button kind="danger" confirm={isGone ? undefined : confirm} onClick={onOverwrite}>
          {isGone ? "Create it again" : "Overwrite"}
        </Button>
      }
    >
      {isGone ? (
        "Somebody has deleted this variable."
      ) : (
        <>
          {isNew ? "A variable with this path was written" : "Somebody else changed this variable"}{" "}
          <Time at={found.ModifyTime} />.
        </>
      )}
    </Notice>
  );
}

interface EditorProps {
  /** With an index of 0, the variable is new. */
  base: Base;
  onSaved: (saved: Base) => void;
  onCancel: () => void;
}

export function Editor({ base, onSaved, onCancel }: EditorProps): JSX.Element {
  const isNew = base.ModifyIndex === 0;
  const [place, setPlace] = useState(base);
  const [rows, setRows] = useState(() =>
    Object.entries(base.Items ?? { "": "" })
      .sort(([a], [b]) => a.localeCompare(b))
      .map(itemOf),
  );
  const [showsValues, setShowsValues] = useState(isNew);
  const [busy, setBusy] = useState(false);
  const [outcome, setOutcome] = useState<{ problem?: string; conflict?: Variable }>({});
  const change = (id: number, part: Partial<Item>): void =>
    setRows(rows.map((row) => (row.id === id ? { ...row, ...part } : row)));

  async function write(over: Base): Promise<void> {
    if (busy) return;
    setBusy(true);
    try {
      const conflict = await save(over, itemsIn(rows));
      setOutcome({ conflict });
      if (conflict) return;
      toast(`Saved ${over.Path}`);
      onSaved(over);
    } catch (error) {
      setOutcome({ problem: format.capitalize(messageOf(error)) });
    } finally {
      setBusy(false);
    }
  }

  function submit(event: Event): void {
    event.preventDefault();
    void write(place);
  }

  function move(to: Base): void {
    setPlace(to);
    setOutcome({});
  }

  const { problem, conflict } = outcome;
  return (
    <>
      {problem && (
        <Notice tone="bad" title="Not saved">
          {problem}
        </Notice>
      )}
      {conflict && <Conflict found={conflict} isNew={isNew} onOverwrite={() => write(conflict)} />}
      <form class="stack" autocomplete="off" onSubmit={submit}>
        {isNew && (
          <Section>
            <Place place={place} onChange={move} />
          </Section>
        )}
        <Section
          title="Items"
          actions={
            <Button small icon="eye" onClick={() => setShowsValues(!showsValues)}>
              {showsValues ? "Hide values" : "Show values"}
            </Button>
          }
        >
          <div class="item-rows">
            {rows.map(({ id, key, value }, at) => (
              <div key={id}>
                <input
                  class="mono"
                  aria-label={`Key ${at + 1}`}
                  placeholder="Key"
                  spellcheck={false}
                  autocapitalize="off"
                  value={key}
                  onInput={(event) => change(id, { key: event.currentTarget.value })}
                />
                <textarea
                  class={showsValues ? "mono" : "mono masked"}
                  aria-label={`Value ${at + 1}`}
                  placeholder="Value"
                  spellcheck={false}
                  autocapitalize="off"
                  rows={Math.min(value.split("\n").length, 8)}
                  value={value}
                  onInput={(event) => change(id, { value: event.currentTarget.value })}
                />
                <Button
                  kind="quiet"
                  icon="trash"
                  label={`Remove item ${at + 1}`}
                  onClick={() => setRows(rows.filter((row) => row.id !== id))}
                />
              </div>
            ))}
            <Button small icon="plus" onClick={() => setRows([...rows, itemOf(["", ""])])}>
              Add an item
            </Button>
          </div>
        </Section>
        <div class="row">
          <Button type="submit" kind="primary" busy={busy}>
            Save
          </Button>
          <Button onClick={onCancel}>Cancel</Button>
        </div>
      </form>
    </>
  );
}
