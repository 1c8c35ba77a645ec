import type { FunctionComponent, JSX } from "preact";
import { useErrorBoundary, useLayoutEffect } from "preact/hooks";
import { ErrorBoundary, useLocation } from "preact-iso";
import { exec } from "preact-iso/router";
import { messageOf } from "../api/client";
import { Button, Empty, Page, Section } from "../ui";
import { href } from "./links";
import type { PageRoute } from "./routes";

const routes = Object.values(
  import.meta.glob<PageRoute[]>("../pages/*/routes.tsx", { eager: true, import: "routes" }),
).flat();

function NotFound(): JSX.Element {
  return (
    <Page title="Page not found">
      <Section>
        <Empty
          icon="search"
          title="There is no page at this address"
          action={<Button href={href("/")}>Go to the overview</Button>}
        >
          Check the link, or press <kbd>/</kbd> to search the cluster.
        </Empty>
      </Section>
    </Page>
  );
}

interface Match {
  route: PageRoute;
  params: Record<string, string>;
}

function match(path: string): Match | undefined {
  try {
    decodeURIComponent(path);
  } catch {
    return undefined;
  }
  for (const route of routes) {
    const found = exec(path, `/ui${route.path}`) as ReturnType<typeof exec> | undefined;
    if (found) return { route, params: found.params };
  }
  return undefined;
}

/** A fault in one page leaves the navigation working. */
function Guarded({ route, params }: Match): JSX.Element {
  const [error] = useErrorBoundary(console.error) as [unknown, unknown];
  const Shown = route.page as FunctionComponent<Record<string, string>>;
  if (error) {
    return (
      <Empty
        icon="warning"
        title="This page has a fault"
        action={<Button onClick={() => location.reload()}>Reload</Button>}
      >
        {messageOf(error)}
      </Empty>
    );
  }
  return (
    <ErrorBoundary>
      <Shown {...params} />
    </ErrorBoundary>
  );
}

export function Router(): JSX.Element {
  const { path } = useLocation();
  const found = match(path);
  const identity = found && `${routes.indexOf(found.route)} ${Object.values(found.params)[0]}`;
  useLayoutEffect(() => void scrollTo(0, 0), [identity]);
  return found ? <Guarded key={identity} {...found} /> : <NotFound />;
}
