// Finds the lines that the API's errors are about.

export interface Problem {
  message: string;
  place?: { file: "job" | "variables"; line: number; column: number };
}

const located = /^(input|variables)\.hcl:(\d+):(\d+): error: (.*)$/;
const quotedSource = /^\s*\d* \|/;

export function problemsOf(error: string): Problem[] {
  return error
    .split("\n")
    .filter((text) => text.trim() && !quotedSource.test(text))
    .map((text) => {
      const [, name, line, column, message] = located.exec(text) ?? [];
      if (!message) return { message: text };
      const file = name === "input" ? "job" : "variables";
      return { message, place: { file, line: Number(line), column: Number(column) } };
    });
}

/** Where a line and column are in the text. Both count from 1, and columns count code points. */
export function offsetOf(text: string, line: number, column: number): number {
  const lines = text.split("\n", line);
  const last = [...(lines.pop() ?? "")].slice(0, column - 1).join("");
  return [...lines, last].join("\n").length;
}
