import type { JSX } from "preact";
import { useAgentSettings } from "../../api/agent";
import { currentToken } from "../../api/client";
import { useLive } from "../../api/live";
import { signOut, type Token } from "../../api/session";
import { Await, Badge, Button, Command, Empty, Facts, Id, Page, Section, Time } from "../../ui";
import { SignInForm } from "../../ui/sign-in";
import { discardDrafts, hasDrafts } from "../jobs/editor/draft";

function Names({ names }: { names: string[] }): JSX.Element {
  return (
    <span class="row">
      {names.length > 0 ? names.map((name) => <Badge key={name}>{name}</Badge>) : "None"}
    </span>
  );
}

function SignedIn({ token }: { token: Token }): JSX.Element {
  const isManagement = token.Type === "management";
  return (
    <div class="columns">
      <Section title="Signed in">
        <Facts
          list
          items={[
            ["Name", token.Name],
            ["Accessor ID", <Id id={token.AccessorID} />],
            ["Type", isManagement ? "Management: it may do anything" : "Client"],
            !isManagement && ["Policies", <Names names={token.Policies ?? []} />],
            !isManagement && ["Roles", <Names names={token.Roles?.map((role) => role.Name) ?? []} />],
            ["Valid in", token.Global ? "All regions" : "This region"],
            ["Created", <Time at={token.CreateTime} />],
            ["Expires", token.ExpirationTime ? <Time at={token.ExpirationTime} /> : "Never"],
          ]}
        />
      </Section>
      <Section title="Use another token">
        <SignInForm />
      </Section>
    </div>
  );
}

/** A job that was typed can hold secrets, so it goes with the token. */
function SignOut(): JSX.Element {
  const question = {
    title: "Discard the job that you typed?",
    body: "It has not been run, and signing out discards it.",
    action: "Sign out",
  };
  function leave(): void {
    discardDrafts();
    signOut();
  }
  return (
    <Button confirm={hasDrafts() ? question : undefined} onClick={leave}>
      Sign out
    </Button>
  );
}

export function TokenPage(): JSX.Element {
  const isOpen = useAgentSettings()?.ACLEnabled === false;
  const hasToken = currentToken() !== "";
  const self = useLive<Token>(hasToken && !isOpen ? "/acl/token/self" : null, {}, { every: 10_000 });
  const actions = hasToken && <SignOut />;
  if (isOpen) {
    return (
      <Page title="Sign in" actions={actions}>
        <Empty icon="key" title="This cluster needs no token">
          Access control is off, so whoever reaches this address may do anything. To turn it on, set{" "}
          <code>acl {"{ enabled = true }"}</code> on every agent.
        </Empty>
      </Page>
    );
  }
  if (!hasToken) {
    return (
      <Page title="Sign in">
        <Empty icon="key" title="Sign in with a token">
          <p>Ask the cluster's operator for one.</p>
          <SignInForm />
          <p>A new cluster's first token comes from</p>
          <Command>troupe acl bootstrap</Command>
        </Empty>
      </Page>
    );
  }
  return (
    <Page title="Your token" actions={actions}>
      <Await live={self} what="the cluster">
        {(token) => <SignedIn token={token} />}
      </Await>
    </Page>
  );
}
