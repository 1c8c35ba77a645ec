// Shows a file of any size a page at a time, as text or else as hexadecimal. Never as markup.
import type { JSX } from "preact";
import type { FileInfo } from "../../api/allocations";
import { request, route } from "../../api/client";
import { useOnce } from "../../api/once";
import { useParam } from "../../shell/location";
import { Await, Button, Empty, format, Time } from "../../ui";

const pageBytes = 64 * 1024;
// A character of UTF-8 belongs to the page on which it begins, and goes on for at most this many bytes.
const overhang = 3;

interface FilePage {
  offset: number;
  text: string;
  isBinary: boolean;
}

function hexadecimal(bytes: Uint8Array, offset: number): string {
  const rows = [];
  for (let at = 0; at < bytes.length; at += 16) {
    const row = [...bytes.subarray(at, at + 16)];
    const digits = row.map((byte) => byte.toString(16).padStart(2, "0")).join(" ");
    const letters = row
      .map((byte) => (byte >= 0x20 && byte < 0x7f ? String.fromCharCode(byte) : "·"))
      .join("");
    rows.push(`${(offset + at).toString(16).padStart(8, "0")}  ${digits.padEnd(47)}  ${letters}`);
  }
  return rows.join("\n");
}

function pageOf(bytes: Uint8Array, offset: number): FilePage {
  if (bytes.includes(0))
    return { offset, isBinary: true, text: hexadecimal(bytes.subarray(0, pageBytes), offset) };
  const characterAt = (from: number): number => {
    let at = from;
    while (at < from + overhang && ((bytes[at] ?? 0) & 0xc0) === 0x80) at++;
    return at;
  };
  const own = bytes.subarray(offset > 0 ? characterAt(0) : 0, characterAt(pageBytes));
  return { offset, isBinary: false, text: new TextDecoder().decode(own) };
}

export function FileViewer({ id, path, file }: { id: string; path: string; file: FileInfo }): JSX.Element {
  const [asked, turnTo] = useParam("page", "1");
  const pages = Math.max(1, Math.ceil(file.Size / pageBytes));
  const number = Math.min(Math.max(parseInt(asked) || 1, 1), pages);
  const offset = (number - 1) * pageBytes;
  // Only the last page changes as a file grows.
  const revision = number === pages ? `${file.Size} ${file.ModTime}` : "";
  const read = useOnce(`${offset} ${revision}`, async () => {
    const query = { path, offset, limit: pageBytes + overhang };
    const reply = await request("GET", route`/client/fs/readat/${id}`, { query });
    return pageOf(new Uint8Array(await reply.arrayBuffer()), offset);
  });

  const turn = (to: number) => () => turnTo(String(to));
  return (
    <Await live={read} what="this file">
      {(page) =>
        file.Size === 0 ? (
          <Empty icon="file" title="This file is empty" />
        ) : (
          <>
            <div
              key={page.offset}
              class={page.isBinary ? "text-pane" : "text-pane wraps"}
              role="document"
              aria-label={file.Name}
              tabIndex={0}
            >
              {page.text}
            </div>
            <footer class="pane-footer">
              <span>
                {page.isBinary ? "Binary" : "Text"} · {format.bytes(file.Size)} · modified{" "}
                <Time at={file.ModTime} />
              </span>
              {pages > 1 && (
                <nav class="row" aria-label="Pages">
                  Page {format.count(number)} of {format.count(pages)}
                  <Button small icon="first" label="First page" disabled={number === 1} onClick={turn(1)} />
                  <Button
                    small
                    icon="left"
                    label="Previous page"
                    disabled={number === 1}
                    onClick={turn(number - 1)}
                  />
                  <Button
                    small
                    icon="right"
                    label="Next page"
                    disabled={number === pages}
                    onClick={turn(number + 1)}
                  />
                  <Button
                    small
                    icon="last"
                    label="Last page"
                    disabled={number === pages}
                    onClick={turn(pages)}
                  />
                </nav>
              )}
            </footer>
          </>
        )
      }
    </Await>
  );
}
