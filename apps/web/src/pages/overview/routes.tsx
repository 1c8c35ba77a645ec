import type { PageRoute } from "../../shell/routes";
import { OverviewPage } from "./overview";

export const routes: PageRoute[] = [
  { path: "/", page: OverviewPage },
  { path: "/topology", page: OverviewPage },
];
