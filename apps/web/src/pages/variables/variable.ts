// Every write names the index that its author saw, so that none overwrites another's unseen.
import { ApiError, del, put, route } from "../../api/client";
import { href } from "../../shell/links";

export interface Variable {
  Namespace: string;
  Path: string;
  /** 0 for one that does not exist. */
  ModifyIndex: number;
  CreateTime: number;
  ModifyTime: number;
  Items?: Record<string, string>;
  Lock?: { TTL: string };
}

export const variablePath = (path: string): string => route`/var/${path}`;

export const folderLink = (folder: string): string => href("/variables", { prefix: folder && `${folder}/` });

export const folderOf = (path: string): string => path.split("/").slice(0, -1).join("/");

/** Resolves to nothing if the write was made, and otherwise to what stood in its way. */
async function conflictOf(write: Promise<unknown>): Promise<Variable | undefined> {
  try {
    await write;
    return undefined;
  } catch (error) {
    const isConflict = error instanceof ApiError && error.status === 409 && error.message.startsWith("{");
    if (isConflict) return JSON.parse(error.message) as Variable;
    throw error;
  }
}

type Seen = Pick<Variable, "Namespace" | "Path" | "ModifyIndex">;

export function save(
  { Namespace, Path, ModifyIndex }: Seen,
  Items: Record<string, string>,
): Promise<Variable | undefined> {
  return conflictOf(put(variablePath(Path), { Items }, { namespace: Namespace, cas: ModifyIndex }));
}

export async function remove({ Namespace, Path, ModifyIndex }: Seen): Promise<void> {
  const conflict = await conflictOf(del(variablePath(Path), { namespace: Namespace, cas: ModifyIndex }));
  if (conflict)
    throw new Error(
      `Nothing was deleted: the variable ${conflict.Lock ? "is locked" : "has changed since you asked"}.`,
    );
}
