import type { JSX } from "preact";

const circle = (x: number, y: number, r: number): string =>
  `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const box = (x: number, y: number, width: number, height: number): string =>
  `M${x + 1} ${y}h${width - 2}l1 1v${height - 2}l-1 1h${2 - width}l-1-1v${2 - height}z`;
const ring = circle(8, 8, 6.25);

// Strokes on a grid of 16 by 16.
const strokes = {
  overview: box(2, 2, 5, 7) + box(9.5, 2, 4.5, 3.5) + box(9.5, 8, 4.5, 6) + box(2, 11.5, 5, 2.5),
  job: box(2, 5, 12, 8.5) + "M5.5 5V2.5h5V5M2 9h12",
  allocation: "M8 1.8l5.5 3v6.4L8 14.2l-5.5-3V4.8zM2.5 4.8L8 7.9l5.5-3.1M8 7.9v6.3",
  evaluation: "M2 4l1.3 1.3L5.5 3M2 10.5l1.3 1.3 2.2-2.3M8.5 4.3H14M8.5 10.8H14",
  deployment: "M8 11V2.5M4.5 6L8 2.5 11.5 6M2.5 13.5h11",
  service: ring + "M2 8h12M8 1.8c-3.3 3.4-3.3 9 0 12.4 3.3-3.4 3.3-9 0-12.4",
  variable: "M5.5 2.5C2.5 2.5 5 8 2 8c3 0 .5 5.5 3.5 5.5M10.5 2.5c3 0 .5 5.5 3.5 5.5-3 0-.5 5.5-3.5 5.5",
  node: box(4, 4, 8, 8) + "M6.5 1.5V4m3-2.5V4m-3 8v2.5m3-2.5v2.5M1.5 6.5H4m-2.5 3H4m8-3h2.5M12 9.5h2.5",
  server: box(2, 2.5, 12, 4.5) + box(2, 9, 12, 4.5) + "M4.5 4.75h.5m-.5 6.5h.5",
  why: ring + "M6.2 6.4a1.85 1.85 0 1 1 2.7 1.6c-.6.3-.9.6-.9 1.2M8 11.3v.1",
  actor:
    circle(8, 3.5, 1.75) + circle(3.5, 12.5, 1.75) + circle(12.5, 12.5, 1.75) + "M8 5.3V8m-4.5 2.7V8h9v2.7",
  search: circle(7, 7, 4.5) + "M10.5 10.5L14 14",
  menu: "M2.5 4h11M2.5 8h11M2.5 12h11",
  close: "M4 4l8 8M12 4l-8 8",
  check: "M3 8.5l3.2 3.2L13 4.8",
  plus: "M8 3v10M3 8h10",
  copy: box(5.5, 5.5, 8, 8) + "M10.5 3.5l-1-1h-6l-1 1v6l1 1",
  left: "M10 3.5L5.5 8l4.5 4.5",
  right: "M6 3.5L10.5 8 6 12.5",
  first: "M12 3.5L7.5 8l4.5 4.5M4 3.5v9",
  last: "M4 3.5L8.5 8 4 12.5M12 3.5v9",
  leave: "M7 2.5H2.5v11H7M6.5 8H14m-3-3l3 3-3 3",
  down: "M3.5 6L8 10.5 12.5 6",
  play: "M4.5 2.8L13 8l-8.5 5.2z",
  pause: "M5.5 3v10M10.5 3v10",
  stop: box(3.5, 3.5, 9, 9),
  restart: "M13.3 9.3A5.5 5.5 0 1 1 12.5 4.8M13 1.8v3.5H9.5",
  revert: "M5.5 3L2.5 6l3 3M2.5 6h7a3.75 3.75 0 0 1 0 7.5H7",
  edit: "M2.5 13.5l.7-3.2 7.8-7.8 2.5 2.5-7.8 7.8zM9.5 4l2.5 2.5",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
  download: "M8 2.5v8M4.8 7.5L8 10.5l3.2-3M2.5 13.5h11",
  terminal: box(1.5, 2.5, 13, 11) + "M4.5 6l2 2-2 2M8.5 10.5h3",
  file: "M3.5 1.8H9l3.5 3.5v8.9h-9zM9 1.8v3.7h3.5",
  folder: "M1.8 3h4.4l1.5 2h6.5v8H1.8z",
  eye: circle(8, 8, 1.8) + "M1.3 8c3.2-6 10.2-6 13.4 0-3.2 6-10.2 6-13.4 0z",
  key: circle(5, 11, 2.75) + "M7 9l6.5-6.5M11.3 4.7l2 2",
  lock: box(3, 7, 10, 7) + "M5.2 7V4.8a2.8 2.8 0 0 1 5.6 0V7",
  clock: ring + "M8 4.5V8l2.3 1.5",
  info: ring + "M8 7.5V11M8 5v.1",
  good: ring + "M5.3 8.2l1.9 1.9 3.5-3.9",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  error: ring + "M5.8 5.8l4.4 4.4m0-4.4l-4.4 4.4",
  offline:
    "M2 2l12 12M1.5 6.2c.8-.7 1.6-1.2 2.5-1.6m3.3-.9c2.6-.2 5.2.6 7.2 2.5M4.2 9.2c.8-.7 1.7-1.2 2.7-1.4M8 12.5v.1",
  empty: "M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 1.8h3l1-1.8H14",
  sun:
    circle(8, 8, 2.7) + "M8 1.5v1m0 11v1M1.5 8h1m11 0h1M3.4 3.4l.7.7m7.8 7.8l.7.7m0-9.2l-.7.7m-7.8 7.8l-.7.7",
  moon: "M13.5 9.5A5.8 5.8 0 1 1 6.5 2.5a5 5 0 0 0 7 7z",
  screen: box(2, 2.5, 12, 8.5) + "M5.5 13.7h5",
  keyboard: box(1.5, 4, 13, 8) + "M4.5 6.7h.1m2.2 0h.1m2.2 0h.1m2.2 0h.1M5.5 9.5h5",
  external: "M9.5 2.5h4v4m0-4l-6 6M12 9.5v4H2.5V4h4",
  pulse: "M1.5 8h3l2-5 3 10 2-5h3",
};

export type IconName = keyof typeof strokes;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={strokes[name]} />
    </svg>
  );
}
