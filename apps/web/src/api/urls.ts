/** Parameters that are undefined, null, empty or false are left out. A list repeats its name. */
export type Query = Record<string, string | number | boolean | null | undefined | string[]>;

export function withQuery(path: string, query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value == null || value === "" || value === false
      ? []
      : [value].flat().map((each) => `${name}=${encodeURIComponent(each)}`),
  );
  return pairs.length > 0 ? `${path}?${pairs.join("&")}` : path;
}

/** Builds a path in which each value stays one segment: route`/job/${id}/summary`. */
export function route(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}
