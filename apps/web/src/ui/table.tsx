import type { ComponentChildren, JSX } from "preact";
import type { Paged, PageTurns } from "../api/live";
import { navigate } from "../shell/location";
import { Button } from "./actions";
import { Await } from "./await";
import { count } from "./format";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  align?: "right";
  /** Left out on a narrow screen. */
  wide?: boolean;
  /** Such as "20%" or "8rem". */
  width?: string;
  /** Long text wraps, where by default it is cut short. */
  wrap?: boolean;
  /** Takes the room that the other columns leave, and no more. */
  fills?: boolean;
}

interface TableProps<Row> {
  rows: readonly Row[];
  columns: readonly (Column<Row> | false | null | undefined)[];
  rowKey: (row: Row) => string | number;
  /** Where a click on the row, or Enter, leads. Its first cell should link there too. */
  href?: (row: Row) => string | undefined;
  label?: string;
  empty?: ComponentChildren;
}

/** Moves the focus to the page's next or last row that leads somewhere. */
export function focusRow(step: 1 | -1): void {
  const rows = [...document.querySelectorAll<HTMLElement>("main [data-row]")];
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  rows[at < 0 ? 0 : at + step]?.focus();
}

/** The attributes that make an element a row that the mouse and the keys can open. */
export function rowLeadingTo(url: string | undefined): Record<string, unknown> {
  if (url === undefined) return {};
  const isForOther = (event: Event): boolean =>
    (event.target as Element).closest("a[href], button, input, select, label, summary, dialog") !== null;
  return {
    "data-row": true,
    tabIndex: -1,
    onClick(event: MouseEvent) {
      if (isForOther(event) || getSelection()?.isCollapsed === false) return;
      if (event.ctrlKey || event.metaKey) open(url);
      else navigate(url);
    },
    onKeyDown(event: KeyboardEvent) {
      if (event.key === "Enter" && !isForOther(event)) navigate(url);
      if (!/^Arrow(Up|Down)$/.test(event.key) || (event.target as Element).closest("select, dialog")) return;
      event.preventDefault();
      focusRow(event.key === "ArrowDown" ? 1 : -1);
    },
  };
}

export function Table<Row>({ rows, columns, rowKey, href, label, empty }: TableProps<Row>): JSX.Element {
  if (rows.length === 0 && empty)
    return <div class="table">{typeof empty === "string" ? <p class="table-note">{empty}</p> : empty}</div>;
  const shown = columns.filter((column) => !!column);
  const classes = shown.map((column) =>
    [column.align, column.wide && "wide", column.wrap && "wrap", column.fills && "fills"]
      .filter(Boolean)
      .join(" "),
  );
  return (
    <div class="table">
      <table aria-label={label}>
        <thead>
          <tr>
            {shown.map((column, place) => (
              <th key={place} scope="col" class={classes[place]} style={{ width: column.width }}>
                {column.title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={rowKey(row)} {...rowLeadingTo(href?.(row))}>
              {shown.map((column, place) => (
                <td key={place} class={classes[place]}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Pager({
  list: { data = [], total, offset = 0, next, previous },
}: {
  list: PageTurns & { data?: unknown[] };
}): JSX.Element | null {
  if (!next && !previous) return null;
  return (
    <nav class="pager" aria-label="Pages">
      <span>
        {total !== undefined && `${count(offset + 1)}–${count(offset + data.length)} of ${count(total)}`}
      </span>
      <Button small icon="left" label="Previous page" disabled={!previous} onClick={previous} />
      <Button small icon="right" label="Next page" disabled={!next} onClick={next} />
    </nav>
  );
}

interface PagedTableProps<Row> extends Omit<TableProps<Row>, "rows"> {
  list: Paged<Row>;
  /** Reads after "see": "the jobs". */
  what: string;
}

export function PagedTable<Row>({ list, what, ...table }: PagedTableProps<Row>): JSX.Element {
  return (
    <div class="paged">
      <Await live={list} what={what}>
        {(rows) => <Table rows={rows} {...table} />}
      </Await>
      <Pager list={list} />
    </div>
  );
}
