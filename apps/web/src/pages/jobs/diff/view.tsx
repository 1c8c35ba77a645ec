import type { ComponentChildren, JSX } from "preact";
import type { ChangeType, FieldDiff } from "../../../api/jobs";
import { Badge } from "../../../ui";
import { type Block, changedLines, effectsOf } from "./changes";

const looks: Record<ChangeType, { sign: string; tone: string }> = {
  Added: { sign: "+", tone: "good" },
  Deleted: { sign: "−", tone: "bad" },
  Edited: { sign: "~", tone: "warn" },
  None: { sign: "", tone: "idle" },
};

function Line({
  type,
  effects,
  children,
}: {
  type: ChangeType;
  effects: string[];
  children: ComponentChildren;
}): JSX.Element {
  return (
    <div class="diff-line">
      <span class={`diff-sign toned ${looks[type].tone}`} role="img" aria-label={type}>
        {looks[type].sign}
      </span>
      <div>
        {children}
        {effects.map((effect) => (
          <Badge key={effect} tone={/^(stops|replaces)/.test(effect) ? "warn" : "info"}>
            {effect}
          </Badge>
        ))}
      </div>
    </div>
  );
}

function TextChange({ field }: { field: FieldDiff }): JSX.Element {
  return (
    <pre>
      {changedLines(field.Old, field.New).map((line, place) => {
        const Tag = line.startsWith("+") ? "ins" : line.startsWith("-") ? "del" : "span";
        return <Tag key={place}>{line === "@" ? "⋯" : `${line[0]} ${line.slice(1)}`}</Tag>;
      })}
    </pre>
  );
}

function FieldChange({ field }: { field: FieldDiff }): JSX.Element {
  const { Type, Name, Old, New } = field;
  return (
    <Line type={Type} effects={effectsOf(field)}>
      {Name}:{" "}
      {(Old + New).includes("\n") ? (
        <TextChange field={field} />
      ) : (
        <>
          {Old && <del>{Old}</del>}
          {Old && New && <span class="muted"> → </span>}
          {New && <ins>{New}</ins>}
        </>
      )}
    </Line>
  );
}

function Parts({ block }: { block: Block }): JSX.Element {
  return (
    <ul>
      {block.fields.map((field, place) => (
        <li key={place}>
          <FieldChange field={field} />
        </li>
      ))}
      {block.blocks.map((inner, place) => (
        <li key={`block ${place}`}>
          <Line type={inner.type} effects={inner.effects}>
            <b>{inner.kind}</b> {inner.label && `"${inner.label}"`}
          </Line>
          <Parts block={inner} />
        </li>
      ))}
    </ul>
  );
}

export function Changes({ job }: { job: Block }): JSX.Element {
  return (
    <div class="diff">
      <Parts block={job} />
    </div>
  );
}
