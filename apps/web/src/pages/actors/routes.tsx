import type { PageRoute } from "../../shell/routes";
import { ActorPage } from "./actor";
import { ActorsPage } from "./actors";
import "./actors.css";

export const routes: PageRoute[] = [
  { path: "/actors", page: ActorsPage },
  { path: "/actors/actor", page: ActorPage },
];
