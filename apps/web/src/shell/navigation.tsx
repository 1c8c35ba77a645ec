import type { JSX } from "preact";
import { useLocation } from "preact-iso";
import { useAgentSettings } from "../api/agent";
import { useStore } from "../api/store";
import { Button, Icon } from "../ui";
import logo from "./icon.svg";
import { href } from "./links";
import { sectionOf, sections } from "./sections";
import { overlay } from "./shortcuts";
import { chosenTheme } from "./theme";

const themes = [
  { value: "", icon: "screen", label: "The system's theme" },
  { value: "light", icon: "sun", label: "Light theme" },
  { value: "dark", icon: "moon", label: "Dark theme" },
] as const;

export function Navigation(): JSX.Element {
  const current = sectionOf(useLocation().path);
  const settings = useAgentSettings();
  const theme = useStore(chosenTheme);
  const peers = Object.entries({ Consul: settings?.ConsulURL, Vault: settings?.VaultURL }).filter(([, url]) =>
    /^https?:\/\//.test(url ?? ""),
  );
  return (
    <div class="navigation">
      <a class="brand" href={href("/")}>
        <img src={logo} alt="" />
        Troupe
        <small>{settings?.Version}</small>
      </a>
      <nav aria-label="Main">
        {sections.map((section, place) => [
          section.group !== (sections[place - 1]?.group ?? "") && <p key={section.group}>{section.group}</p>,
          <a
            key={section.path}
            href={href(section.path)}
            aria-current={section === current ? "page" : undefined}
          >
            <Icon name={section.icon} />
            {section.label}
          </a>,
        ])}
        {peers.length > 0 && <p>Elsewhere</p>}
        {peers.map(([name, url]) => (
          <a key={name} href={url} target="_blank" rel="noreferrer">
            <Icon name="external" />
            {name}
          </a>
        ))}
      </nav>
      <footer>
        <div class="segmented" role="group" aria-label="Theme">
          {themes.map(({ value, icon, label }) => (
            <button
              key={value}
              type="button"
              aria-label={label}
              title={label}
              aria-pressed={value === theme}
              onClick={() => chosenTheme.set(value)}
            >
              <Icon name={icon} />
            </button>
          ))}
        </div>
        <Button
          kind="quiet"
          icon="keyboard"
          label="Keyboard shortcuts"
          onClick={() => overlay.set("shortcuts")}
        />
      </footer>
    </div>
  );
}
