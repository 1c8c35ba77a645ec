import type { JSX } from "preact";
import { useNamespace } from "../../shell/location";
import type { PageRoute } from "../../shell/routes";
import { Page } from "../../ui";
import { AllocationPage } from "./page";
import { AllocationTable } from "./table";

function AllocationsPage(): JSX.Element {
  return (
    <Page title="Allocations">
      <AllocationTable namespace={useNamespace()} />
    </Page>
  );
}

export const routes: PageRoute[] = [
  { path: "/allocations", page: AllocationsPage },
  { path: "/allocations/:id/:tab?", page: AllocationPage },
];
