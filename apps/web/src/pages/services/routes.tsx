import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { route } from "../../api/client";
import { type Browsed, useLive, usePaged } from "../../api/live";
import { href, links, splitName } from "../../shell/links";
import { useNamespace, useParam } from "../../shell/location";
import type { PageRoute } from "../../shell/routes";
import { Badge, Button, Copy, Empty, format, Id, Page, PagedTable, Section, Segmented } from "../../ui";
import { hostAndPort } from "./address";
import { ChecksDialog } from "./checks";
import { ServiceHealth, type ServiceRow, ServiceTable, Tags } from "./table";

interface Instance {
  ID: string;
  AllocID: string;
  JobID: string;
  NodeID: string;
  Datacenter: string;
  Address: string;
  Port: number;
  Tags: string[] | null;
  Failing: boolean;
  Starting?: boolean;
}

const addressOf = ({ Address, Port }: Instance): string => hostAndPort(Address, Port);

function ServicesPage(): JSX.Element {
  return (
    <Page title="Services">
      <ServiceTable namespace={useNamespace()} />
    </Page>
  );
}

function ServicePage({ name }: { name: string }): JSX.Element {
  const { id, namespace } = splitName(name);
  const [status, setStatus] = useParam("status", "all");
  const [checked, setChecked] = useState<Instance>();
  const filter = status === "failing" && "Failing == true";
  const list = usePaged<Instance>(route`/service/${id}`, { namespace, filter, starting: true });
  const named = useLive<Browsed<ServiceRow>>("/browse/services", { namespace, search: id });
  const service = named.data?.Rows?.find((row) => row.Name === id);
  const choices = [
    { value: "all", label: "All" },
    { value: "failing", label: "Failing" },
  ];
  return (
    <Page
      title={id}
      crumbs={[{ label: "Services", href: href("/services") }]}
      status={service && <ServiceHealth {...service} />}
      subtitle={`${service ? format.plural(service.Instances, "instance") : "A service"} in the ${namespace} namespace`}
    >
      <Section
        title="Instances"
        actions={<Segmented label="Show" value={status} options={choices} onChange={setStatus} />}
        flush
      >
        <PagedTable
          list={list}
          what="this service"
          label="Instances"
          rowKey={(instance) => instance.ID}
          columns={[
            {
              title: "Address",
              cell: (instance) => (
                <span class="id">
                  <span class="mono">{addressOf(instance)}</span>
                  <Copy text={addressOf(instance)} label="Copy the address" />
                </span>
              ),
            },
            {
              title: "Health",
              cell: ({ Starting, Failing }) => (
                <Badge status={Starting ? "starting" : Failing ? "failing" : "passing"} />
              ),
            },
            {
              title: "Allocation",
              wide: true,
              cell: ({ AllocID }) => <Id id={AllocID} href={links.allocation(AllocID)} />,
            },
            {
              title: "Job",
              wide: true,
              cell: ({ JobID }) => <a href={links.job(JobID, namespace)}>{JobID}</a>,
            },
            { title: "Node", wide: true, cell: ({ NodeID }) => <Id id={NodeID} href={links.node(NodeID)} /> },
            { title: "Datacenter", wide: true, cell: (instance) => instance.Datacenter },
            { title: "Tags", wide: true, wrap: true, cell: (instance) => <Tags tags={instance.Tags} /> },
            {
              title: "Checks",
              align: "right",
              cell: (instance) => (
                <Button
                  small
                  kind="quiet"
                  icon="pulse"
                  label={`Checks of ${addressOf(instance)}`}
                  onClick={() => setChecked(instance)}
                />
              ),
            },
          ]}
          href={({ AllocID }) => links.allocation(AllocID)}
          empty={
            filter ? (
              <Empty icon="good" title="No instance is failing" />
            ) : (
              <Empty icon="service" title="No instances">
                No running allocation has a service of this name.
              </Empty>
            )
          }
        />
      </Section>
      {checked && (
        <ChecksDialog allocation={checked.AllocID} service={id} onClose={() => setChecked(undefined)} />
      )}
    </Page>
  );
}

export const routes: PageRoute[] = [
  { path: "/services", page: ServicesPage },
  { path: "/services/:name", page: ServicePage },
];
