import type { IconName } from "../ui";

export interface SiteSection {
  label: string;
  path: string;
  icon: IconName;
  /** The key that leads here after "g". */
  key: string;
  group: string;
}

export const sections: SiteSection[] = [
  { label: "Overview", path: "/", icon: "overview", key: "o", group: "" },
  { label: "Jobs", path: "/jobs", icon: "job", key: "j", group: "Work" },
  { label: "Deployments", path: "/deployments", icon: "deployment", key: "d", group: "Work" },
  { label: "Allocations", path: "/allocations", icon: "allocation", key: "a", group: "Work" },
  { label: "Services", path: "/services", icon: "service", key: "s", group: "Work" },
  { label: "Variables", path: "/variables", icon: "variable", key: "v", group: "Work" },
  { label: "Nodes", path: "/clients", icon: "node", key: "n", group: "Cluster" },
  { label: "Servers", path: "/servers", icon: "server", key: "r", group: "Cluster" },
  { label: "Why", path: "/why", icon: "why", key: "w", group: "Inspect" },
  { label: "Evaluations", path: "/evaluations", icon: "evaluation", key: "e", group: "Inspect" },
  { label: "Actors", path: "/actors", icon: "actor", key: "t", group: "Inspect" },
];

/** The section that a path such as /ui/jobs/web@default is in. */
export function sectionOf(path: string): SiteSection | undefined {
  const first = `/${path.split("/")[2] ?? ""}`;
  return sections.find((section) => section.path === first);
}
