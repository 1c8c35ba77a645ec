// What a node says of itself.
import type { JSX } from "preact";
import type { ClusterNode, Driver } from "../../api/nodes";
import { useParam } from "../../shell/location";
import { Badge, SearchField, Section, Table } from "../../ui";
import { Pairs } from "../../ui/pairs";

const driverStatus = ({ Detected, Healthy }: Driver): string =>
  !Detected ? "not detected" : Healthy ? "healthy" : "unhealthy";

export function Details({ node }: { node: ClusterNode }): JSX.Element {
  const needle = useParam("search")[0].toLowerCase();
  const drivers = Object.entries(node.Drivers ?? {}).sort(
    ([a, one], [b, other]) => Number(other.Detected) - Number(one.Detected) || a.localeCompare(b),
  );
  const attributes = Object.entries(node.Attributes ?? {}).filter((pair) =>
    pair.join(" ").toLowerCase().includes(needle),
  );
  return (
    <>
      <Section title="Drivers" flush>
        <Table
          label="Drivers"
          rows={drivers}
          rowKey={([name]) => name}
          columns={[
            { title: "Name", width: "20%", cell: ([name]) => name },
            { title: "Status", width: "20%", cell: ([, driver]) => <Badge status={driverStatus(driver)} /> },
            {
              title: "Description",
              wrap: true,
              cell: ([, driver]) => <span class="muted">{driver.HealthDescription}</span>,
            },
          ]}
          empty="The node has no driver, so it can run nothing."
        />
      </Section>
      {node.HostVolumes && (
        <Section title="Host volumes" flush>
          <Table
            label="Host volumes"
            rows={Object.entries(node.HostVolumes).sort(([a], [b]) => a.localeCompare(b))}
            rowKey={([name]) => name}
            columns={[
              { title: "Name", width: "20%", cell: ([name]) => name },
              {
                title: "Access",
                width: "20%",
                cell: ([, volume]) => (volume.ReadOnly ? "Read only" : "Read and write"),
              },
              { title: "Path", wrap: true, cell: ([, volume]) => <span class="mono">{volume.Path}</span> },
            ]}
          />
        </Section>
      )}
      <Section title="Meta" flush>
        <Pairs
          label="Meta"
          pairs={Object.entries(node.Meta ?? {})}
          empty="None. Set some in the agent's config, or with troupe node meta apply."
        />
      </Section>
      <Section title="Attributes" actions={<SearchField placeholder="Search attributes" />} flush>
        <Pairs label="Attributes" pairs={attributes} empty="No attribute matches." />
      </Section>
    </>
  );
}
