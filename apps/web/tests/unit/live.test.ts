import { expect, test } from "@playwright/test";
import { jsonLines } from "../../src/api/lines";
import { merge } from "../../src/api/merge";

const [a, b, c, d] = ["a", "b", "c", "d"].map((ID) => ({ ID }));

test("a range stands for rows of the last list, which stay the same objects", () => {
  const merged = merge({ Total: 3, Rows: [a, b, c] }, { Total: 4, Rows: [[2, 3], d, [0, 2]] });
  expect(merged).toEqual({ Total: 4, Rows: [c, d, a, b] });
  expect((merged as { Rows: unknown[] }).Rows[0]).toBe(c);
  expect(merge([a, b, c], [d, [1, 3]])).toEqual([d, b, c]);
});

test("a body with no rows replaces the last one", () => {
  expect(merge({ Rows: [a] }, { Total: 0, Rows: null })).toEqual({ Total: 0, Rows: null });
  expect(merge([a], null)).toBeNull();
  expect(merge(undefined, { Ports: [[1, 2]] })).toEqual({ Ports: [[1, 2]] });
});

test("lines are whole wherever the network cuts them, and an unfinished one is dropped", async () => {
  const bytes = new TextEncoder().encode('{"Name":"naïve 🎭"}\n{}\n\n{"Cut');
  for (let size = 1; size <= bytes.length; size++) {
    const body = new ReadableStream({
      start(stream) {
        for (let at = 0; at < bytes.length; at += size) stream.enqueue(bytes.slice(at, at + size));
        stream.close();
      },
    });
    const read = [];
    for await (const line of jsonLines(new Response(body))) read.push(line);
    expect(read).toEqual([{ Name: "naïve 🎭" }, {}]);
  }
});
