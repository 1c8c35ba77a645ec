// What stands in for data that has not come.
import type { ComponentChildren, JSX } from "preact";
import { type ApiError, currentToken } from "../api/client";
import { retryNow } from "../api/feeds";
import type { Live } from "../api/live";
import { signOut, tokenFault } from "../api/session";
import { links } from "../shell/links";
import { Button } from "./actions";
import { capitalize } from "./format";
import { Empty, Notice } from "./notice";
import { SignInForm } from "./sign-in";

export function Loading({ what = "" }: { what?: string }): JSX.Element {
  return (
    <div class="loading" role="progressbar" aria-busy="true" aria-label={`Loading ${what}`}>
      <span />
      <span />
      <span />
    </div>
  );
}

interface FailureProps {
  error: ApiError;
  /** Reads after "see": "this job", "the nodes". */
  what: string;
}

function Denied({ error, what }: FailureProps): JSX.Element {
  const fault = tokenFault(error);
  if (fault) {
    return (
      <Empty
        icon="clock"
        title={fault === "expired" ? "Your token has expired" : "Your token is no longer valid"}
      >
        Sign in with another to see {what}.
        <SignInForm />
        <Button kind="quiet" onClick={signOut}>
          Go on without a token
        </Button>
      </Empty>
    );
  }
  // A path that leaves an allocation's folder, for one, is refused whatever the token.
  if (!error.message.startsWith("Permission denied")) {
    return (
      <Empty icon="lock" title={`The agent refuses to show ${what}`}>
        {error.message}
      </Empty>
    );
  }
  if (!currentToken()) {
    return (
      <Empty icon="lock" title={`Sign in to see ${what}`}>
        This cluster has access control. Ask its operator for a token.
        <SignInForm />
      </Empty>
    );
  }
  return (
    <Empty
      icon="lock"
      title={`Your token may not see ${what}`}
      action={<Button href={links.signIn()}>Use another token</Button>}
    >
      <p>{error.message}</p>
      <p>Ask the cluster's operator for a policy that allows it.</p>
    </Empty>
  );
}

export function Failure({ error, what }: FailureProps): JSX.Element {
  if (error.status === 403) return <Denied error={error} what={what} />;
  if (error.status === 404) {
    return (
      <Empty icon="search" title={`Could not find ${what}`}>
        <p>{capitalize(error.message)}</p>
        <p>It may have been collected, or be in another namespace or region.</p>
      </Empty>
    );
  }
  return (
    <Empty
      icon={error.status === 0 ? "offline" : "warning"}
      title={`Could not load ${what}`}
      action={<Button onClick={retryNow}>Try again</Button>}
    >
      {capitalize(error.message)}
    </Empty>
  );
}

interface AwaitProps<T> {
  live: Pick<Live<T>, "data" | "error">;
  what: string;
  children: (data: T) => ComponentChildren;
}

/** Shows its children once there is data, and otherwise why there is none and what to do. */
export function Await<T>({ live: { data, error }, what, children }: AwaitProps<T>): JSX.Element {
  if (data === undefined) return error ? <Failure error={error} what={what} /> : <Loading what={what} />;
  // The shell itself says when the agent is out of reach.
  const isStale = error !== undefined && error.status !== 0;
  return (
    <>
      {isStale && (
        <Notice tone="warn" title="This may be out of date">
          {capitalize(error.message)}
        </Notice>
      )}
      {children(data)}
    </>
  );
}
