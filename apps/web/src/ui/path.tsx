import type { JSX } from "preact";
import "./path.css";

interface PathCrumbsProps {
  /** What the empty path is called. */
  root: string;
  path: string;
  href: (path: string) => string;
}

/** A path with slashes, each of whose folders is a link. */
export function PathCrumbs({ root, path, href }: PathCrumbsProps): JSX.Element {
  const names = path.split("/").filter(Boolean);
  return (
    <span class="path">
      {[root, ...names].map((name, depth) => (
        <span key={depth}>
          {depth < names.length ? <a href={href(names.slice(0, depth).join("/"))}>{name}</a> : name}
        </span>
      ))}
    </span>
  );
}
