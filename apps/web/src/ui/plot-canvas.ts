// All that uses uPlot, which is loaded only with this file.
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { themeColor } from "../shell/theme";

export interface Curves {
  seconds: number[];
  values: (number | null)[][];
  limit: number;
}

export interface Canvas {
  draw: (curves: Curves) => void;
  destroy: () => void;
}

const shortestSpan = 30;
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

/** `colors` are design tokens, one for each curve. `onPoint` is told which reading the mouse is over. */
export function makeCanvas(
  host: HTMLElement,
  colors: string[],
  format: (value: number) => string,
  onPoint: (place: number | undefined) => void,
): Canvas {
  const size = (): { width: number; height: number } => ({
    width: host.clientWidth,
    height: host.clientHeight,
  });
  const axis = {
    stroke: themeColor("--muted"),
    font: `11px ${getComputedStyle(host).fontFamily}`,
    ticks: { show: false },
  };
  let limit = 0;

  function drawLimit({ ctx, bbox }: uPlot): void {
    const y = Math.round(plot.valToPos(limit, "y", true));
    ctx.save();
    ctx.strokeStyle = axis.stroke;
    ctx.lineWidth = devicePixelRatio;
    ctx.setLineDash([4 * devicePixelRatio, 4 * devicePixelRatio]);
    ctx.beginPath();
    ctx.moveTo(bbox.left, y);
    ctx.lineTo(bbox.left + bbox.width, y);
    ctx.stroke();
    ctx.restore();
  }

  const options: uPlot.Options = {
    ...size(),
    padding: [8, 24, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false } },
    scales: {
      x: {
        range: ({ data: [seconds] }) => {
          const first = seconds[0] ?? Date.now() / 1000;
          return [first, Math.max(seconds[seconds.length - 1] ?? first, first + shortestSpan)];
        },
      },
      y: { range: (_, __, most) => [0, Math.max(most, limit, 1)] },
    },
    axes: [
      {
        ...axis,
        size: 26,
        gap: 10,
        space: 110,
        grid: { show: false },
        values: (_, marks) => marks.map((mark) => clock.format(mark * 1000)),
      },
      {
        ...axis,
        size: 66,
        grid: { stroke: themeColor("--line"), width: 1 },
        // With no reading and no limit, the top of the scale means nothing.
        splits: (_, __, ___, most) => (most > 1 ? [0, most / 2, most] : [0]),
        values: (_, marks) => marks.map(format),
      },
    ],
    series: [
      {},
      ...colors.map(themeColor).map((color) => ({
        stroke: color,
        fill: `color-mix(in srgb, ${color} 14%, transparent)`,
        width: 1.5,
        points: { show: ({ data }: uPlot) => data[0].length === 1, fill: color },
      })),
    ],
    hooks: { draw: [drawLimit], setCursor: [({ cursor }) => onPoint(cursor.idx ?? undefined)] },
  };
  const plot = new uPlot(options, [[], ...colors.map(() => [])], host);
  const resizing = new ResizeObserver(() => plot.setSize(size()));
  resizing.observe(host);

  return {
    draw(curves) {
      limit = curves.limit;
      if (curves.values.length === colors.length) plot.setData([curves.seconds, ...curves.values]);
    },
    destroy() {
      resizing.disconnect();
      plot.destroy();
    },
  };
}
