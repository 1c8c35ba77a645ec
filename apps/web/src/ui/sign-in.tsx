import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "../api/client";
import { signIn, tokenFault } from "../api/session";
import { Button } from "./actions";
import { Field } from "./inputs";
import { Notice } from "./notice";

const faults = {
  expired: "That token has expired.",
  unknown: "The cluster does not know that token. It takes the secret ID, not the accessor ID.",
};

export function SignInForm(): JSX.Element {
  const [secret, setSecret] = useState("");
  const [problem, setProblem] = useState("");

  function submit(event: Event): void {
    event.preventDefault();
    signIn(secret.trim()).catch((error: unknown) => {
      const fault = tokenFault(error);
      setProblem(fault ? faults[fault] : messageOf(error));
    });
  }

  return (
    <form class="sign-in" onSubmit={submit}>
      <Field label="Secret ID" hint="It stays in this browser until you sign out.">
        <input
          type="password"
          autocomplete="off"
          required
          value={secret}
          onInput={(event) => setSecret(event.currentTarget.value)}
        />
      </Field>
      {problem && <Notice tone="bad">{problem}</Notice>}
      <Button type="submit" kind="primary">
        Sign in
      </Button>
    </form>
  );
}
