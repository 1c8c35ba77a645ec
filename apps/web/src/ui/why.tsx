// The chain of reasons that /v1/why gives.
import type { ComponentChildren, JSX } from "preact";
import { useLive } from "../api/live";
import { links } from "../shell/links";
import { Await } from "./await";
import { capitalize } from "./format";
import { Icon } from "./icons";
import { Time } from "./values";

export interface Reason {
  Kind: string;
  ID: string;
  Wait: string;
  Text: string;
  Since?: string;
  Deadline?: string;
  Ends: string;
  Remedy: string;
  Causes: Reason[] | null;
}

export interface Explanation {
  Summary: string;
  Waiting: boolean;
  Reason: Reason;
}

/** Commands are between backticks. */
const withCode = (text: string): ComponentChildren =>
  text.split(/`([^`]+)`/).map((part, place) => (place % 2 === 1 ? <code key={place}>{part}</code> : part));

interface StepProps {
  reason: Reason;
  namespace?: string;
  /** The ID of what the reason above is about, which needs no second link. */
  above: string;
}

function Step({ reason, namespace, above }: StepProps): JSX.Element {
  const page = reason.ID && reason.ID !== above ? links.record(reason.Kind, reason.ID, namespace) : undefined;
  return (
    <li>
      <div class="reason">
        <p>
          {capitalize(reason.Text)} {page && <a href={page}>View {reason.Kind}</a>}
        </p>
        {(reason.Since || reason.Ends || reason.Deadline) && (
          <p class="reason-times">
            {reason.Since && (
              <span>
                {reason.Wait && "For "}
                <Time at={reason.Since} elapsed={reason.Wait !== ""} />
              </span>
            )}
            {reason.Ends && <span>Until {reason.Ends}</span>}
            {reason.Deadline && (
              <span>
                Deadline <Time at={reason.Deadline} />
              </span>
            )}
          </p>
        )}
        {reason.Remedy && (
          <p class="remedy">
            <b>You can:</b> {withCode(reason.Remedy)}
          </p>
        )}
      </div>
      {reason.Causes && (
        <ul>
          {reason.Causes.map((cause, place) => (
            <Step key={place} reason={cause} namespace={namespace} above={reason.ID || above} />
          ))}
        </ul>
      )}
    </li>
  );
}

interface ChainProps {
  explanation: Explanation;
  namespace?: string;
  /** The ID of what the page is about already. */
  about?: string;
}

export function Chain({
  explanation: { Summary, Waiting, Reason },
  namespace,
  about = "",
}: ChainProps): JSX.Element {
  // On its own page, the summary has said all that there is of a first reason with no more than its text.
  const isToldAlready = about !== "" && !Reason.Remedy && !Reason.Ends && !Reason.Deadline;
  const reasons = isToldAlready ? (Reason.Causes ?? []) : [Reason];
  return (
    <section class={`why ${Waiting ? "warn" : "idle"}`} aria-label="Why">
      <header>
        <Icon name={Waiting ? "clock" : "info"} />
        <p>{Summary}</p>
      </header>
      {reasons.length > 0 && (
        <ul class="chain">
          {reasons.map((reason, place) => (
            <Step key={place} reason={reason} namespace={namespace} above={about} />
          ))}
        </ul>
      )}
    </section>
  );
}

interface WhyProps {
  kind: string;
  id: string;
  namespace?: string;
  /** Also while nothing waits, as for something that has failed. */
  always?: boolean;
}

/** Why a record waits. It shows nothing while it does not. */
export function Why({ kind, id, namespace = "*", always }: WhyProps): JSX.Element | null {
  const live = useLive<Explanation>("/why", { kind, id, namespace });
  if (!always && !live.data?.Waiting) return null;
  return (
    <Await live={live} what="the reason">
      {(explanation) => <Chain explanation={explanation} namespace={namespace} about={id} />}
    </Await>
  );
}
