import type { JSX } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { Store } from "../api/store";
import { Dialog, focusRow } from "../ui";
import { href, navigate } from "./links";
import { sections } from "./sections";

export const overlay = new Store<"palette" | "shortcuts" | undefined>(undefined);

const inPage = (selector: string): HTMLElement | null => document.querySelector(`main ${selector}`);

interface Shortcut {
  /** The keys, in the order that they are pressed, between spaces. */
  keys: string;
  label: string;
  run: () => void;
}

const onAnyPage: Shortcut[] = [
  { keys: "/", label: "Search the cluster", run: () => overlay.set("palette") },
  { keys: "f", label: "Search this page's list", run: () => inPage("input[type=search]")?.focus() },
  { keys: "j", label: "Next row (Enter opens it)", run: () => focusRow(1) },
  { keys: "k", label: "Previous row", run: () => focusRow(-1) },
  { keys: "n", label: "Next page of a list", run: () => inPage(".pager button:last-of-type")?.click() },
  { keys: "p", label: "Previous page", run: () => inPage(".pager button:first-of-type")?.click() },
  { keys: "]", label: "Next tab", run: () => inPage(".tabs [aria-current] + a")?.click() },
  { keys: "[", label: "Previous tab", run: () => inPage(".tabs a:has(+ [aria-current])")?.click() },
  { keys: "u", label: "Up to the page above", run: () => inPage(".crumbs a:last-child")?.click() },
  { keys: "?", label: "This list", run: () => overlay.set("shortcuts") },
];

const toSections: Shortcut[] = sections.map(({ key, label, path }) => ({
  keys: `g ${key}`,
  label,
  run: () => navigate(href(path)),
}));

const timeForSecondKey = 1500;

export function useShortcuts(): void {
  useLayoutEffect(() => {
    let goPressed = -Infinity;
    function press(event: KeyboardEvent): void {
      // A terminal, for one, takes Ctrl-K for itself.
      if (event.defaultPrevented || document.querySelector("dialog[open]")) return;
      const isChord = (event.ctrlKey && !event.getModifierState("AltGraph")) || event.metaKey;
      if (isChord && event.key === "k") {
        event.preventDefault();
        return overlay.set("palette");
      }
      if (isChord || (event.target as Element).closest("input, textarea, select, [contenteditable]")) return;
      const keys = event.timeStamp - goPressed < timeForSecondKey ? `g ${event.key}` : event.key;
      goPressed = event.key === "g" ? event.timeStamp : -Infinity;
      const shortcut = [...onAnyPage, ...toSections].find((each) => each.keys === keys);
      if (!shortcut) return;
      event.preventDefault();
      shortcut.run();
    }
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, []);
}

export function ShortcutSheet({ onClose }: { onClose: () => void }): JSX.Element {
  return (
    <Dialog title="Keyboard shortcuts" wide onClose={onClose}>
      <div class="columns">
        {Object.entries({ "On any page": onAnyPage, "Go to": toSections }).map(([title, shortcuts]) => (
          <section key={title} class="shortcuts">
            <h3>{title}</h3>
            {shortcuts.map(({ keys, label }) => (
              <p key={keys}>
                <span>{label}</span>
                {keys.split(" ").map((key) => (
                  <kbd key={key}>{key}</kbd>
                ))}
              </p>
            ))}
          </section>
        ))}
      </div>
    </Dialog>
  );
}
