import type { PageRoute } from "../../shell/routes";
import { NodesPage } from "./list";
import { NodePage } from "./page";

export const routes: PageRoute[] = [
  { path: "/clients", page: NodesPage },
  { path: "/clients/:id/:tab?", page: NodePage },
];
