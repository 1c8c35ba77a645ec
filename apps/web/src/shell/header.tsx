import type { JSX } from "preact";
import { useLocation } from "preact-iso";
import { useAgentSettings } from "../api/agent";
import { currentToken } from "../api/client";
import { useLive } from "../api/live";
import { useNamespaces } from "../api/namespaces";
import { type Token, tokenFault } from "../api/session";
import { Button, Icon, Picker } from "../ui";
import { href, links, navigate } from "./links";
import { setParams, useNamespace, useParam } from "./location";
import { sectionOf } from "./sections";
import { overlay } from "./shortcuts";

const seldom = { every: 60_000 };

function Account(): JSX.Element {
  const { data, error } = useLive<Token | null>(currentToken() ? "/acl/token/self" : null, {}, seldom);
  const label = !currentToken() ? "Sign in" : tokenFault(error) ? "Sign in again" : data?.Name || "Signed in";
  return (
    <a class="button quiet account" href={links.signIn()} aria-label={label}>
      <Icon name="key" />
      <span>{label}</span>
    </a>
  );
}

export function Header({ onMenu }: { onMenu: () => void }): JSX.Element {
  const { path } = useLocation();
  const settings = useAgentSettings();
  const [region] = useParam("region", settings?.Region);
  const namespace = useNamespace();
  const regions = useLive<string[] | null>("/regions", { region: undefined }, seldom).data ?? [];
  const namespaces = useNamespaces() ?? [];
  const label = settings?.Label;

  // A list keeps its filters, and the editor its text. A record's page gives way to its list, as the record is not there.
  function pick(changes: Record<string, string>): void {
    const list = sectionOf(path)?.path ?? "/";
    if (`/ui${list}`.replace(/\/$/, "") === path || path === "/ui/jobs/run") setParams(changes);
    else navigate(href(list, changes));
  }

  return (
    <header class="header">
      <span class="menu-button">
        <Button kind="quiet" icon="menu" label="Menu" onClick={onMenu} />
      </span>
      {region && (
        <Picker
          label="Region"
          value={region}
          options={regions}
          onChange={(name) => pick({ region: name === settings?.Region ? "" : name })}
        />
      )}
      <Picker
        label="Namespace"
        value={namespace}
        options={[{ value: "*", label: "All" }, ...namespaces]}
        onChange={(name) => pick({ namespace: name === "*" ? "" : name })}
      />
      {label?.Text && (
        <span
          class="badge warn cluster-label"
          style={{ backgroundColor: label.BackgroundColor, color: label.TextColor }}
        >
          {label.Text}
        </span>
      )}
      <button
        type="button"
        class="find"
        aria-label="Search the cluster"
        onClick={() => overlay.set("palette")}
      >
        <Icon name="search" />
        <span>Search the cluster</span>
        <kbd>/</kbd>
      </button>
      {settings?.ACLEnabled && <Account />}
    </header>
  );
}
