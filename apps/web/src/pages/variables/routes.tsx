import type { PageRoute } from "../../shell/routes";
import { VariablesPage } from "./list";
import { NewVariablePage, VariablePage } from "./page";
import "./variables.css";

export const routes: PageRoute[] = [
  { path: "/variables", page: VariablesPage },
  { path: "/variables/new", page: NewVariablePage },
  { path: "/variables/var/:name+", page: VariablePage },
];
