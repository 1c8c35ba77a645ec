// The parts that every page is built from.
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useId, useLayoutEffect, useRef } from "preact/hooks";
import { count } from "./format";

export interface Crumb {
  label: string;
  href: string;
}

export interface Tab extends Crumb {
  current?: boolean;
  count?: number;
}

export function Tabs({ tabs }: { tabs: (Tab | false | null | undefined)[] }): JSX.Element {
  const strip = useRef<HTMLElement>(null);
  const current = tabs.findIndex((tab) => tab && tab.current);
  // On a phone the strip is wider than the screen.
  useLayoutEffect(() => {
    strip.current?.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  }, [current]);
  return (
    <nav ref={strip} class="tabs" aria-label="Sections">
      {tabs.map((tab) =>
        tab ? (
          <a key={tab.label} href={tab.href} aria-current={tab.current ? "page" : undefined}>
            {tab.label}
            {tab.count !== undefined && <span class="tab-count">{count(tab.count)}</span>}
          </a>
        ) : null,
      )}
    </nav>
  );
}

interface PageProps {
  title: string;
  /** The pages above this one. */
  crumbs?: Crumb[];
  /** Badges beside the title. */
  status?: ComponentChildren;
  subtitle?: ComponentChildren;
  actions?: ComponentChildren;
  tabs?: (Tab | false | null | undefined)[];
  children?: ComponentChildren;
}

export function Page({ title, crumbs, status, subtitle, actions, tabs, children }: PageProps): JSX.Element {
  useEffect(() => {
    document.title = `${title} · Troupe`;
  }, [title]);
  return (
    <div class="page">
      <header class="page-header">
        {crumbs && (
          <nav class="crumbs" aria-label="Breadcrumbs">
            {crumbs.map((crumb) => (
              <a key={crumb.href} href={crumb.href}>
                {crumb.label}
              </a>
            ))}
          </nav>
        )}
        <div class="page-title">
          <div>
            <div class="row">
              <h1>{title}</h1>
              {status}
            </div>
            {subtitle && <div class="subtitle">{subtitle}</div>}
          </div>
          {actions && <div class="row">{actions}</div>}
        </div>
        {tabs && <Tabs tabs={tabs} />}
      </header>
      {children}
    </div>
  );
}

interface SectionProps {
  title?: ComponentChildren;
  actions?: ComponentChildren;
  /** No padding, as suits a table. */
  flush?: boolean;
  children?: ComponentChildren;
}

export function Section({ title, actions, flush, children }: SectionProps): JSX.Element {
  const heading = useId();
  return (
    <section class="card" aria-labelledby={title ? heading : undefined}>
      {(title || actions) && (
        <header>
          <h2 id={heading}>{title}</h2>
          {actions && <div class="row">{actions}</div>}
        </header>
      )}
      <div class={flush ? "card-body flush" : "card-body"}>{children}</div>
    </section>
  );
}
