import type { JSX } from "preact";
import { useParam } from "../../shell/location";
import type { PageRoute } from "../../shell/routes";
import { EvaluationsPage } from "./list";
import { EvaluationPage } from "./page";

/** The CLIs link to an evaluation as /ui/evaluations?currentEval=ID. */
function ListOrLinked(): JSX.Element {
  const [id] = useParam("currentEval");
  return id ? <EvaluationPage id={id} /> : <EvaluationsPage />;
}

export const routes: PageRoute[] = [
  { path: "/evaluations", page: ListOrLinked },
  { path: "/evaluations/:id", page: EvaluationPage },
];
