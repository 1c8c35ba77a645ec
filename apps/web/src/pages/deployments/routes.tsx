import type { PageRoute } from "../../shell/routes";
import { DeploymentsPage } from "./list";
import { DeploymentPage } from "./page";

export const routes: PageRoute[] = [
  { path: "/deployments", page: DeploymentsPage },
  { path: "/deployments/:id", page: DeploymentPage },
];
