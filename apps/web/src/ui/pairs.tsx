import type { JSX } from "preact";
import { Table } from "./table";

/** Keys and their values, in order of key. */
export function Pairs({
  label,
  pairs,
  empty,
}: {
  label: string;
  pairs: [string, string][];
  empty: string;
}): JSX.Element {
  return (
    <Table
      label={label}
      rows={pairs.toSorted(([a], [b]) => a.localeCompare(b))}
      rowKey={([key]) => key}
      columns={[
        { title: "Key", width: "40%", wrap: true, cell: ([key]) => <span class="mono muted">{key}</span> },
        { title: "Value", wrap: true, cell: ([, value]) => <span class="mono">{value}</span> },
      ]}
      empty={empty}
    />
  );
}
