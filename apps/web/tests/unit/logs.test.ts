import { expect, test } from "@playwright/test";
import { LogLines, mostBytes, runsOf } from "../../src/pages/allocations/log-lines";

function linesOf(text: string, pieceSize = 65_536, keeps: "start" | "end" = "end"): string[] {
  const log = new LogLines(keeps);
  const bytes = new TextEncoder().encode(text);
  for (let at = 0; at < bytes.length; at += pieceSize) log.add(bytes.subarray(at, at + pieceSize));
  return log.lines.map((line) => line.text);
}

test("a log's lines are the same wherever the network cuts it", () => {
  for (let size = 1; size < 40; size++) {
    expect(linesOf("\ufeffnaïve 🎭\r\n\n10%\r20%\nno end", size)).toEqual([
      "naïve 🎭",
      "",
      "10%",
      "20%",
      "no end",
    ]);
  }
});

test("a log keeps a bounded part of its start or its end", () => {
  const numbers = Array.from({ length: 30_000 }, (_, line) => String(line));
  expect(linesOf(`${numbers.join("\n")}\n`)).toEqual(numbers.slice(-5000));
  expect(linesOf(numbers.join("\n"), 65_536, "start")).toEqual(numbers.slice(0, 5000));

  const endless = linesOf(`${"x".repeat(10 * mostBytes)}!`).join("");
  expect(endless.length).toBeLessThan(1.1 * mostBytes);
  expect(endless.at(-1)).toBe("!");
});

test("colours become runs, and other escape sequences vanish", () => {
  expect(runsOf("\x1b[2K\x1b]0;title\x07a\x1b[1;91mb\x1b[38;5;1mc\x1b[md")).toEqual([
    { text: "a", look: "" },
    { text: "b", look: "ansi-1 ansi-bold" },
    { text: "c", look: "ansi-bold" },
    { text: "d", look: "" },
  ]);
  const motley = runsOf("\x1b[31mx".repeat(1000));
  expect([motley.length, motley.map((run) => run.text).join("")]).toEqual([64, "x".repeat(1000)]);
});
