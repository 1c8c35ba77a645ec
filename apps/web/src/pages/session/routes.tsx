import type { PageRoute } from "../../shell/routes";
import { TokenPage } from "./token";

export const routes: PageRoute[] = [{ path: "/settings/:part?", page: TokenPage }];
