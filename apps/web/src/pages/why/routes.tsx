import type { PageRoute } from "../../shell/routes";
import { WhyPage } from "./why";

export const routes: PageRoute[] = [{ path: "/why", page: WhyPage }];
