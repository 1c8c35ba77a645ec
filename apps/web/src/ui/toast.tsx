import type { JSX } from "preact";
import { Store, useStore } from "../api/store";
import { Icon } from "./icons";
import type { Tone } from "./status";

interface Toast {
  id: number;
  text: string;
  tone: Tone;
}

const toasts = new Store<Toast[]>([]);
const mostShown = 4;
let lastId = 0;

const dismiss = (id: number): void => toasts.set(toasts.value.filter((each) => each.id !== id));

/** Says how an action went. Bad news stays until it is dismissed. */
export function toast(text: string, tone: Tone = "good"): void {
  const id = ++lastId;
  toasts.set([...toasts.value.filter((each) => each.text !== text), { id, text, tone }].slice(-mostShown));
  if (tone !== "bad") setTimeout(() => dismiss(id), 5000);
}

export function Toasts(): JSX.Element {
  return (
    <div class="toasts" role="status">
      {useStore(toasts).map(({ id, text, tone }) => (
        <div key={id} class={`toast ${tone}`}>
          <Icon name={tone === "good" ? "good" : "warning"} />
          <p>{text}</p>
          <button type="button" class="button quiet bare" aria-label="Dismiss" onClick={() => dismiss(id)}>
            <Icon name="close" />
          </button>
        </div>
      ))}
    </div>
  );
}
