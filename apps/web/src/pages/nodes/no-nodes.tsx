import type { JSX } from "preact";
import { Command, Empty } from "../../ui";

export function NoNodes(): JSX.Element {
  return (
    <Empty
      icon="node"
      title="No node has joined yet"
      action={<Command>troupe agent -client -data-dir=/var/lib/troupe -servers=SERVER:4647</Command>}
    >
      Jobs run on nodes. Start a client agent on each machine, with a server's address.
    </Empty>
  );
}
