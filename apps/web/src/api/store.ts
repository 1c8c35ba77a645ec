import { useLayoutEffect, useReducer } from "preact/hooks";

/** A value that lives outside any component, and that components follow with `useStore`. */
export class Store<T> {
  readonly #listeners = new Set<() => void>();
  #value: T;

  constructor(initial: T) {
    this.#value = initial;
  }

  get value(): T {
    return this.#value;
  }

  set(value: T): void {
    if (value === this.#value) return;
    this.#value = value;
    for (const listener of [...this.#listeners]) listener();
  }

  /** Returns what ends the subscription. */
  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  useLayoutEffect(() => store.subscribe(() => redraw(null)), [store]);
  return store.value;
}

/** Text that the browser remembers, and shares among its tabs. Empty if there is none. */
export function remembered(key: string): Store<string> {
  const store = new Store(localStorage.getItem(key) ?? "");
  store.subscribe(() =>
    store.value ? localStorage.setItem(key, store.value) : localStorage.removeItem(key),
  );
  addEventListener("storage", () => store.set(localStorage.getItem(key) ?? ""));
  return store;
}
