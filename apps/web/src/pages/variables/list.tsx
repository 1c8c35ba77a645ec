import type { JSX } from "preact";
import { useBrowse } from "../../api/live";
import { href, links } from "../../shell/links";
import { useNamespace, useParam } from "../../shell/location";
import {
  Badge,
  Button,
  Empty,
  format,
  Icon,
  Page,
  NoMatch,
  PagedTable,
  SearchField,
  Section,
  Time,
} from "../../ui";
import { PathCrumbs } from "../../ui/path";
import { folderLink } from "./variable";

interface Row {
  Namespace: string;
  Path: string;
  /** How many lie beneath a folder. 0 for a variable. */
  Variables: number;
  Locked: boolean;
  ModifyTime: number;
}

const pageOf = ({ Path, Namespace, Variables }: Row): string =>
  Variables > 0 ? folderLink(Path.slice(0, -1)) : links.variable(Path, Namespace);

export function VariablesPage(): JSX.Element {
  const namespace = useNamespace();
  const [prefix] = useParam("prefix");
  const [search] = useParam("search");
  const list = useBrowse<Row>("variables", { namespace, prefix, search });
  const showsNamespace = namespace === "*" && list.data?.some((row) => row.Namespace !== "default");
  const nameOf = ({ Path }: Row): string => (Path.startsWith(prefix) && Path.slice(prefix.length)) || Path;
  return (
    <Page
      title="Variables"
      actions={
        <Button kind="primary" icon="plus" href={href("/variables/new", { path: prefix })}>
          New variable
        </Button>
      }
    >
      <Section
        flush
        title={<PathCrumbs root="All" path={prefix} href={folderLink} />}
        actions={<SearchField placeholder="Search paths" />}
      >
        <PagedTable
          list={list}
          what="the variables"
          label="Variables"
          rowKey={(row) => `${row.Namespace} ${row.Variables > 0} ${row.Path}`}
          href={pageOf}
          columns={[
            {
              title: "Path",
              cell: (row) => (
                <>
                  <a class="entry" href={pageOf(row)}>
                    <Icon name={row.Variables > 0 ? "folder" : "variable"} />
                    {nameOf(row)}
                  </a>{" "}
                  {row.Variables === 0 && row.Locked && <Badge tone="warn">locked</Badge>}
                </>
              ),
            },
            {
              title: "Holds",
              wide: true,
              width: "20%",
              cell: (row) =>
                row.Variables > 0 && <span class="muted">{format.plural(row.Variables, "variable")}</span>,
            },
            showsNamespace && { title: "Namespace", width: "25%", cell: (row) => row.Namespace },
            { title: "Modified", align: "right", width: "7rem", cell: (row) => <Time at={row.ModifyTime} /> },
          ]}
          empty={
            search ? (
              <NoMatch what="variable" params={["search"]} />
            ) : (
              <Empty icon="variable" title="No variables">
                Variables keep secrets and settings, encrypted. A job's templates can read those at{" "}
                <code>nomad/jobs/JOB</code>. You see only the paths that your token may list.
              </Empty>
            )
          }
        />
      </Section>
    </Page>
  );
}
