const isList = (value: unknown): value is unknown[] => Array.isArray(value);

function rowsOf(body: unknown): unknown[] | undefined {
  const rows = isList(body) ? body : (body as { Rows?: unknown } | null | undefined)?.Rows;
  return isList(rows) ? rows : undefined;
}

/**
 * Makes a whole body from one that /v1/watch sent, where a row [from, to] stands for that slice of
 * the view's last list. Rows that did not change stay the same objects.
 */
export function merge(last: unknown, sent: unknown): unknown {
  const old = rowsOf(last) ?? [];
  const rows = rowsOf(sent)?.flatMap((row) =>
    isList(row) ? old.slice(...(row as [number, number])) : [row],
  );
  if (!rows) return sent;
  return isList(sent) ? rows : { ...(sent as object), Rows: rows };
}
