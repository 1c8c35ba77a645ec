import { type Query, request } from "./client";

/** Saves a reply as a file. A plain link would not carry the token. */
export async function download(name: string, path: string, query: Query): Promise<void> {
  const body = await (await request("GET", path, { query })).blob();
  const address = URL.createObjectURL(body.slice(0, body.size, "application/octet-stream"));
  Object.assign(document.createElement("a"), { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
