// Every way in which a page sends a job. The job stays the text that the API gave, as a round trip through
// JavaScript's numbers would round its large integers.
import { ApiError, get, put, type Query, request, route } from "../../api/client";
import type { JobVersion, JobVersions, Plan, Submission } from "../../api/jobs";
import { changesOf, countChanges } from "./diff/changes";

export interface ParsedJob {
  id: string;
  namespace: string;
  /** Only if the job names one. */
  region?: string;
  json: string;
}

export interface Source {
  version: number;
  /** Whether it describes the job as it is now, but for being stopped. */
  isCurrent: boolean;
  submission: Submission;
}

const textOf = async (method: string, path: string, query: Query, body?: unknown): Promise<string> =>
  (await request(method, path, { query, body })).text();

function envelope(json: string, rest: { Namespace: string; [name: string]: unknown }): string {
  return `{"Job":${json},${JSON.stringify(rest).slice(1)}`;
}

/** The job goes to `namespace` unless it names its own. */
export async function parse(submission: Submission, namespace: string): Promise<ParsedJob> {
  const { Source: JobHCL, Format, Variables, VariableFlags } = submission;
  const body = { JobHCL, HCLv1: Format === "hcl1", Variables, VariableFlags };
  const json = await textOf("PUT", "/jobs/parse", { namespace, validate: true }, body);
  const { ID, Name, Namespace, Region } = JSON.parse(json) as Record<string, string | null>;
  const id = ID || Name;
  if (!id) throw new ApiError(400, "the job has no ID");
  const region = Region && Region !== "global" ? Region : undefined;
  return { id, namespace: Namespace || namespace, region, json };
}

export function plan({ id, namespace, json }: ParsedJob): Promise<Plan> {
  return put(route`/job/${id}/plan`, envelope(json, { Namespace: namespace, Diff: true }));
}

/** Refused with status 409 unless the job is still at `index`, which is 0 for one that does not exist. */
export function run(job: ParsedJob, index: number, submission?: Submission): Promise<{ Warnings: string }> {
  const rest = {
    Namespace: job.namespace,
    EnforceIndex: true,
    JobModifyIndex: index,
    Submission: submission,
  };
  return put("/jobs", envelope(job.json, rest));
}

export const jsonOf = (id: string, namespace: string): Promise<string> =>
  textOf("GET", route`/job/${id}`, { namespace, pretty: true });

async function submissionAt(job: JobVersion, version: number): Promise<Submission | undefined> {
  try {
    return await get(route`/job/${job.ID}/submission`, { namespace: job.Namespace, version });
  } catch (error) {
    if (error instanceof ApiError && error.status === 404) return undefined;
    throw error;
  }
}

async function wasOnlyStopped(job: JobVersion): Promise<boolean> {
  if (!job.Stop) return false;
  const query = { namespace: job.Namespace, diffs: true, brief: true, per_page: 1 };
  const last = (await get<JobVersions>(route`/job/${job.ID}/versions`, query)).Diffs?.[0];
  return last?.Fields?.[0]?.Name === "Stop" && countChanges(changesOf(last)) === 1;
}

const versionsSearched = 6;

/** Scaling, reverting and stopping each make a version with no file, so the last file may be an older one's. */
export async function latestSource(job: JobVersion): Promise<Source | undefined> {
  for (let age = 0; age <= job.Version && age < versionsSearched; age++) {
    const version = job.Version - age;
    const submission = await submissionAt(job, version);
    if (submission)
      return { version, submission, isCurrent: age === 0 || (age === 1 && (await wasOnlyStopped(job))) };
  }
  return undefined;
}

export async function startAgain(job: JobVersion): Promise<void> {
  const stopped = await jsonOf(job.ID, job.Namespace);
  // Only the job's own fields have the first line's indent.
  const indent = /\n */.exec(stopped)?.[0] ?? "";
  const json = stopped.replace(`${indent}"Stop": true`, `${indent}"Stop": false`);
  const source = await latestSource(job);
  const kept = source?.isCurrent && source.version < job.Version ? source.submission : undefined;
  await run({ id: job.ID, namespace: job.Namespace, json }, job.JobModifyIndex, kept);
}
