import type { PageRoute } from "../../shell/routes";
import { EditJobPage, NewJobPage } from "./editor/page";
import "./jobs.css";
import { JobsPage } from "./list";
import { JobPage } from "./page";

export const routes: PageRoute[] = [
  { path: "/jobs", page: JobsPage },
  { path: "/jobs/run", page: NewJobPage },
  { path: "/jobs/:name/edit", page: EditJobPage },
  { path: "/jobs/:name/:tab?", page: JobPage },
];
