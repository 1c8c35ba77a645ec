import { get, reachable } from "./client";
import { Store, useStore } from "./store";

/** How the agent that served this page is set up. */
export interface AgentSettings {
  Region: string;
  Version: string;
  ACLEnabled: boolean;
  Label: { Text: string; BackgroundColor: string; TextColor: string } | null;
  ConsulURL: string;
  VaultURL: string;
}

const settings = new Store<AgentSettings | undefined>(undefined);

function load(): void {
  get<AgentSettings>("/agent/ui", { region: undefined }).then((read) => settings.set(read), console.warn);
}
load();
// An agent that returns may have been set up anew.
reachable.subscribe(() => reachable.value && load());

export const useAgentSettings = (): AgentSettings | undefined => useStore(settings);
