// The shapes of Nomad's /ui URLs, which both CLIs print.

/** Splits "web@prod". A namespace never has an @, but an ID may. */
export function splitAtNamespace(name: string, fallback: string): { id: string; namespace: string } {
  const at = name.lastIndexOf("@");
  return at > 0
    ? { id: name.slice(0, at), namespace: name.slice(at + 1) }
    : { id: name, namespace: fallback };
}

/** The CLIs leave the slashes in a job's ID bare, where the router needs it as one segment. */
export function canonicalPath(path: string): string {
  const [, id, rest] =
    /^\/ui\/jobs\/([^@]+)(@.*)$/.exec(path) ??
    /^\/ui\/jobs\/(.+\/(?:periodic|dispatch)-[^/]+)(.*)$/.exec(path) ??
    [];
  return id ? `/ui/jobs/${id.replaceAll("/", "%2F")}${rest ?? ""}` : path;
}
