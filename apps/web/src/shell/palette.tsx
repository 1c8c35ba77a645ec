import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../api/client";
import { Badge, Icon, Modal } from "../ui";
import { findPages, findRecords, type Found } from "./finders";
import { navigate } from "./location";

const typingPause = 100;

interface Answer {
  text: string;
  records: Found[];
  problem?: string;
}

function useAnswer(text: string): Answer {
  const [answer, setAnswer] = useState<Answer>({ text: "", records: [] });
  useEffect(() => {
    if (!text) return setAnswer({ text, records: [] });
    const asking = new AbortController();
    const timer = setTimeout(() => {
      findRecords(text, asking.signal).then(
        (records) => setAnswer({ text, records }),
        (error: unknown) =>
          asking.signal.aborted || setAnswer({ text, records: [], problem: messageOf(error) }),
      );
    }, typingPause);
    return () => {
      clearTimeout(timer);
      asking.abort();
    };
  }, [text]);
  return answer;
}

export function Palette({ onClose }: { onClose: () => void }): JSX.Element {
  const [typed, setTyped] = useState("");
  const [cursor, setCursor] = useState(0);
  // Enter, pressed before the answer to what is typed has come, waits for it.
  const [entered, setEntered] = useState(false);
  const text = typed.trim();
  const answer = useAnswer(text);
  const isAnswered = answer.text === text;
  const pages = findPages(text);
  const found = [...pages, ...answer.records];
  const place = Math.min(cursor, found.length - 1);
  const target = isAnswered || place < pages.length ? found[place]?.href : undefined;

  function open(url: string): void {
    onClose();
    navigate(url);
  }
  useEffect(() => {
    if (entered && target) open(target);
  });
  useEffect(
    () => void document.getElementById(`found-${place}`)?.scrollIntoView({ block: "nearest" }),
    [place],
  );

  function press(event: KeyboardEvent): void {
    const step = { ArrowDown: 1, ArrowUp: found.length - 1 }[event.key];
    if (event.isComposing || (step === undefined && event.key !== "Enter")) return;
    event.preventDefault();
    if (step !== undefined) setCursor((place + step) % (found.length || 1));
    else if (target) open(target);
    else setEntered(true);
  }

  return (
    <Modal class="palette" label="Search the cluster" light onClose={onClose}>
      <label>
        <Icon name="search" />
        <input
          role="combobox"
          aria-label="Search the cluster"
          aria-expanded
          aria-controls="found"
          aria-activedescendant={`found-${place}`}
          placeholder="A job, node, service, variable, or the start of an ID"
          autocomplete="off"
          spellcheck={false}
          value={typed}
          onKeyDown={press}
          onInput={(event) => {
            setTyped(event.currentTarget.value);
            setCursor(0);
            setEntered(false);
          }}
        />
        <kbd>esc</kbd>
      </label>
      <ul id="found" role="listbox" aria-label="Results">
        {found.map((each, at) => (
          <li
            key={each.href}
            id={`found-${at}`}
            role="option"
            aria-selected={at === place}
            onPointerMove={() => setCursor(at)}
            onClick={() => open(each.href)}
          >
            <Icon name={each.icon} />
            <b>{each.label}</b>
            <span class="muted">{each.detail}</span>
            {each.status && <Badge status={each.status} />}
            <small>{each.kind}</small>
          </li>
        ))}
      </ul>
      {found.length === 0 && (
        <p role="status">
          {isAnswered ? (answer.problem ?? `Nothing that you may see matches “${text}”.`) : "Searching…"}
        </p>
      )}
    </Modal>
  );
}
