// Where the editor's first text comes from.
import type { JSX } from "preact";
import { ApiError, currentRegion, route } from "../../../api/client";
import type { JobVersion } from "../../../api/jobs";
import { useHomeNamespace } from "../../../api/namespaces";
import { useOnce } from "../../../api/once";
import { splitName } from "../../../shell/links";
import { Await, Page } from "../../../ui";
import { crumbsTo } from "../page";
import { jsonOf, latestSource } from "../submit";
import { blank, draftOf, hasDraft } from "./draft";
import { Editor, type Start } from "./editor";

export function NewJobPage(): JSX.Element {
  const namespace = useHomeNamespace();
  return (
    <Page title="Run a job" crumbs={crumbsTo(namespace ?? "default")}>
      {namespace && <Editor name="new" namespace={namespace} start={{ draft: blank }} />}
    </Page>
  );
}

async function startOf(id: string, namespace: string): Promise<Start> {
  const json = await jsonOf(id, namespace);
  const job = JSON.parse(json) as JobVersion;
  const source = await latestSource(job);
  const file = source && draftOf(source.submission, job.JobModifyIndex);
  const stored = { ...blank, source: json, baseIndex: job.JobModifyIndex };
  if (file && source.isCurrent) return { job, draft: file, json: stored };
  // An older file is only offered: it would undo whatever has been scaled or reverted since.
  return { job, draft: stored, older: file && { version: source.version, draft: file } };
}

export function EditJobPage({ name }: { name: string }): JSX.Element {
  const { id, namespace } = splitName(name);
  const draftName = route`${currentRegion()}/${namespace}/${id}`;
  const start = useOnce("", () =>
    startOf(id, namespace).catch((error: unknown): Start => {
      // What was typed stays within reach after its job is purged.
      if (error instanceof ApiError && error.status === 404 && hasDraft(draftName)) return { draft: blank };
      throw error;
    }),
  );
  return (
    <Page title={`Edit ${id}`} crumbs={crumbsTo(namespace, id)}>
      <Await live={start} what="this job">
        {(loaded) => <Editor name={draftName} namespace={namespace} start={loaded} />}
      </Await>
    </Page>
  );
}
