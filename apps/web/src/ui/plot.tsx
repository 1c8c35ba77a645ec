// Plots of the last minutes. Agents keep no history, so each begins when its page opens.
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { useTheme } from "../shell/theme";
import { Section } from "./page";
import type { Canvas, Curves } from "./plot-canvas";
import "./plot.css";

const samplesKept = 300;

/** The readings so far, each once. */
export function useHistory<T extends { Timestamp: number }>(latest: T | undefined): T[] {
  const kept = useRef<T[]>([]);
  if (latest && latest.Timestamp > (kept.current.at(-1)?.Timestamp ?? 0)) {
    kept.current = [...kept.current.slice(1 - samplesKept), latest];
  }
  return kept.current;
}

interface PlotProps<T> {
  title: string;
  history: T[];
  /** Each gives null for a reading that lacks it. */
  series: { name: string; value: (reading: T) => number | null }[];
  /** Drawn as a dashed line. */
  limit: number;
  /** Follows the present total, as "of 256 MiB" does. */
  caption: string;
  format: (value: number) => string;
}

const tones = ["accent", "good", "warn", "info", "bad", "idle"];
const toneAt = (place: number): string => `--${tones[place % tones.length]}-fill`;

export function Plot<T extends { Timestamp: number }>(props: PlotProps<T>): JSX.Element {
  const { title, history, series, limit, caption, format } = props;
  const host = useRef<HTMLDivElement>(null);
  const [canvas, setCanvas] = useState<Canvas>();
  const [pointed, setPointed] = useState<number>();
  const [isMissing, setMissing] = useState(false);
  const theme = useTheme();

  useEffect(() => {
    let made: Canvas | undefined;
    let isWanted = true;
    import("./plot-canvas").then(
      ({ makeCanvas }) => {
        if (!isWanted || !host.current) return;
        const colors = Array.from({ length: series.length }, (_, place) => toneAt(place));
        setCanvas((made = makeCanvas(host.current, colors, format, setPointed)));
      },
      () => setMissing(true),
    );
    return () => {
      isWanted = false;
      made?.destroy();
    };
  }, [series.length, format, theme]);

  useEffect(() => {
    const curves: Curves = {
      seconds: history.map((reading) => reading.Timestamp / 1e9),
      values: series.map(({ value }) => history.map(value)),
      limit,
    };
    canvas?.draw(curves);
  });

  const reading = history.at(pointed ?? -1);
  const values = series.map(({ value }) => (reading ? value(reading) : null));
  const total = values.reduce<number>((sum, value) => sum + (value ?? 0), 0);
  const figure = (
    <span class="plot-figure">
      <b>{reading ? format(total) : "–"}</b> {reading && <span class="muted">{caption}</span>}
    </span>
  );
  return (
    <Section title={title} actions={figure}>
      <div class="plot" ref={host} role="img" aria-label={`${title} over time`}>
        {isMissing && <p class="muted">Could not load the plot. Reload the page to try again.</p>}
      </div>
      {series.length > 1 && (
        <ul class="plot-key">
          {series.map(({ name }, place) => (
            <li key={name}>
              <i style={{ background: `var(${toneAt(place)})` }} />
              {name} <span class="muted">{values[place] == null ? "–" : format(values[place])}</span>
            </li>
          ))}
        </ul>
      )}
    </Section>
  );
}
