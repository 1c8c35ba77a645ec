import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useLive } from "../../api/live";
import type { Overview } from "../../api/overview";
import { links, navigate } from "../../shell/links";
import { useNamespace, useParam } from "../../shell/location";
import { Await, Button, Chain, type Explanation, Icon, Page } from "../../ui";
import { Attention } from "../overview/attention";
import "./why.css";

function Question({ id }: { id: string }): JSX.Element {
  const [typed, setTyped] = useState(id);
  function ask(event: Event): void {
    event.preventDefault();
    navigate(links.why("", typed.trim()));
  }
  return (
    <form class="question" onSubmit={ask}>
      <label class="search">
        <Icon name="search" />
        <input
          type="search"
          aria-label="What to ask about"
          placeholder="A job, a node's name, or the start of an ID"
          required
          spellcheck={false}
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
      </label>
      <Button type="submit" kind="primary">
        Ask why
      </Button>
    </form>
  );
}

export function WhyPage(): JSX.Element {
  const picked = useNamespace();
  const [id] = useParam("id");
  const [kind] = useParam("kind");
  const [namespace] = useParam("in", picked);
  const answer = useLive<Explanation>(id ? "/why" : null, { id, kind, namespace });
  const overview = useLive<Overview>("/browse/overview", { namespace: picked });
  return (
    <Page
      title="Why"
      subtitle="Follow what a job, allocation, evaluation, deployment or node waits for to its root causes."
    >
      <Question key={id} id={id} />
      {id && (
        <Await live={answer} what="an answer">
          {(explanation) => <Chain explanation={explanation} namespace={namespace} />}
        </Await>
      )}
      {(!id || overview.data) && (
        <Await live={overview} what="what needs attention">
          {(data) => <Attention overview={data} />}
        </Await>
      )}
    </Page>
  );
}
