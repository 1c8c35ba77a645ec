import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useLive } from "../../api/live";
import { useHomeNamespace } from "../../api/namespaces";
import { href, links, navigate, splitName } from "../../shell/links";
import { useParam } from "../../shell/location";
import {
  Await,
  Badge,
  Button,
  Copy,
  Dialog,
  Facts,
  Notice,
  Page,
  Section,
  Table,
  Time,
  toast,
} from "../../ui";
import { Editor } from "./editor";
import { folderLink, folderOf, remove, type Variable, variablePath } from "./variable";

function Items({ items }: { items: Record<string, string> }): JSX.Element {
  const [shown, setShown] = useState<string[]>([]);
  const rows = Object.entries(items).sort(([a], [b]) => a.localeCompare(b));
  const showsAll = rows.every(([key]) => shown.includes(key));
  const toggle = (key: string): void =>
    setShown(shown.includes(key) ? shown.filter((each) => each !== key) : [...shown, key]);
  return (
    <Section
      title="Items"
      flush
      actions={
        <Button small icon="eye" onClick={() => setShown(showsAll ? [] : Object.keys(items))}>
          {showsAll ? "Hide all" : "Show all"}
        </Button>
      }
    >
      <Table
        label="Items"
        rows={rows}
        rowKey={([key]) => key}
        columns={[
          { title: "Key", width: "30%", wrap: true, cell: ([key]) => <span class="mono">{key}</span> },
          {
            title: "Value",
            wrap: true,
            cell: ([key, value]) => (
              <div class="item-value">
                {shown.includes(key) ? (
                  <span class="mono">{value}</span>
                ) : (
                  <span class="muted" role="img" aria-label="Hidden">
                    ••••••••••
                  </span>
                )}
                <Button
                  small
                  kind="quiet"
                  icon="eye"
                  label={`Show ${key}`}
                  pressed={shown.includes(key)}
                  onClick={() => toggle(key)}
                />
                <Copy text={value} label={`Copy ${key}`} />
              </div>
            ),
          },
        ]}
      />
    </Section>
  );
}

function Contents({ variable }: { variable: Variable }): JSX.Element {
  const job = /^nomad\/jobs\/([^/]+)/.exec(variable.Path)?.[1];
  return (
    <>
      {variable.Lock && (
        <Notice tone="warn" icon="lock" title="Locked">
          Only the lock's holder can change this variable. The lock ends unless it is renewed every{" "}
          {variable.Lock.TTL}.
        </Notice>
      )}
      <Section>
        <Facts
          items={[
            ["Namespace", variable.Namespace],
            ["Created", <Time at={variable.CreateTime} />],
            ["Modified", <Time at={variable.ModifyTime} />],
            ["Check index", variable.ModifyIndex],
            job && ["For the job", <a href={links.job(job, variable.Namespace)}>{job}</a>],
          ]}
        />
      </Section>
      {variable.Items && <Items items={variable.Items} />}
    </>
  );
}

export function VariablePage({ name }: { name: string }): JSX.Element {
  const { id: path, namespace } = splitName(name);
  const live = useLive<Variable>(variablePath(path), { namespace });
  // Each holds the variable as it was when the button was pressed.
  const [edited, setEdited] = useState<Variable>();
  const [doomed, setDoomed] = useState<Variable>();
  const folder = folderOf(path);

  async function erase(variable: Variable): Promise<void> {
    await remove(variable);
    toast(`Deleted ${path}`);
    navigate(folderLink(folder));
  }

  return (
    <Page
      title={path}
      crumbs={[
        { label: "Variables", href: href("/variables") },
        ...(folder ? [{ label: folder, href: folderLink(folder) }] : []),
      ]}
      status={live.data?.Lock && <Badge tone="warn">locked</Badge>}
      actions={
        live.data &&
        !live.data.Lock &&
        !edited && (
          <>
            <Button icon="edit" onClick={() => setEdited(live.data)}>
              Edit
            </Button>
            <Button kind="danger" icon="trash" onClick={() => setDoomed(live.data)}>
              Delete
            </Button>
          </>
        )
      }
    >
      {edited ? (
        <Editor base={edited} onSaved={() => setEdited(undefined)} onCancel={() => setEdited(undefined)} />
      ) : (
        <Await live={live} what="this variable">
          {(variable) => <Contents variable={variable} />}
        </Await>
      )}
      {doomed && (
        <Dialog
          title={`Delete ${path}?`}
          action="Delete variable"
          danger
          onSubmit={() => erase(doomed)}
          onClose={() => setDoomed(undefined)}
        >
          <p>Its items cannot be brought back, and templates that read it will find nothing.</p>
        </Dialog>
      )}
    </Page>
  );
}

export function NewVariablePage(): JSX.Element {
  const namespace = useHomeNamespace();
  const [path] = useParam("path");
  return (
    <Page title="New variable" crumbs={[{ label: "Variables", href: href("/variables") }]}>
      {namespace && (
        <Editor
          base={{ Namespace: namespace, Path: path, ModifyIndex: 0 }}
          onSaved={({ Path, Namespace }) => navigate(links.variable(Path, Namespace), { replace: true })}
          onCancel={() => navigate(folderLink(folderOf(path)))}
        />
      )}
    </Page>
  );
}
