import type { JSX } from "preact";
import { href, links } from "../../shell/links";
import type { PageRoute } from "../../shell/routes";
import { ApiError } from "../../api/client";
import {
  Await,
  Badge,
  Facts,
  Failure,
  format,
  Id,
  Nothing,
  Notice,
  Page,
  Section,
  Stat,
  Table,
  Time,
} from "../../ui";
import { Pairs } from "../../ui/pairs";
import { hostAndPort } from "../services/address";
import { type Server, type Servers, useServers } from "./servers";

function Role({ isLeader, health }: Server): JSX.Element {
  if (isLeader) return <Badge tone="info">leader</Badge>;
  return health ? <Badge>{health.Voter ? "voter" : "non-voter"}</Badge> : <Nothing />;
}

function Status({ Status, health }: Server): JSX.Element {
  return Status === "alive" && health?.Healthy === false ? (
    <Badge status="behind" tone="warn" />
  ) : (
    <Badge status={Status} />
  );
}

const rpcAddress = ({ Tags }: Server): JSX.Element => (
  <span class="mono">{hostAndPort(Tags.rpc_addr ?? "", Tags.port ?? "")}</span>
);

function Quorum({ leader, health, servers }: Servers): JSX.Element {
  if (leader === "") {
    return (
      <Notice tone="bad" title="The servers have no leader">
        Tasks keep running, but nothing can change until a majority of the voters reach each other. Start the
        servers that have failed.
      </Notice>
    );
  }
  const all = health?.Servers ?? [];
  // A member's name ends with its region.
  const name = servers.find((server) => server.isLeader)?.Name.replace(/\.[^.]*$/, "");
  return (
    <div class="stats">
      <Stat label="Leader" value={name ?? <Nothing />} />
      {health && (
        <>
          <Stat
            label="Healthy"
            value={all.filter((server) => server.Healthy).length}
            detail={`of ${format.plural(all.length, "server")}`}
          />
          <Stat label="May fail" value={health.FailureTolerance} detail="without an outage" />
          <Stat label="Raft term" value={format.count(all.find((server) => server.Leader)?.LastTerm ?? 0)} />
        </>
      )}
    </div>
  );
}

function ServersPage(): JSX.Element {
  return (
    <Page title="Servers">
      <Await live={useServers()} what="the servers">
        {(known) => (
          <>
            <Quorum {...known} />
            {known.isHealthDenied && (
              <Notice icon="lock">Raft's health needs a token that may read operator settings.</Notice>
            )}
            <Section flush>
              <Table
                label="Servers"
                rows={known.servers}
                rowKey={(server) => server.Name}
                href={(server) => links.server(server.Name)}
                columns={[
                  { title: "Name", cell: ({ Name }) => <a href={links.server(Name)}>{Name}</a> },
                  { title: "Status", cell: Status },
                  { title: "Role", cell: Role },
                  { title: "Address", wide: true, cell: rpcAddress },
                  { title: "Region", wide: true, cell: ({ Tags }) => Tags.region },
                  { title: "Datacenter", wide: true, cell: ({ Tags }) => Tags.dc },
                  { title: "Version", wide: true, cell: ({ Tags }) => Tags.build },
                  known.health && {
                    title: "Raft index",
                    wide: true,
                    align: "right",
                    cell: ({ health }) => (health ? format.count(health.LastIndex) : <Nothing />),
                  },
                ]}
              />
            </Section>
          </>
        )}
      </Await>
    </Page>
  );
}

function ServerDetails({ server }: { server: Server }): JSX.Element {
  const { Tags, health } = server;
  return (
    <>
      <Section>
        <Facts
          items={[
            ["Region", Tags.region],
            ["Datacenter", Tags.dc],
            ["RPC address", rpcAddress(server)],
            ["Version", Tags.build],
            health && ["Raft term", format.count(health.LastTerm)],
            health && ["Raft index", format.count(health.LastIndex)],
            health && !server.isLeader && ["Last contact", `${health.LastContact.replace(/\.\d+/, "")} ago`],
            health && [
              health.Healthy ? "Healthy for" : "Unhealthy for",
              <Time at={health.StableSince} elapsed />,
            ],
          ]}
        />
      </Section>
      <Section title="Tags" flush>
        <Pairs label="Tags" pairs={Object.entries(Tags)} empty="None." />
      </Section>
    </>
  );
}

function ServerPage({ name }: { name: string }): JSX.Element {
  const live = useServers();
  const server = live.data?.servers.find((each) => each.Name === name);
  return (
    <Page
      title={name}
      crumbs={[{ label: "Servers", href: href("/servers") }]}
      status={server && [<Status key="status" {...server} />, <Role key="role" {...server} />]}
      subtitle={server?.Tags.id && <Id id={server.Tags.id} full />}
    >
      <Await live={live} what="this server">
        {() =>
          server ? (
            <ServerDetails server={server} />
          ) : (
            <Failure what="this server" error={new ApiError(404, "No member has that name.")} />
          )
        }
      </Await>
    </Page>
  );
}

export const routes: PageRoute[] = [
  { path: "/servers", page: ServersPage },
  { path: "/servers/:name", page: ServerPage },
];
