// Who is signed in.
import { ApiError, bodyOf, request, token } from "./client";

export interface Token {
  AccessorID: string;
  Name: string;
  Type: string;
  Global: boolean;
  Policies: string[] | null;
  Roles: { ID: string; Name: string }[] | null;
  CreateTime: string;
  ExpirationTime?: string | null;
}

/** Keeps the secret only if the cluster knows it. */
export async function signIn(secret: string): Promise<void> {
  if (!/^[\x21-\x7e]+$/.test(secret)) throw new Error("That is not a token: paste its secret ID alone.");
  const known = await bodyOf<Token | null>(await request("GET", "/acl/token/self", { secret }));
  if (!known) throw new Error("The cluster does not know that token.");
  token.set(secret);
}

export const signOut = (): void => token.set("");

/** Why a token counts for nothing, if that is what an error says. */
export function tokenFault(error: unknown): "expired" | "unknown" | undefined {
  if (!(error instanceof ApiError) || error.status !== 403) return undefined;
  if (error.message.endsWith("ACL token expired")) return "expired";
  return error.message.endsWith("ACL token not found") ? "unknown" : undefined;
}
