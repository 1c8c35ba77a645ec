import type { FunctionComponent } from "preact";

/** Each pages/AREA/routes.tsx exports a list of these as `routes`. The first that matches wins. */
export interface PageRoute {
  /** Under /ui, such as "/jobs/:job/:tab?". A page starts afresh when its first parameter changes. */
  path: string;
  /** Gets the path's parameters, decoded, as props. */
  page: FunctionComponent<never>;
}
