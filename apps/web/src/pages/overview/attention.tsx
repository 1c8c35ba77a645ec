import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { type Overview, sum, type Trouble } from "../../api/overview";
import { links } from "../../shell/links";
import { Badge, Button, format, Icon, Legend, rowLeadingTo, Section, Time, type Tone } from "../../ui";
import "./attention.css";

// Worst first, as the API sorts them.
const problems: Record<string, { label: string; tone: Tone }> = {
  down: { label: "down", tone: "bad" },
  blocked: { label: "blocked", tone: "warn" },
  failing: { label: "failing", tone: "bad" },
  waiting: { label: "waiting", tone: "warn" },
  promotion: { label: "on hold", tone: "info" },
  draining: { label: "draining", tone: "idle" },
};

const shownAtFirst = 7;

function Item({ trouble }: { trouble: Trouble }): JSX.Element {
  const { Problem, Kind, ID, Namespace, Name, Text, Since } = trouble;
  const page = links.record(Kind, ID, Namespace);
  return (
    <li {...rowLeadingTo(page)}>
      <Badge status={problems[Problem]?.label ?? Problem} tone={problems[Problem]?.tone} />
      <a class="trouble-name" href={page} title={Name}>
        <Icon name={Kind === "node" || Kind === "deployment" ? Kind : "job"} />
        {Name}
        {Namespace && Namespace !== "default" && <small>{Namespace}</small>}
      </a>
      <p>{Text}</p>
      <span class="trouble-age muted">{Since > 0 && <Time at={Since} />}</span>
      <Button
        small
        href={links.why(Kind, ID, Namespace)}
        label={`Why? ${Name}`}
        title="Follow this to its causes"
      >
        Why?
      </Button>
    </li>
  );
}

export function Attention({ overview }: { overview: Overview }): JSX.Element {
  const [showsAll, setShowsAll] = useState(false);
  const listed = overview.Attention ?? [];
  const shown = showsAll ? listed : listed.slice(0, shownAtFirst);
  const total = sum(overview.Problems);
  const parts = Object.entries(problems).map(([problem, look]) => ({
    ...look,
    value: overview.Problems?.[problem] ?? 0,
  }));

  if (listed.length === 0) {
    return (
      <section class="card all-well good">
        <Icon name="good" />
        <h2>Nothing needs attention</h2>
        <p class="muted">No job or node in view is blocked, failing, waiting or down.</p>
      </section>
    );
  }
  return (
    <Section title="Needs attention" actions={<Legend parts={parts} />} flush>
      <ul class="troubles">
        {shown.map((trouble) => (
          <Item key={`${trouble.Problem} ${trouble.Namespace} ${trouble.ID}`} trouble={trouble} />
        ))}
      </ul>
      {total > shown.length && (
        <footer class="pager">
          <span>
            The worst {shown.length} of {format.count(total)}
          </span>
          {listed.length > shown.length && (
            <Button small onClick={() => setShowsAll(true)}>
              Show more
            </Button>
          )}
        </footer>
      )}
    </Section>
  );
}
