// The names in the built-in registry: all of them, or a job's.
import type { JSX } from "preact";
import { useBrowse } from "../../api/live";
import { links } from "../../shell/links";
import { useParam } from "../../shell/location";
import {
  Badge,
  Empty,
  format,
  NoMatch,
  Nothing,
  PagedTable,
  SearchField,
  Section,
  StatusFilter,
  Toolbar,
} from "../../ui";
import "./services.css";

export interface ServiceRow {
  Name: string;
  Namespace: string;
  Instances: number;
  Failing: number;
  Tags: string[] | null;
  Jobs: string[] | null;
}

export function Tags({ tags }: { tags: string[] | null }): JSX.Element {
  if (!tags?.length) return <Nothing />;
  return (
    <span class="tags">
      {tags.map((tag) => (
        <Badge key={tag} title={tag}>
          {tag}
        </Badge>
      ))}
    </span>
  );
}

export function ServiceHealth({ Instances, Failing }: ServiceRow): JSX.Element {
  if (Failing === 0) return <Badge status="passing" />;
  return (
    <Badge status="failing" tone={Failing < Instances ? "warn" : "bad"}>
      {Failing < Instances ? `${format.count(Failing)} failing` : "failing"}
    </Badge>
  );
}

export function ServiceTable({ namespace, job }: { namespace: string; job?: string }): JSX.Element {
  const [search] = useParam("search");
  const [status] = useParam("status");
  const list = useBrowse<ServiceRow>("services", { namespace, job, search, status });
  const isNarrowed = Boolean(search || status);
  const pageOf = (service: ServiceRow): string => links.service(service.Name, service.Namespace);
  const showsNamespace = namespace === "*" && list.data?.some((service) => service.Namespace !== "default");
  return (
    <Section flush>
      {(isNarrowed || Boolean(list.total)) && (
        <Toolbar>
          <SearchField placeholder="Search names and tags" />
          <StatusFilter statuses={["passing", "failing"]} counts={list.counts} />
        </Toolbar>
      )}
      <PagedTable
        list={list}
        what="the services"
        label="Services"
        rowKey={pageOf}
        href={pageOf}
        columns={[
          { title: "Name", cell: (service) => <a href={pageOf(service)}>{service.Name}</a> },
          { title: "Health", cell: ServiceHealth },
          showsNamespace && { title: "Namespace", wide: true, cell: (service) => service.Namespace },
          !job && {
            title: "Jobs",
            wide: true,
            cell: ({ Jobs, Namespace }) =>
              Jobs?.map((id, place) => [
                place > 0 && ", ",
                <a key={id} href={links.job(id, Namespace)}>
                  {id}
                </a>,
              ]),
          },
          {
            title: "Tags",
            wide: true,
            wrap: true,
            width: "35%",
            cell: (service) => <Tags tags={service.Tags} />,
          },
          { title: "Instances", align: "right", cell: (service) => format.count(service.Instances) },
        ]}
        empty={
          isNarrowed ? (
            <NoMatch what="service" params={["search", "status"]} />
          ) : (
            <Empty icon="service" title="No services">
              A running job is listed here if it has a <code>service</code> block with{" "}
              <code>provider = "nomad"</code>. Services that are in Consul are shown there.
            </Empty>
          )
        }
      />
    </Section>
  );
}
