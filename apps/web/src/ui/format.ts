// Figures and times as text.

export const count = (value: number): string => value.toLocaleString("en-US");

/** "1 job", "2,000 jobs". */
export const plural = (value: number, one: string, many = `${one}s`): string =>
  `${count(value)} ${value === 1 ? one : many}`;

function scaled(value: number, step: number, units: string[]): string {
  let place = 0;
  for (; Math.round(Math.abs(value)) >= step && place < units.length - 1; place++) value /= step;
  return `${value.toLocaleString("en-US", { maximumFractionDigits: Math.abs(value) < 100 ? 1 : 0 })} ${units[place]}`;
}

export const bytes = (value: number): string => scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);

/** The API's "MB" is 1,048,576 bytes. */
export const megabytes = (value: number): string => scaled(value, 1024, ["MiB", "GiB", "TiB", "PiB"]);

export const megahertz = (value: number): string => scaled(value, 1000, ["MHz", "GHz", "THz"]);

/** A part of a whole. Without a whole, the part is a fraction of 1. */
export const percent = (part: number, whole = 1): string =>
  `${whole > 0 ? Math.round((100 * part) / whole) : 0}%`;

const spans = [
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
] as const;

/** Nanoseconds, as the API gives lengths of time, in their largest units: "1h 5m", "250ms". */
export function duration(nanoseconds: number, units = 2): string {
  if (nanoseconds <= 0) return "0s";
  if (nanoseconds < 1e6) return `${Math.ceil(nanoseconds / 1e3)}µs`;
  if (nanoseconds < 1e9) return `${Math.floor(nanoseconds / 1e6)}ms`;
  let left = Math.floor(nanoseconds / 1e9);
  const largest = spans.findIndex(([, seconds]) => left >= seconds);
  const parts = spans.slice(largest, largest + units).flatMap(([unit, seconds]) => {
    const whole = Math.floor(left / seconds);
    left %= seconds;
    return whole > 0 ? [`${whole}${unit}`] : [];
  });
  return parts.join(" ");
}

/** Unix nanoseconds or RFC 3339 as Unix milliseconds. The API's zero times give undefined. */
export function instant(at: number | string | null | undefined): number | undefined {
  const milliseconds = typeof at === "string" ? Date.parse(at) : (at ?? 0) / 1e6;
  return milliseconds > 0 ? milliseconds : undefined;
}

/** "5m ago" or "in 20s", from two Unix times in milliseconds. */
export function relative(at: number, now: number): string {
  if (Math.abs(now - at) < 1000) return "just now";
  const span = duration(Math.abs(now - at) * 1e6, 1);
  return at < now ? `${span} ago` : `in ${span}`;
}

export const shortId = (id: string): string => id.slice(0, 8);

export const capitalize = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
