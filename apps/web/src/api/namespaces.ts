import { useNamespace } from "../shell/location";
import { useLive } from "./live";

/** The names of those that the token may see. Undefined while they load. */
export function useNamespaces(): string[] | undefined {
  const { data, error } = useLive<{ Name: string }[] | null>("/namespaces");
  return data === undefined && !error ? undefined : (data ?? []).map((each) => each.Name);
}

/** Where something new goes. Undefined until that is known. */
export function useHomeNamespace(): string | undefined {
  const picked = useNamespace();
  const seen = useNamespaces();
  if (picked !== "*") return picked;
  return seen && (seen.includes("default") ? "default" : (seen[0] ?? "default"));
}
