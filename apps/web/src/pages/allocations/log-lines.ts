// A log's bytes as a bounded number of lines.

export interface Line {
  /** A line that is unfinished keeps it as it grows. */
  id: number;
  text: string;
}

export const mostBytes = 2 ** 20;
const mostLines = 5000;
const longestLine = 16_384;

let lastId = 0;

export class LogLines {
  readonly #decoder = new TextDecoder();
  #lines: Line[] = [];
  #length = 0;
  #unfinished = "";
  /** Whether lines had to make room. */
  isFull = false;

  constructor(readonly keeps: "start" | "end") {}

  add(bytes: Uint8Array): void {
    // A lone carriage return breaks the line, where in a terminal it could hide text.
    const texts = (this.#unfinished + this.#decoder.decode(bytes, { stream: true })).split(/\r?\n|\r(?!$)/);
    this.#unfinished = texts.pop() ?? "";
    for (const text of texts) this.#push(this.#breakUp(text));
    this.#unfinished = this.#breakUp(this.#unfinished);

    let surplus = 0;
    for (const { text } of this.keeps === "end" ? this.#lines : [...this.#lines].reverse()) {
      if (this.#lines.length - surplus <= mostLines && this.#length <= mostBytes) break;
      this.#length -= text.length;
      surplus++;
    }
    this.#lines.splice(this.keeps === "end" ? 0 : -surplus, surplus);
    this.isFull ||= surplus > 0;
    if (this.isFull && this.keeps === "start") this.#unfinished = "";
  }

  get lines(): Line[] {
    return this.#unfinished ? [...this.#lines, { id: lastId + 1, text: this.#unfinished }] : [...this.#lines];
  }

  /** Adds whole lines from the start of a text that is too long for one, and returns the rest. */
  #breakUp(text: string): string {
    for (; text.length > longestLine; text = text.slice(longestLine)) this.#push(text.slice(0, longestLine));
    return text;
  }

  #push(text: string): void {
    this.#lines.push({ id: ++lastId, text });
    this.#length += text.length;
  }
}

export interface Run {
  text: string;
  /** Classes, such as "ansi-1 ansi-bold". */
  look: string;
}

// eslint-disable-next-line no-control-regex -- These are a terminal's escape sequences.
const escapes = /(\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\))/;
const mostRuns = 64;

/** Splits a line by its colours. All other escape sequences are dropped. */
export function runsOf(line: string): Run[] {
  const runs: Run[] = [];
  let [color, weight] = ["", ""];
  for (const [place, part] of line.split(escapes).entries()) {
    if (place % 2 === 0) {
      const last = runs[mostRuns - 1];
      if (last) last.text += part;
      else if (part) runs.push({ text: part, look: `${color} ${weight}`.trim() });
    } else if (part.endsWith("m")) {
      for (const code of part.slice(2, -1).split(";").map(Number)) {
        if (code === 0 || code === 38 || code === 39) color = "";
        if (code === 0 || code === 22) weight = "";
        // What follows these names a colour that this page lacks.
        if (code === 38 || code === 48) break;
        if (code === 1 || code === 2) weight = code === 1 ? "ansi-bold" : "ansi-dim";
        if ((code >= 30 && code <= 37) || (code >= 90 && code <= 97)) color = `ansi-${code % 10}`;
      }
    }
  }
  return runs;
}
