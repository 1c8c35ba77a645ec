// HCL or JSON in colour, with line numbers. To edit it, a transparent text area lies over the same text.
import type { ComponentChild, JSX, Ref } from "preact";
import { useMemo } from "preact/hooks";
import "./editor.css";

const tokens = new RegExp(
  [
    String.raw`(?<comment>(?:#|//).*|/\*[^]*?(?:\*/|$(?![^])))`,
    String.raw`(?<key>"[^"\\\n]*"(?=:)|(?<![\w.-])[\w.-]+(?= *=(?!=)))`,
    String.raw`(?<text>"(?:[^"\\\n]|\\.)*"?|<<-?(?<end>\w+)\n[^]*?(?:^[ \t]*\k<end>$|$(?![^])))`,
    String.raw`(?<value>\b(?:\d[\d.]*|true|false|null)\b)`,
    String.raw`(?<block>^[ \t]*[a-z_]\w*(?= +["{]))`,
  ].join("|"),
  "gm",
);
const kinds = ["comment", "key", "text", "value", "block"];
// Above this, laying the text out a second time would make typing slow.
const longestColoured = 25_000;

function coloured(text: string): ComponentChild[] {
  const parts: ComponentChild[] = [];
  let done = 0;
  for (const { 0: token, index, groups } of text.matchAll(tokens)) {
    parts.push(
      text.slice(done, index),
      <span class={`code-${kinds.find((kind) => groups?.[kind])}`}>{token}</span>,
    );
    done = index + token.length;
  }
  return [...parts, text.slice(done)];
}

function keepIndent(event: JSX.TargetedKeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key !== "Enter" || event.isComposing || event.ctrlKey || event.metaKey) return;
  const before = event.currentTarget.value.slice(0, event.currentTarget.selectionStart);
  const line = before.slice(before.lastIndexOf("\n") + 1);
  const indent = (/^[ \t]*/.exec(line)?.[0] ?? "") + (/[{[]$/.test(line) ? "  " : "");
  // Unlike setting the value, this can be undone.
  if (indent && document.execCommand("insertText", false, `\n${indent}`)) event.preventDefault();
}

interface CodeProps {
  label: string;
  text: string;
  onInput?: (text: string) => void;
  placeholder?: string;
  faultyLines?: number[];
  area?: Ref<HTMLTextAreaElement>;
}

export function Code({ label, text, onInput, placeholder, faultyLines = [], area }: CodeProps): JSX.Element {
  const shown = onInput ? text : text.trimEnd();
  const isPlain = shown.length > longestColoured;
  const lines = shown.split("\n").length;
  const numbers = useMemo(() => Array.from({ length: lines }, (_, place) => place + 1).join("\n"), [lines]);
  const parts = useMemo(() => (isPlain ? shown : coloured(shown)), [isPlain, shown]);
  return (
    <div class={onInput ? "code editable" : "code"} tabIndex={onInput ? -1 : 0}>
      <div class="code-sheet">
        <pre class="code-numbers" aria-hidden="true">
          {numbers}
        </pre>
        <div class="code-lines">
          {[...new Set(faultyLines)].map((line) => (
            <div
              key={line}
              class="code-fault bad"
              data-line={line}
              style={{ "--line-number": String(line) }}
            />
          ))}
          {!onInput && <pre>{parts}</pre>}
          {onInput && !isPlain && (
            <pre aria-hidden="true">
              {parts}
              {"\n"}
            </pre>
          )}
          {onInput && (
            <textarea
              ref={area}
              class={isPlain ? "code-plain" : undefined}
              aria-label={label}
              aria-invalid={faultyLines.length > 0}
              placeholder={placeholder}
              wrap="off"
              spellcheck={false}
              autocapitalize="off"
              autocomplete="off"
              value={text}
              onInput={(event) => onInput(event.currentTarget.value)}
              onKeyDown={keepIndent}
            />
          )}
        </div>
      </div>
    </div>
  );
}
