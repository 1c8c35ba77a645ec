// An allocation's folder. The path is in the URL.
import type { JSX } from "preact";
import type { FileInfo } from "../../api/allocations";
import { route } from "../../api/client";
import { download } from "../../api/download";
import { useLive, usePaged } from "../../api/live";
import { links } from "../../shell/links";
import { useParam } from "../../shell/location";
import { Await, Button, Empty, format, Icon, PagedTable, Section, Time } from "../../ui";
import { PathCrumbs } from "../../ui/path";
import { FileViewer } from "./file-viewer";

const every = 5000;

const linkTo = (id: string, path: string): string => links.allocation(id, "files", { path });

function Folder({ id, path }: { id: string; path: string }): JSX.Element {
  const list = usePaged<FileInfo>(route`/client/fs/ls/${id}`, { path }, { size: 200, every });
  const pageOf = (file: FileInfo): string => linkTo(id, path ? `${path}/${file.Name}` : file.Name);
  return (
    <PagedTable
      list={{ ...list, data: list.data?.toSorted((a, b) => Number(b.IsDir) - Number(a.IsDir)) }}
      what="this folder"
      label="Files"
      rowKey={(file) => file.Name}
      href={pageOf}
      columns={[
        {
          title: "Name",
          cell: (file) => (
            <a class="entry" href={pageOf(file)}>
              <Icon name={file.IsDir ? "folder" : "file"} />
              {file.Name}
            </a>
          ),
        },
        {
          title: "Mode",
          wide: true,
          width: "9rem",
          cell: (file) => <span class="mono muted">{file.FileMode}</span>,
        },
        {
          title: "Size",
          align: "right",
          width: "6rem",
          cell: (file) => !file.IsDir && format.bytes(file.Size),
        },
        {
          title: "Modified",
          align: "right",
          wide: true,
          width: "8rem",
          cell: (file) => <Time at={file.ModTime} />,
        },
      ]}
      empty={<Empty icon="folder" title="This folder is empty" />}
    />
  );
}

export function Files({ id }: { id: string }): JSX.Element {
  const path = useParam("path")[0].split("/").filter(Boolean).join("/");
  const found = useLive<FileInfo>(route`/client/fs/stat/${id}`, { path: path || "/" }, { every });
  const file = found.data?.IsDir === false ? found.data : undefined;
  return (
    <Section
      flush
      title={<PathCrumbs root={format.shortId(id)} path={path} href={(to) => linkTo(id, to)} />}
      actions={
        file && (
          <Button
            small
            icon="download"
            onClick={() => download(file.Name, route`/client/fs/cat/${id}`, { path })}
          >
            Download
          </Button>
        )
      }
    >
      <Await live={found} what={path ? "this path" : "this allocation's files"}>
        {() =>
          file ? (
            <FileViewer key={path} id={id} path={path} file={file} />
          ) : (
            <Folder key={path} id={id} path={path} />
          )
        }
      </Await>
    </Section>
  );
}
